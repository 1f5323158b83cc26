// How the tensor-core kernels of attention move and multiply their tiles.
//
// A block keeps some rows of one side, in registers if they fit and else in shared memory, and
// streams runs of the other side past them. Each warp has a few tiles of those rows, and holds
// their sums in registers. The queries stay for the result and for dq, and the keys stay for dk and
// dv, so no sum is shared between blocks.

#include "attention_scores.cu"
#include "tensor_cores.cu"

enum class Side { queries, keys };

extern __shared__ __align__(16) Half shared_memory[];

// What the gradients need of each query, as `row_terms` stores it.
struct alignas(16) RowTerms {
  f32 delta;  // The sum of d_o times o.
  // A weight is exp(score - shift) times 2 to the power of `exponent`.
  f32 shift, exponent;
  f32 unused;
};

// Rows on their way to shared memory, in pieces of 16 bytes. These cards cannot copy there by
// themselves, so the next run waits in registers while this one is multiplied.
template <int rows, int pieces_in_row, int threads>
struct Staged {
  static constexpr int count = (rows * pieces_in_row + threads - 1) / threads;
  Pack<unsigned, 4> pieces[count];

  // Calls `visit(i, row, step, first)` for piece i, which lies in row `row` + `step`. Where it can
  // be, only the step differs among a thread's pieces, and it is a constant.
  template <class Visit>
  static INLINE void for_each(const Visit& visit) {
    constexpr bool keeps_column = threads % pieces_in_row == 0;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const unsigned n = threadIdx.x + (keeps_column ? 0 : i * threads);
      if (rows * pieces_in_row % threads == 0 || threadIdx.x + i * threads < rows * pieces_in_row)
        visit(i, n / pieces_in_row, keeps_column ? i * threads / pieces_in_row : 0,
              n % pieces_in_row * 8);
    }
  }

  // Rows outside `wanted` become zeros. Most runs have none, and are spared the tests.
  template <class Load>
  INLINE void fetch(int first_row, Range wanted, const Load& load) {
    if (first_row >= wanted.begin && first_row + rows <= wanted.end) {
      return for_each([&](int i, int row, int step, int first) {
        pieces[i] = load(first_row + row, step, first).packs[0];
      });
    }
    for_each([&](int i, int row, int step, int first) {
      pieces[i] = wanted.holds(first_row + row + step) ? load(first_row + row, step, first).packs[0]
                                                       : Pack<unsigned, 4>{};
    });
  }

  template <int pitch>
  INLINE void store(Half* matrix) const {
    for_each([&](int i, int row, int step, int first) {
      *reinterpret_cast<Pack<unsigned, 4>*>(matrix + (row + step) * pitch + first) = pieces[i];
    });
  }
};

// One block's work. "Head" tensors are q and k, and "value" tensors are v and d_o.
template <class Problem, Side side>
struct Tiles {
  using Data = typename Problem::Data;
  using Mma = typename Problem::Mma;
  static constexpr int tiles_down = Problem::rows_in_block / (Problem::threads / 32) / tile_size;
  static constexpr int tiles_across = Problem::run / tile_size;
  static constexpr int head_tiles = (Problem::head_size + tile_size - 1) / tile_size;
  static constexpr int value_tiles = (Problem::value_size + tile_size - 1) / tile_size;
  static constexpr int head_pitch = Problem::head_pitch, value_pitch = Problem::value_pitch;

  template <int across>
  struct Sums {
    Tile at[tiles_down][across];
  };
  using Scores = Sums<tiles_across>;

  // A bit for each score that the lane holds in each of its rows.
  struct Visible {
    unsigned bits[tiles_down][2];
    bool is_partial;

    INLINE bool at(int m, int row, int n, int column) const {
      return (bits[m][row] >> (n * 4 + column) & 1) != 0;
    }
  };

  // The warp's rows of a tensor that stays.
  template <int tiles, int pitch>
  struct Kept {
    const Half* matrix;
    typename Mma::Left held[tiles_down][tiles];

    INLINE typename Mma::Left load(int m, int d) const {
      return Mma::template left<pitch>(matrix + (m * pitch + d) * tile_size);
    }
    INLINE typename Mma::Left at(int m, int d) const {
      return Problem::keeps_in_registers ? held[m][d] : load(m, d);
    }
  };

  const Problem& p;
  Block block;
  int first_row;  // Of the warp.
  Kept<head_tiles, head_pitch> kept_heads;
  Kept<value_tiles, value_pitch> kept_values;

