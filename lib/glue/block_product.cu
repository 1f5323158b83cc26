// The product that one block makes: a [matrices, rows, terms] by the transpose of b [matrices,
// columns, terms]. Its warps stand in a grid, and each has a grid of tiles of 16 x 16.

#include "elements.cu"
#include "tensor_cores.cu"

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
  INLINE void fetch(const Source& source, int matrix, Range of_lines, Range of_terms) {
#pragma unroll
    for (int i = 0; i < own_loads; ++i) {
      const Place place = place_of(threadIdx.x + i * threads);
      // A line past the end repeats the last one, which takes fewer instructions than a test.
      const int line = min(of_lines.begin + place.line,
                           of_lines.end - (Fetch::along == Along::lines ? width : 1));
      const int term = of_terms.begin + place.term;
      held[i] = {};
      if (is_needed(place) && (P::has_whole_steps || term < of_terms.end))
        held[i] = *reinterpret_cast<const Pack<Word, words>*>(
            source.source + source.offset({Index(matrix), Index(line), Index(term)}));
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

template <class P>
class BlockProduct {
 public:
  using Mma = typename P::Mma;
  static constexpr int rows = tile_size * P::warps_down * P::tiles_down;
  static constexpr int columns = tile_size * P::warps_across * P::tiles_across;

 private:
  using T = typename P::Data;
  using A = Staged<P, typename P::FetchA, rows>;
  using B = Staged<P, typename P::FetchB, columns>;

 public:
  // In each step, b follows a. With two steps, one is filled while the other is read.
  struct alignas(16) Shared {
    T steps[P::steps_held][A::elements + B::elements];
  };

  // Where this warp's tiles start in the block.
  static INLINE int warp_row() {
    return threadIdx.x / 32 / P::warps_across * P::tiles_down * tile_size;
  }
  static INLINE int warp_column() {
    return threadIdx.x / 32 % P::warps_across * P::tiles_across * tile_size;
  }

  // The block starts at the beginning of each range. Its sums past the last row or column mean
  // nothing.
  INLINE void add(const P& p, Shared& shared, int matrix, Range of_rows, Range of_columns,
                  Range terms) {
    A a;
    B b;
    const auto fetch = [&](int term) {
      a.fetch(p.a, matrix, of_rows, {term, terms.end});
      b.fetch(p.b, matrix, of_columns, {term, terms.end});
    };
    fetch(terms.begin);
    for (int term = terms.begin, turn = 0; term < terms.end;
         term += P::terms_in_step, turn = (turn + 1) % P::steps_held) {
      T* const step = shared.steps[turn];
      if (P::steps_held == 1 && term != terms.begin) __syncthreads();
      a.put(step);
      b.put(step + A::elements);
      // The barrier keeps the compiler from putting these loads off.
      if (term + P::terms_in_step < terms.end) fetch(term + P::terms_in_step);
      __syncthreads();
      if (of_rows.begin + warp_row() < of_rows.end) add_step(step);
    }
  }

  typename Mma::Sums sums[P::tiles_down][P::tiles_across]{};

 private:
  INLINE void add_step(const T* step) {
    const T* const a = step + A::offset_of(warp_row(), 0);
    const T* const b = step + A::elements + B::offset_of(warp_column(), 0);
#pragma unroll
    for (int k = 0; k < P::terms_in_step; k += tile_size) {
      decltype(B::template tile<Operand::right>(step, 0, 0)) right[P::tiles_across];
      for (int j = 0; j < P::tiles_across; ++j)
        right[j] = B::template tile<Operand::right>(b, j * tile_size, k);
      for (int i = 0; i < P::tiles_down; ++i) {
        const auto left = A::template tile<Operand::left>(a, i * tile_size, k);
        for (int j = 0; j < P::tiles_across; ++j) Mma::add_product(sums[i][j], left, right[j]);
      }
    }
  }
};
