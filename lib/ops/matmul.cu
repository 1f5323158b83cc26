// A matmul on tensor cores, with any pointwise operations after it. Its sums reach those through
// shared memory, a strip of 16 rows at a time, so that each thread gets neighbours in a row.

#include "block_product.cu"
#include "pointwise.cu"

template <class P>
class Strips {
 public:
  static constexpr int across = 8;  // The neighbours that a thread gets.

  // The blocks go along the columns, then the rows, then the batch.
  INLINE explicit Strips(const P& p) {
    const int column_tiles = (P::columns() + Block::columns - 1) / Block::columns;
    const int row_tiles = (P::rows() + Block::rows - 1) / Block::rows;
    const int column = blockIdx.x % column_tiles * Block::columns;
    const int row = blockIdx.x / column_tiles % row_tiles * Block::rows;
    block_.add(p, shared().operands, blockIdx.x / column_tiles / row_tiles, {row, P::rows()},
               {column, P::columns()}, {0, P::terms()});
    __syncthreads();  // The strips take the place of the operands.
  }

  // This thread's sums in one strip of its warp, in the order of a Share.
  INLINE Registers<f32, across * P::tiles_across> take(int strip) {
    f32* const own = shared().strips[threadIdx.x / 32];
    __syncwarp();
    put(own, block_.sums[strip]);
    __syncwarp();
    constexpr int lanes_in_row = columns / across;
    Registers<f32, across * P::tiles_across> sums;
#pragma unroll
    for (int k = 0; k < across * P::tiles_across; k += 4) {
      const int row = k / across * (32 / lanes_in_row) + lane() / lanes_in_row;
      const auto four = read<4>(own, place_of(row, lane() % lanes_in_row * across + k % across));
      for (int i = 0; i < 4; ++i) sums.at[k + i] = four.at[i];
    }
    return sums;
  }

 private:
  using Block = BlockProduct<P>;
  using Mma = typename P::Mma;
  static constexpr int columns = tile_size * P::tiles_across;
  static constexpr int pitch = columns + 8;
  // The padding spreads a warp's stores over all the banks. Odd rows exchange neighbouring runs of
  // four sums, which does the same for its loads.
  static INLINE int place_of(int row, int column) { return row * pitch + (column ^ row % 2 * 4); }

  union Shared {
    typename Block::Shared operands;
    f32 strips[P::warps_down * P::warps_across][tile_size * pitch];
  };
  static INLINE Shared& shared() {
    __shared__ Shared memory;
    return memory;
  }

  static INLINE void put(f32* strip, Tile (&tiles)[P::tiles_across]) {
#pragma unroll
    for (int j = 0; j < P::tiles_across; ++j) {
      for (int k = 0; k < 8; k += 2) {
        write(strip + place_of(Mma::row(k / 4), j * tile_size + Mma::column(k % 4)),
              Pack<f32, 2>{{tiles[j].at(k / 4, k % 4), tiles[j].at(k / 4, k % 4 + 1)}});
      }
    }
  }

  Block block_;
};