  INLINE explicit Tiles(const Problem& problem)
      : p(problem),
        // With a causal mask, the blocks with the most work then start first.
        block(side == Side::queries
                  ? this_block(p, p.queries() * Problem::group, Problem::rows_in_block,
                               Order::last_to_first)
                  : this_block(p, p.keys(), Problem::rows_in_block, Order::first_to_last)),
        first_row(block.rows.begin + warp() * tiles_down * tile_size) {}

  // The shuffle tells the compiler that all lanes agree, and so take the same branches.
  static INLINE int warp() { return __shfl_sync(whole_warp, threadIdx.x / 32, 0); }

  static INLINE Half* streamed_heads() { return shared_memory; }
  static INLINE Half* streamed_values() { return streamed_heads() + Problem::run * head_pitch; }
  static INLINE Half* streamed_terms() { return streamed_values() + Problem::run * value_pitch; }
  static INLINE Half* kept_memory() { return streamed_terms() + Problem::run * 8; }

  INLINE int row(int m, int i) const { return first_row + m * tile_size + Mma::row(i); }
  // A row past the tensor's end takes the place of the last, and is never stored.
  INLINE int valid_row(int m, int i) const { return min(row(m, i), block.rows.end - 1); }
  INLINE Query query(int row) const { return query_of<Problem>(block.key_head, row); }

