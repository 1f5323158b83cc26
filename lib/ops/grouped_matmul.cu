// A block makes one tile of one expert's product, a [rows, terms] by the transpose of b [columns,
// terms]. It reads from `starts` which tokens are the expert's. They are the rows of the forward
// product, and the terms of its gradient.

#include "block_product.cu"

// The members of a set of tensor_cores.cu, for any type and card.
template <class T, class Arithmetic>
struct NoTensorCores {
  struct Sums {
    Arithmetic sums[2][4];
    INLINE Arithmetic& at(int row, int column) { return sums[row][column]; }
  };
  template <int pitch>
  struct Operand {
    const T* matrix;
  };

  static INLINE int row(int i) { return lane() / 4 + 8 * i; }
  static INLINE int column(int i) { return lane() % 4 + 4 * i; }

  template <int pitch>
  static INLINE Operand<pitch> left(const Half* matrix) {
    return {reinterpret_cast<const T*>(matrix)};
  }
  template <int pitch>
  static INLINE Operand<pitch> transposed_right(const Half* matrix) {
    return left<pitch>(matrix);
  }

  template <int pitch>
  static INLINE void add_product(Sums& tile, Operand<pitch> a, Operand<pitch> b) {
    constexpr int width = 16 / sizeof(T);
    for (int term = 0; term < tile_size; term += width) {
      for (int i = 0; i < 8; ++i) {
        const auto x = read<width>(a.matrix, row(i / 4) * pitch + term);
        const auto y = read<width>(b.matrix, column(i % 4) * pitch + term);
        for (int k = 0; k < width; ++k)
          tile.at(i / 4, i % 4) += widened(x.at[k]) * widened(y.at[k]);
      }
    }
  }
};

// What a block multiplies. It has no rows if it is not needed.
struct Share {
  int expert;
  Range rows;
  Range terms;
};

template <int rows_in_block, class P>
INLINE Share share_of(const P& p, int row_tile) {
  const int tiles_in_gradient = (P::features() + rows_in_block - 1) / rows_in_block;
  Share share{};
  int begin = 0;
  // Expert -1 has the tokens before the first, and no terms.
#pragma unroll 8
  for (int expert = -1; expert < P::experts(); ++expert) {
    const int64 next = expert + 1 < P::experts() ? p.starts.at({Index(expert + 1)}) : P::tokens();
    const int end = least<int64>(greatest<int64>(next, begin), P::tokens());
    const int tiles = P::is_forward ? (end - begin + rows_in_block - 1) / rows_in_block
                                    : (expert < 0 ? 0 : tiles_in_gradient);
    if (row_tile >= 0 && row_tile < tiles) {
      const int skipped = row_tile * rows_in_block;
      share = P::is_forward
                  ? Share{expert, {begin + skipped, end}, {0, expert < 0 ? 0 : P::features()}}
                  : Share{expert, {skipped, P::features()}, {begin, end}};
    }
    row_tile -= tiles;
    begin = end;
  }
  return share;
}

template <class P>
INLINE void grouped_matmul(const P& p) {
  using Block = BlockProduct<P>;
  using Mma = typename P::Mma;
  const int column_tiles = (P::columns() + Block::columns - 1) / Block::columns;
  const Share share = share_of<Block::rows>(p, blockIdx.x / column_tiles);
  if (share.rows.begin == share.rows.end) return;
  const Range columns{int(blockIdx.x % column_tiles * Block::columns), P::columns()};
  __shared__ typename Block::Shared shared;
  Block block;
  block.add(p, shared, share.expert, share.rows, columns, share.terms);

#pragma unroll
  for (int tile = 0; tile < P::tiles_down * P::tiles_across; ++tile) {
    const int i = tile / P::tiles_across, j = tile % P::tiles_across;
    for (int k = 0; k < 8; ++k) {
      const int row = share.rows.begin + Block::warp_row() + i * tile_size + Mma::row(k / 4);
      const int column = columns.begin + Block::warp_column() + j * tile_size + Mma::column(k % 4);
      if (row < share.rows.end && column < columns.end)
        p.y.put({Index(share.expert), Index(row), Index(column)},
                block.sums[i][j].at(k / 4, k % 4));
    }
  }
}
