// A block makes one tile of one expert's product, a [rows, terms] by the transpose of b [columns,
// terms]. It reads from `starts` which tokens are the expert's. They are the rows of the forward
// product, and the terms of its gradient.

#include "elements.cu"
#include "tensor_cores.cu"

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

struct Range {
  int begin;
  int end;
};

// The direction in which an operand's elements lie side by side, and how many one load takes.
enum class Along { terms, lines };
template <Along direction, int elements>
struct Fetching {
  static constexpr Along along = direction;
  static constexpr int width = elements;
};

enum class Operand { left, right };

template <class T, int width>
INLINE auto word_of() {
  if constexpr (width == 1) {
    return T{};
  } else {
    return 0U;
  }
}

// One step's terms of an operand's lines, on their way through registers to shared memory. There
// the terms lie side by side, unless they came as packs of lines and the card can transpose those
// as it reads them.
template <class P, class Fetch, int lines>
struct Staged {
  using T = typename P::Data;
  static constexpr int threads = 32 * P::warps_down * P::warps_across;
  static constexpr int width = Fetch::width;
  static constexpr int loads = lines * P::terms_in_step / width;
  static constexpr int own_loads = (loads + threads - 1) / threads;
  // As words, or the compiler would wait for each load in order to take it apart.
  using Word = decltype(word_of<T, width>());
  static constexpr int words = width * sizeof(T) / sizeof(Word);
  Pack<Word, words> held[own_loads];

  static constexpr bool is_transposed =
      Fetch::along == Along::lines && width > 1 && is_same<typename P::Mma, Turing<T>>;
  // The padding spreads the rows that a warp reads together over all the banks.
  static constexpr int pitch = (is_transposed ? lines : P::terms_in_step) + 16 / sizeof(T);
  static constexpr int elements = (is_transposed ? P::terms_in_step : lines) * pitch;
  static INLINE int offset_of(int line, int term) {
    return is_transposed ? term * pitch + line : line * pitch + term;
  }

  struct Place {
    int line;
    int term;
  };
  static INLINE Place place_of(int load) {
    constexpr int in_line = P::terms_in_step / width;
    if (Fetch::along == Along::terms) return {load / in_line, load % in_line * width};
    if (is_transposed) return {load % (lines / width) * width, load / (lines / width)};
    // Two neighbours fill a sector of device memory, and the others spread over the banks.
    constexpr int together = width == 1 ? 16 : 2;
    return {(load / (together * P::terms_in_step) * together + load % together) * width,
            load / together % P::terms_in_step};
  }
  static INLINE bool is_needed(Place place) {
    return loads % threads == 0 || (place.line < lines && place.term < P::terms_in_step);
  }

  template <class Source>
  INLINE void fetch(const Source& source, int expert, Range of_lines, Range of_terms) {
#pragma unroll
    for (int i = 0; i < own_loads; ++i) {
      const Place place = place_of(threadIdx.x + i * threads);
      const int line = of_lines.begin + place.line, term = of_terms.begin + place.term;
      held[i] = {};
      if (is_needed(place) && line < of_lines.end && term < of_terms.end)
        held[i] = *reinterpret_cast<const Pack<Word, words>*>(
            source.source + source.offset({Index(expert), Index(line), Index(term)}));
    }
  }

  INLINE void put(T* matrix) const {
#pragma unroll
    for (int i = 0; i < own_loads; ++i) {
      const Place place = place_of(threadIdx.x + i * threads);
      if (!is_needed(place)) continue;
      T* const first = matrix + offset_of(place.line, place.term);
      if constexpr (Fetch::along == Along::terms || is_transposed) {
        write(reinterpret_cast<Word*>(first), held[i]);
      } else {
        Pack<T, width> pack;
        memcpy(&pack, &held[i], sizeof pack);
        for (int k = 0; k < width; ++k) first[k * pitch] = pack.at[k];
      }
    }
  }

  // The tile of 16 lines and 16 terms that starts here, as an operand of a product.
  template <Operand side>
  static INLINE auto tile(const T* matrix, int line, int term) {
    using Mma = typename P::Mma;
    const auto* const first = reinterpret_cast<const Half*>(matrix + offset_of(line, term));
    if constexpr (is_transposed) {
      return Mma::template right<pitch>(first);  // Both operands have the same form.
    } else if constexpr (side == Operand::left) {
      return Mma::template left<pitch>(first);
    } else {
      return Mma::template transposed_right<pitch>(first);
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
  using T = typename P::Data;
  using Mma = typename P::Mma;
  constexpr int rows = tile_size * P::warps_down * P::tiles_down;
  constexpr int columns = tile_size * P::warps_across * P::tiles_across;
  const int column_tiles = (P::columns() + columns - 1) / columns;
  const Share share = share_of<rows>(p, blockIdx.x / column_tiles);
  if (share.rows.begin == share.rows.end) return;
  const Range own_columns{int(blockIdx.x % column_tiles * columns), P::columns()};
  const int warp_row = threadIdx.x / 32 / P::warps_across * P::tiles_down * tile_size;
  const int warp_column = threadIdx.x / 32 % P::warps_across * P::tiles_across * tile_size;

  Staged<P, typename P::FetchA, rows> a;
  Staged<P, typename P::FetchB, columns> b;
  // In each step, b follows a. One step is filled while the other is read.
  __shared__ Pack<T, 16 / sizeof(T)> steps[2][(a.elements + b.elements) * sizeof(T) / 16];
  const auto fetch = [&](int term) {
    a.fetch(p.a, share.expert, share.rows, {term, share.terms.end});
    b.fetch(p.b, share.expert, own_columns, {term, share.terms.end});
  };
  typename Mma::Sums sums[P::tiles_down][P::tiles_across]{};
  fetch(share.terms.begin);
  for (int term = share.terms.begin, turn = 0; term < share.terms.end;
       term += P::terms_in_step, turn ^= 1) {
    T* const step = steps[turn][0].at;
    a.put(step);
    b.put(step + a.elements);
    // The barrier keeps the compiler from putting these loads off.
    fetch(term + P::terms_in_step);
    __syncthreads();
    if (share.rows.begin + warp_row >= share.rows.end) continue;
#pragma unroll
    for (int k = 0; k < P::terms_in_step; k += tile_size) {
      decltype(b.template tile<Operand::right>(step, 0, 0)) right[P::tiles_across];
      for (int j = 0; j < P::tiles_across; ++j)
        right[j] =
            b.template tile<Operand::right>(step + a.elements, warp_column + j * tile_size, k);
      for (int i = 0; i < P::tiles_down; ++i) {
        const auto left = a.template tile<Operand::left>(step, warp_row + i * tile_size, k);
        for (int j = 0; j < P::tiles_across; ++j) Mma::add_product(sums[i][j], left, right[j]);
      }
    }
  }

#pragma unroll
  for (int tile = 0; tile < P::tiles_down * P::tiles_across; ++tile) {
    const int i = tile / P::tiles_across, j = tile % P::tiles_across;
    for (int k = 0; k < 8; ++k) {
      const int row = share.rows.begin + warp_row + i * tile_size + Mma::row(k / 4);
      const int column = own_columns.begin + warp_column + j * tile_size + Mma::column(k % 4);
      if (row < share.rows.end && column < own_columns.end)
        p.y.put({Index(share.expert), Index(row), Index(column)}, sums[i][j].at(k / 4, k % 4));
    }
  }
}