  template <class Visit>
  static INLINE void for_each_row(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < 2 * tiles_down; ++i) visit(i / 2, i % 2);
  }

  template <int across, class Visit>
  static INLINE void for_each_column(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < 4 * across; ++i) visit(i / 4, i % 4);
  }

  // Calls `visit(m, i, n, j, query, key)` for each score that the lane holds in the run.
  template <class Visit>
  INLINE void for_each_score(int run, const Visit& visit) const {
    for_each_row([&](int m, int i) {
      for_each_column<tiles_across>([&](int n, int j) {
        const int own = valid_row(m, i), other = run + n * tile_size + Mma::column(j);
        visit(m, i, n, j, query(side == Side::queries ? own : other),
              side == Side::queries ? other : own);
      });
    });
  }

  template <int size, class Operand>
  INLINE Chunk<Data> query_chunk(const Operand& tensor, int row, int step, int first) const {
    const Query own = query(row + step % Problem::group);
    return tensor.from(step / Problem::group)
        .template chunk<Data, size>(block.batch, own.head, own.position, first);
  }

  template <int size, int tiles, int pitch, class Operand>
  INLINE void keep(const Operand& tensor, Half* matrix, Kept<tiles, pitch>& kept) const {
    Staged<Problem::rows_in_block, 2 * tiles, Problem::threads> staged;
    staged.fetch(block.rows.begin, block.rows, [&](int row, int step, int first) {
      if constexpr (side == Side::queries) {
        return query_chunk<size>(tensor, row, step, first);
      } else {
        return tensor.from(step).template chunk<Data, size>(block.batch, block.key_head, row,
                                                            first);
      }
    });
    // Rows that go on to registers only pass through, where the runs will be.
    if constexpr (Problem::keeps_in_registers) {
      matrix = shared_memory;
      __syncthreads();
    }
    staged.template store<pitch>(matrix);
    kept.matrix = matrix + (first_row - block.rows.begin) * pitch;
    if constexpr (Problem::keeps_in_registers) {
      __syncthreads();
#pragma unroll
      for (int n = 0; n < tiles_down * tiles; ++n)
        kept.held[n / tiles][n % tiles] = kept.load(n / tiles, n % tiles);
    }
  }

  template <class Operand>
  INLINE void keep_heads(const Operand& tensor) {
    keep<Problem::head_size>(tensor, kept_memory(), kept_heads);
  }
  template <class Operand>
  INLINE void keep_values(const Operand& tensor) {
    keep<Problem::value_size>(tensor, kept_memory() + Problem::rows_in_block * head_pitch,
                              kept_values);
  }

  static INLINE Range rows_of(const Sample<Problem>& sample) {
    return side == Side::queries ? sample.queries.times(Problem::group) : sample.keys;
  }

  static INLINE Range columns_of(const Sample<Problem>& sample, int row) {
    return side == Side::queries ? sample.keys_of(row / Problem::group)
                                 : sample.queries_of(row).times(Problem::group);
  }

  static INLINE Range seen_by_any(const Sample<Problem>& sample, Range rows) {
    rows = rows.within(rows_of(sample));
    if (rows.is_empty()) return {};
    return {columns_of(sample, rows.begin).begin, columns_of(sample, rows.end - 1).end};
  }

  static INLINE Range seen_by_all(const Sample<Problem>& sample, Range rows) {
    if (!rows_of(sample).holds(rows.begin) || !rows_of(sample).holds(rows.end - 1)) return {};
    return {columns_of(sample, rows.end - 1).begin, columns_of(sample, rows.begin).end};
  }

  // Those of the lane's scores in a row that lie before this column of the run.
  static INLINE unsigned bits_before(int column) {
    const unsigned within = Range{0, Problem::run}.nearest_to(column);
    int count = within / tile_size * 4;
    for (int j = 0; j < 4; ++j) count += Mma::column(j) < within % tile_size;
    return (1ULL << count) - 1;
  }

  INLINE Visible visible_in(const Sample<Problem>& sample, int run, Range seen_by_warp) const {
    Visible visible;
    visible.is_partial =
        has<decltype(p.mask)> || run < seen_by_warp.begin || run + Problem::run > seen_by_warp.end;
    for_each_row([&](int m, int i) { visible.bits[m][i] = visible.is_partial ? 0 : ~0U; });
    if (!visible.is_partial) return visible;
    for_each_row([&](int m, int i) {
      const int own = valid_row(m, i);
      const Range seen = rows_of(sample).holds(own) ? columns_of(sample, own) : Range{};
      visible.bits[m][i] = bits_before(seen.end - run) & ~bits_before(seen.begin - run);
    });
    if constexpr (has<decltype(p.mask)>) {
      for_each_score(run, [&](int m, int i, int n, int j, Query query, int key) {
        if (visible.at(m, i, n, j) && !sample.mask_shows(query, key))
          visible.bits[m][i] &= ~(1U << (n * 4 + j));
      });
    }
    return visible;
  }

  // Only a mask can hide all of a run that lies within the warp's range.
  INLINE bool shows_any(const Visible& visible) const {
    if (!has<decltype(p.mask)>) return true;
    unsigned bits = 0;
    for_each_row([&](int m, int i) { bits |= visible.bits[m][i]; });
    return __any_sync(whole_warp, bits != 0);
  }

  // Calls `step(sample, run, visible, await_values)` for each run in which the warp sees something,
  // once that run is in shared memory. If it is staged in turn, the step must call `await_values`
  // once, after its last read of the heads and before its first of the values.
  template <class Step>
  INLINE void stream(const Step& step) {
    constexpr bool in_turn = Problem::stages_in_turn;
    if constexpr (in_turn) __syncthreads();  // The kept rows may be where the runs will be.
    const auto take_sample = [&](const Sample<Problem>& sample) {
      const Range warp = Range{first_row, first_row + tiles_down * tile_size}.within(block.rows);
      const Range wanted = seen_by_any(sample, block.rows);
      const Range any = seen_by_any(sample, warp), all = seen_by_all(sample, warp);
      Staged<Problem::run, 2 * head_tiles, Problem::threads> heads;
      Staged<Problem::run, 2 * value_tiles, Problem::threads> values;
      Staged<Problem::run, 1, Problem::threads> terms;
      const auto fetch_heads = [&](int run) {
        heads.fetch(run, wanted, [&](int row, int step, int first) {
          if constexpr (side == Side::queries) {
            return sample.template key_chunk<Problem::head_size>(p.k, block.key_head, row, step,
                                                                 first);
          } else {
            return query_chunk<Problem::head_size>(p.q, row, step, first);
          }
        });
      };
      const auto fetch_values = [&](int run) {
        if constexpr (side == Side::queries) {
          values.fetch(run, wanted, [&](int key, int step, int first) {
            return sample.template key_chunk<Problem::value_size>(p.v, block.key_head, key, step,
                                                                  first);
          });
        } else {
          values.fetch(run, wanted, [&](int row, int step, int first) {
            return query_chunk<Problem::value_size>(p.d_o, row, step, first);
          });
          terms.fetch(run, wanted, [&](int row, int step, int) {
            return *reinterpret_cast<const Chunk<Data>*>(&terms_of(row + step));
          });
        }
      };
      const auto fetch_both = [&](int run) {
        fetch_heads(run);
        fetch_values(run);
      };
      const int stride = p.splits() * Problem::run;
      int run = first_run(p, block, wanted.begin);
      in_turn ? fetch_heads(run) : fetch_both(run);

      for (; run < wanted.end; run += stride) {
        if constexpr (in_turn) heads.template store<head_pitch>(streamed_heads());
        const Visible visible = visible_in(sample, run, all);
        const bool sees = run < any.end && run + Problem::run > any.begin && shows_any(visible);
        if constexpr (!in_turn) {
          __syncthreads();
          heads.template store<head_pitch>(streamed_heads());
          values.template store<value_pitch>(streamed_values());
          if constexpr (side == Side::keys) terms.template store<8>(streamed_terms());
        }
        __syncthreads();
        in_turn ? fetch_values(run) : fetch_both(run + stride);
        const auto await_values = [&] {
          if constexpr (in_turn) {
            values.template store<value_pitch>(streamed_values());
            // Unlike __syncthreads, this lets warps arrive from different places.
            asm volatile("barrier.sync 0;" ::: "memory");
            fetch_heads(run + stride);
          }
        };
        sees ? step(sample, run, visible, await_values) : await_values();
      }
    };
    if constexpr (side == Side::queries) {
      const Range positions{block.rows.begin / Problem::group,
                            (block.rows.end - 1) / Problem::group + 1};
      for_each_sample(p, p.query_offsets, block, positions, take_sample);
    } else {
      for_each_sample(p, p.key_offsets, block, block.rows, take_sample);
    }
  }

  INLINE const RowTerms& terms_of(int row) const {
    return *reinterpret_cast<const RowTerms*>(
        p.terms.source + p.terms.offset(block.batch, query(row).head, query(row).position));
  }

  // Of each of the warp's kept rows with each streamed one.
  template <int tiles, int pitch>
  static INLINE Scores products(const Kept<tiles, pitch>& kept, const Half* streamed) {
    Scores scores{};
#pragma unroll
    for (int d = 0; d < tiles; ++d) {
      typename Mma::Left left[tiles_down];
#pragma unroll
      for (int m = 0; m < tiles_down; ++m) left[m] = kept.at(m, d);
#pragma unroll
      for (int n = 0; n < tiles_across; ++n) {
        const auto right =
            Mma::template transposed_right<pitch>(streamed + (n * pitch + d) * tile_size);
#pragma unroll
        for (int m = 0; m < tiles_down; ++m) Mma::add_product(scores.at[m][n], left[m], right);
      }
    }
    return scores;
  }

  INLINE Scores head_products() const { return products(kept_heads, streamed_heads()); }
  INLINE Scores value_products() const { return products(kept_values, streamed_values()); }

  template <int pitch, int tiles>
  static INLINE void add_weighted(Sums<tiles>& sums, const Scores& weights, const Half* streamed) {
#pragma unroll
    for (int n = 0; n < tiles_across; ++n) {
      typename Mma::Left left[tiles_down];
#pragma unroll
      for (int m = 0; m < tiles_down; ++m) left[m] = Mma::left(weights.at[m][n]);
#pragma unroll
      for (int d = 0; d < tiles; ++d) {
        const auto right = Mma::template right<pitch>(streamed + (n * pitch + d) * tile_size);
#pragma unroll
        for (int m = 0; m < tiles_down; ++m) Mma::add_product(sums.at[m][d], left[m], right);
      }
    }
  }

  INLINE void hide(Scores& scores, const Visible& visible, f32 hidden) const {
    if (!visible.is_partial) return;
    for_each_row([&](int m, int i) {
      for_each_column<tiles_across>([&](int n, int j) {
        if (!visible.at(m, i, n, j)) scores.at[m][n].at(i, j) = hidden;
      });
    });
  }

  template <int size, class Operand, int tiles>
  INLINE void store(const Operand& tensor, int batch, Sums<tiles>& sums) const {
    for_each_row([&](int m, int i) {
      const int own = row(m, i);
      if (own >= block.rows.end) return;
      const Query place = side == Side::queries ? query(own) : Query{block.key_head, own};
      for_each_column<tiles>([&](int n, int j) {
        if (j % 2 == 1) return;
        tensor.template store_pair<size>(batch, place.head, place.position,
                                         n * tile_size + Mma::column(j), sums.at[m][n].at(i, j),
                                         sums.at[m][n].at(i, j + 1));
      });
    });
  }
};
