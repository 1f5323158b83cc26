// A few rows of x by weights whose depth is contiguous. A block has some columns, and its warps
// share the depth. Within a warp, a lane has one of 8 `line`s and one of 4 `stretch`es of a turn.
// It loads 16 bytes of codes there, for each eighth column, and has the loads of several turns in
// flight.
//
// Each kind of Lanes holds the sums of 16 columns. Its `add` takes 8 terms of the lane's two
// columns, and a function that gives the same terms of a row of x.

#include "codes.cu"
#include "modes.cu"
#include "tensor_cores.cu"

template <class T>
INLINE Pack<unsigned, 4> in_pairs(const Pack<T, 8>& x) {
  Pack<unsigned, 4> pairs;
  for (int i = 0; i < 4; ++i) pairs.at[i] = x.at[2 * i].bits | unsigned{x.at[2 * i + 1].bits} << 16;
  return pairs;
}

// The weights are the left operand, so that 8 rows fill an instruction.
template <class T, int rows>
struct TuringLanes {
  f32 sums[rows / 8][4];

  static INLINE int line() { return lane() / 4; }
  static INLINE int stretch() { return lane() % 4; }

  template <class Row>
  INLINE void add(const Pack<T, 8> (&weights)[2], Row row) {
    const auto first = in_pairs(weights[0]), second = in_pairs(weights[1]);
    for (int tile = 0; tile < rows / 8; ++tile) {
      const auto x = in_pairs(row(8 * tile + line()));
      for (int i = 0; i < 4; ++i)
        Turing<T>::multiply(sums[tile], first.at[i], second.at[i], x.at[i]);
    }
  }

  // One lane of the warp calls `take(row, column, sum)` for each sum.
  template <class Take>
  INLINE void give(Take take) const {
    for (int tile = 0; tile < rows / 8; ++tile) {
      for (int i = 0; i < 4; ++i)
        take(8 * tile + 2 * stretch() + i % 2, i / 2 * 8 + line(), sums[tile][i]);
    }
  }
};

// Each of the instruction's four products has a stretch.
template <class T, int rows>
struct VoltaLanes {
  f32 sums[rows / 8][2][8];

  static INLINE int line() { return lane() / 16 * 4 + lane() % 4; }
  static INLINE int stretch() { return lane() / 4 % 4; }

  template <class Row>
  INLINE void add(const Pack<T, 8> (&weights)[2], Row row) {
    for (int tile = 0; tile < rows / 8; ++tile) {
      const auto x = in_pairs(row(8 * tile + line()));
      for (int half = 0; half < 2; ++half) {
        const auto pairs = in_pairs(weights[half]);
        for (int i = 0; i < 4; i += 2) Volta<T>::multiply(sums[tile][half], pairs.at + i, x.at + i);
      }
    }
  }

  template <class Take>
  INLINE void give(Take take) const {
    for (int tile = 0; tile < rows / 8; ++tile) {
      for (int i = 0; i < 16; ++i) {
        f32 sum = sums[tile][i / 8][i % 8];
        sum += __shfl_xor_sync(whole_warp, sum, 4);
        sum += __shfl_xor_sync(whole_warp, sum, 8);
        if (stretch() == 0)
          take(8 * tile + (i & 5) + (lane() & 2), (i & 10) + lane() / 16 * 4 + lane() % 2, sum);
      }
    }
  }
};

template <class T, int rows>
struct ScalarLanes {
  f32 sums[rows][2];

  static INLINE int line() { return lane() / 4; }
  static INLINE int stretch() { return lane() % 4; }

  template <class Row>
  INLINE void add(const Pack<T, 8> (&weights)[2], Row row) {
    for (int r = 0; r < rows; ++r) {
      const Pack<T, 8> x = row(r);
      for (int i = 0; i < 16; ++i)
        sums[r][i / 8] += widened(weights[i / 8].at[i % 8]) * widened(x.at[i % 8]);
    }
  }

  template <class Take>
  INLINE void give(Take take) const {
    for (int r = 0; r < rows; ++r) {
      for (int half = 0; half < 2; ++half) {
        const f32 sum = row_sum<Turing<f16>>(sums[r][half]);
        if (stretch() == 0) take(r, 8 * half + line(), sum);
      }
    }
  }
};

// With a gate, the weights have two `sides`, and a lane's two columns are one of each. The
// generated source defines this function.
INLINE f32 activated(f32 x);

template <class P>
class PackedProduct {
 public:
  INLINE explicit PackedProduct(const P& problem)
      : p(problem),
        first_row(blockIdx.x % row_blocks() * P::rows_in_block),
        first_column(blockIdx.x / row_blocks() * results_across) {}

  INLINE void run() {
    constexpr int stride = P::warps * P::turns_ahead * terms_in_turn;
    const int start = warp() * P::turns_ahead * terms_in_turn;
    Loaded next[P::turns_ahead];
#pragma unroll
    for (int i = 0; i < P::turns_ahead; ++i) {
      if (is_inside(start + i * terms_in_turn)) next[i] = load(start + i * terms_in_turn);
    }
    for (int first = start; first < P::depth; first += stride) {
#pragma unroll
      for (int i = 0; i < P::turns_ahead; ++i) {
        const int turn = first + i * terms_in_turn;
        if (!is_inside(turn)) break;
        const Loaded now = next[i];
        if (turn + stride < P::depth) next[i] = load(turn + stride);
        add(now, turn);
      }
    }
    store();
  }

 private:
  using Lanes = typename P::Lanes;
  using Weight = typename P::Weight;
  static constexpr int terms_in_load = 128 / bits_in<P::code>;
  static constexpr int terms_in_turn = 4 * terms_in_load;
  static constexpr int runs = terms_in_load / P::terms_in_run;  // Each has one scale.
  static constexpr int own_columns = P::columns_in_block / 8;
  static constexpr int results_across = P::columns_in_block / P::sides;

  struct Loaded {
    Pack<unsigned, 4> codes[own_columns];
    decltype(P{}.scales.at(Point<2>{})) scales[own_columns][runs];
    decltype(P{}.zero_points.at(Point<2>{})) zero_points[own_columns][runs];
    Pack<Weight, 8> x[P::loads_x_ahead ? terms_in_load / 8 : 1];  // Of the lane's row.
  };

  static INLINE bool is_inside(int turn) {
    return P::depth % (P::warps * P::turns_ahead * terms_in_turn) == 0 || turn < P::depth;
  }

  static INLINE int warp() { return threadIdx.x / 32; }
  static INLINE int row_blocks() { return (P::rows() + P::rows_in_block - 1) / P::rows_in_block; }

  // A lane past the depth, the rows or the columns reads the last ones again.
  static INLINE bool is_past(int turn) {
    return P::depth % terms_in_turn != 0 && turn + Lanes::stretch() * terms_in_load >= P::depth;
  }
  static INLINE Index first_term(int turn) {
    return is_past(turn) ? P::depth - terms_in_load : turn + Lanes::stretch() * terms_in_load;
  }

  INLINE Loaded load(int turn) const {
    const Index term = first_term(turn);
    Loaded loaded;
    for (int c = 0; c < own_columns; ++c) {
      const Index column =
          min(first_column + 8 * (c / P::sides) + Lanes::line(), P::columns() - 1) +
          c % P::sides * P::columns();
      loaded.codes[c] = *reinterpret_cast<const Pack<unsigned, 4>*>(
          p.codes.source + p.codes.offset({term / (bits_in<P::code> == 4 ? 2 : 1), column}));
      for (int run = 0; run < runs; ++run) {
        const Point<2> block{(term + run * P::terms_in_run) / P::group, column / P::column_group};
        loaded.scales[c][run] = p.scales.at(block);
        loaded.zero_points[c][run] = p.zero_points.at(block);
      }
    }
    for (int i = 0; P::loads_x_ahead && i < terms_in_load / 8; ++i)
      loaded.x[i] = load_x(Lanes::line(), term + 8 * i);
    return loaded;
  }

  INLINE Pack<Weight, 8> load_x(int row, Index term) const {
    constexpr int width = 16 / sizeof(Weight);
    Pack<Weight, 8> x;
    for (int i = 0; i < 8; i += width) {
      // As words, or the compiler would wait for the load in order to take it apart.
      const auto words = *reinterpret_cast<const Pack<unsigned, 4>*>(
          p.x.source + p.x.offset({Index(min(first_row + row, P::rows() - 1)), term + i}));
      memcpy(x.at + i, &words, sizeof words);
    }
    return x;
  }

  INLINE void add(const Loaded& loaded, int turn) {
#pragma unroll
    for (int term = 0; term < terms_in_load; term += 8) {
      const auto row = [&](int r) {
        const Pack<Weight, 8> given =
            P::loads_x_ahead ? loaded.x[term / 8] : load_x(r, first_term(turn) + term);
        Pack<Weight, 8> x;
        for (int i = 0; i < 8; ++i)
          x.at[i] = is_past(turn) ? Weight{} : given.at[code_of<P::code>(i)];
        return x;
      };
#pragma unroll
      for (int c = 0; c < own_columns; c += 2) {
        Pack<Weight, 8> weights[2];
        for (int i = 0; i < 2; ++i) {
          const int run = term / P::terms_in_run;
          weights[i] = eight_weights<P>(loaded.codes[c + i].at + term * bits_in<P::code> / 32,
                                        loaded.scales[c + i][run], loaded.zero_points[c + i][run]);
          if (is_past(turn)) weights[i] = {};
        }
        sums[c / 2].add(weights, row);
      }
    }
  }

  INLINE void store() const {
    __shared__ f32 parts[P::warps][P::rows_in_block][P::columns_in_block];
    for (int pair = 0; pair < own_columns / 2; ++pair)
      sums[pair].give(
          [&](int row, int column, f32 sum) { parts[warp()][row][16 * pair + column] = sum; });
    __syncthreads();
    for (int i = threadIdx.x; i < P::rows_in_block * results_across; i += 32 * P::warps) {
      const int row = i / results_across, column = i % results_across;
      if (first_row + row >= P::rows() || first_column + column >= P::columns()) continue;
      const auto total = [&](int side) {
        f32 sum = 0;
        for (int each = 0; each < P::warps; ++each)
          sum += parts[each][row][(column / 8 * P::sides + side) * 8 + column % 8];
        return sum;
      };
      p.y.put({Index(first_row + row), Index(first_column + column)},
              P::sides == 1 ? total(0)
                            : activated(total(P::activated_half)) * total(1 - P::activated_half));
    }
  }

  const P& p;
  const int first_row;
  const int first_column;
  Lanes sums[own_columns / 2]{};
};

template <class P>
INLINE void packed_matmul(const P& p) {
  PackedProduct<P>(p).run();
}
