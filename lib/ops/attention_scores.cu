// What the attention kernels share: their tensors, which keys a query sees, and the scores.
//
// Each takes a `Problem`, which attention_kernel.cpp writes. It has the sizes and options as static
// members, and a Tensor or an Absent for each operand. The heads of q that share a head of k count
// as more rows: row r is query r / group, of that group's head r % group.

#include "elements.cu"
#include "modes.cu"

constexpr f32 log2_e = 1.4426950408889634f;
constexpr f32 lowest_f32 = -3.4028234663852886e38f;

INLINE f32 power_of_2(f32 x) {
  f32 power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

INLINE f32 exponential(f32 x) { return power_of_2(x * log2_e); }

// Eight neighbours along a head, as their bits.
template <class T>
struct Chunk {
  Pack<unsigned, 4> packs[sizeof(T) / 2];

  INLINE unsigned& word(int i) { return packs[i / 4].at[i % 4]; }
  INLINE f32 at(int i) {
    if constexpr (sizeof(T) == 4) {
      return __uint_as_float(word(i));
    } else {
      return widened(T{static_cast<unsigned short>(word(i / 2) >> i % 2 * 16)});
    }
  }
};

enum class Access { by_element, by_chunk };

// Every operand has four axes. One that is read by chunks has whole and aligned ones.
template <class Source, class Layout, Access access = Access::by_element>
struct Tensor {
  Source source;

  static INLINE Index offset(int batch, int head = 0, int position = 0, int last = 0) {
    return Layout::offset({{Index(batch), Index(head), Index(position), Index(last)}});
  }

  template <class T = f32>
  INLINE T at(int batch, int head = 0, int position = 0, int last = 0) const {
    return convert<T>(read<1>(source, offset(batch, head, position, last)).at[0]);
  }

  // The same tensor, from a later position on. A constant one then costs no arithmetic.
  INLINE Tensor from(int position) const { return {source + offset(0, 0, position)}; }

  // It has zeros from element `size` on.
  template <class T, int size>
  INLINE Chunk<T> chunk(int batch, int head, int position, int first) const {
    Chunk<T> chunk{};
    if constexpr (access == Access::by_chunk) {
      const auto packs = reinterpret_cast<const Pack<unsigned, 4>*>(
          source + offset(batch, head, position) + first);
      for (int i = 0; i < int{sizeof(T) / 2} && first < size; ++i) chunk.packs[i] = packs[i];
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (first + i >= size) continue;
        const T element = source[offset(batch, head, position, first + i)];
        if constexpr (sizeof(T) == 4) {
          chunk.word(i) = __float_as_uint(element);
        } else {
          chunk.word(i / 2) |= unsigned{element.bits} << i % 2 * 16;
        }
      }
    }
    return chunk;
  }

  INLINE void store(int batch, int head, int position, int last, f32 x) const {
    round_into(x, source[offset(batch, head, position, last)]);
  }

  // Those of the two neighbours that lie before element `size`.
  template <int size>
  INLINE void store_pair(int batch, int head, int position, int first, f32 x, f32 y) const {
    if (first >= size) return;
    if constexpr (access == Access::by_chunk) {
      Pack<decltype(element_of(read<1>(source, 0))), 2> pair;
      round_into(x, pair.at[0]);
      round_into(y, pair.at[1]);
      write(source + offset(batch, head, position) + first, pair);
    } else {
      store(batch, head, position, first, x);
      if (first + 1 < size) store(batch, head, position, first + 1, y);
    }
  }
};

template <class Operand>
constexpr bool has = !is_same<Operand, Absent>;

struct Range {
  int begin, end;

  INLINE bool holds(int i) const { return i >= begin && i < end; }
  INLINE bool is_empty() const { return begin >= end; }
  INLINE int nearest_to(int i) const { return min(max(i, begin), end); }
  INLINE Range within(Range other) const {
    return {other.nearest_to(begin), other.nearest_to(end)};
  }
  INLINE Range times(int factor) const { return {begin * factor, end * factor}; }
};

// Element `i` as a whole number from 0 to `most`.
template <class Operand>
INLINE int count_in(const Operand& counts, int i, int most) {
  const f32 count = counts.at(i);
  return count > 0 ? static_cast<int>(rintf(fminf(count, most))) : 0;
}

// Where a sample lies along an axis of this size.
template <class Offsets, class Lengths>
INLINE Range range_of(const Offsets& offsets, const Lengths& lengths, int sample, int size) {
  Range range{0, size};
  if constexpr (has<Offsets>) {
    range.begin = count_in(offsets, sample, size);
    range.end = max(range.begin, count_in(offsets, sample + 1, size));
  }
  if constexpr (has<Lengths>)
    range.end = range.begin + count_in(lengths, sample, range.end - range.begin);
  return range;
}

struct Query {
  int head, position;
};

template <class Problem>
INLINE Query query_of(int key_head, int row) {
  return {key_head * Problem::group + row % Problem::group, row / Problem::group};
}

// One sample's part of the problem.
template <class Problem>
struct Sample {
  using Data = typename Problem::Data;

  const Problem& p;
  int index;
  Range queries, keys;
  int shift;       // The diagonal of query i is key i + shift.
  f32 factor = 1;  // Of every score, where q and k were scaled to f16.

  INLINE Sample(const Problem& problem, int sample, int key_head)
      : p(problem),
        index(sample),
        queries(range_of(p.query_offsets, p.query_lengths, sample, p.queries())),
        keys(range_of(p.key_offsets, p.key_lengths, sample, p.keys())),
        shift(Problem::diagonal_ends_last ? keys.end - queries.end : keys.begin - queries.begin) {
    if constexpr (has<decltype(p.score_factors)>) factor = p.score_factors.at(batch(), key_head);
  }

  // Along the first axis of q, and of the bias, the mask and the results.
  INLINE int batch() const { return has<decltype(p.query_offsets)> ? 0 : index; }

  // Both ends of each grow with its argument. The mask may hide more.
  INLINE Range keys_of(int query) const {
    return Range{query + shift - p.window() + 1, query + shift + p.lookahead() + 1}.within(keys);
  }
  INLINE Range queries_of(int key) const {
    return Range{key - shift - p.lookahead(), key - shift + p.window()}.within(queries);
  }

  INLINE bool mask_shows(Query query, int key) const {
    if constexpr (has<decltype(p.mask)>) {
      return p.mask.template at<boolean>(batch(), query.head, query.position, key).byte != 0;
    } else {
      return true;
    }
  }

  // A chunk of k or v, for key `base` + `step`. It is zeros for a key that no query sees, which may
  // hold anything.
  template <int size, class Operand>
  INLINE Chunk<Data> key_chunk(const Operand& tensor, int key_head, int base, int step,
                               int first) const {
    const int key = base + step;
    if constexpr (has<decltype(p.seen_keys)>) {
      if (p.seen_keys.at(batch(), key_head, key) == 0) return {};
    }
    if constexpr (has<decltype(p.page_table)>) {
      const int page = place_of<OutOfRange::error>(
          p.page_table.template at<int64>(index, key / p.page_size()), p.pages(), p.report);
      if (page == p.pages()) return {};
      return tensor.template chunk<Data, size>(page, key_head, key % p.page_size(), first);
    } else {
      return tensor.from(step).template chunk<Data, size>(has<decltype(p.key_offsets)> ? 0 : index,
                                                          key_head, base, first);
    }
  }

  struct Score {
    f32 value;
    f32 slope;  // Its derivative by the product, without the factor.
  };

  // For a query that sees the key.
  INLINE Score score(f32 product, Query query, int key) const {
    Score score{product * Problem::scale, Problem::scale};
    if constexpr (has<decltype(p.score_factors)>) score.value *= factor;
    if constexpr (Problem::soft_cap > 0) {
      const f32 squashed = tanhf(score.value * (1 / Problem::soft_cap));
      score = {squashed * Problem::soft_cap, score.slope * (1 - squashed * squashed)};
    }
    if constexpr (has<decltype(p.slopes)>)
      score.value -= p.slopes.at(query.head) * abs(key - query.position - shift);
    if constexpr (has<decltype(p.bias)>)
      score.value += p.bias.at(batch(), query.head, query.position, key);
    return score;
  }

  // 0 for a weight that dropout removes, or for its gradient. The caller applies the gain.
  INLINE f32 if_kept(f32 x, Query query, int key) const {
    if constexpr (has<decltype(p.seed)>) {
      const int64 head = int64{batch()} * p.key_heads() * Problem::group + query.head;
      const int64 number = (head * p.queries() + query.position) * p.keys() + key;
      const bool survives =
          mode::survives(p.seed.template at<int64>(0), number, 0, Problem::dropout_threshold) != 0;
      return survives ? x : 0;
    } else {
      return x;
    }
  }
};

// What a block works on: some rows of one head of k, and every `splits`th run of the other side.
struct Block {
  int batch, key_head, split;
  Range rows;
};

// Calls `visit` on each sample that has some of these positions. Only a ragged batch has several.
template <class Problem, class Offsets, class Visit>
INLINE void for_each_sample(const Problem& p, const Offsets& offsets, const Block& block,
                            Range positions, const Visit& visit) {
  if constexpr (has<Offsets>) {
    int sample = 0;
    for (int end = p.samples(); sample < end;) {
      const int middle = (sample + end) / 2;
      offsets.at(middle + 1) > positions.begin ? end = middle : sample = middle + 1;
    }
    for (; sample < p.samples() && offsets.at(sample) < positions.end; ++sample)
      visit(Sample<Problem>(p, sample, block.key_head));
  } else {
    visit(Sample<Problem>(p, block.batch, block.key_head));
  }
}

enum class Order { first_to_last, last_to_first };

// Neighbouring blocks share a head, and so find its tensors in the cache. Under a causal mask the
// pieces differ in work. The heads then go in sets that fill the card, each with its heaviest
// pieces first, so that no long block starts last.
template <class Problem>
INLINE Block this_block(const Problem& p, int rows, int rows_in_block, Order order) {
  const unsigned pieces = (rows + rows_in_block - 1) / rows_in_block;

  constexpr unsigned blocks_in_set = Problem::has_uneven_pieces ? 1024 : 1;
  const unsigned full_set = (blocks_in_set + pieces - 1) / pieces;
  const unsigned heads = p.batches() * p.key_heads() * p.splits();
  // The first set is the one that may be smaller.
  const unsigned from_end = gridDim.x - 1 - blockIdx.x;
  const unsigned later_heads = from_end / (full_set * pieces) * full_set;
  const unsigned set = min(full_set, heads - later_heads);
  const unsigned place = from_end - later_heads * pieces;
  const unsigned head = heads - 1 - later_heads - place % set;
  const unsigned piece = order == Order::last_to_first ? place / set : pieces - 1 - place / set;
  const int first = piece * rows_in_block;
  return {static_cast<int>(head / p.splits() / p.key_heads()),
          static_cast<int>(head / p.splits() % p.key_heads()),
          static_cast<int>(head % p.splits()),
          {first, min(first + rows_in_block, rows)}};
}

// The start of the block's first run that reaches `begin`.
template <class Problem>
INLINE int first_run(const Problem& p, const Block& block, int begin) {
  const int run = begin / Problem::run;
  return (run + (block.split + p.splits() - run % p.splits()) % p.splits()) * Problem::run;
}

// A softmax's denominator so far, as total * exp(top).
struct Denominator {
  f32 top = lowest_f32;
  f32 total = 0;

  // Returns the factor that brings sums under the old top to the new one.
  INLINE f32 raise_to(f32 score, f32 to_exponent = log2_e) {
    const f32 old = top;
    top = fmaxf(top, score);
    const f32 factor = power_of_2((old - top) * to_exponent);
    total *= factor;
    return factor;
  }

  // Adds the head's sink, and returns the same factor. Only the first split has it.
  template <class Problem>
  INLINE f32 add_sink(const Problem& p, const Block& block, int head) {
    if constexpr (has<decltype(p.sinks)>) {
      if (block.split > 0) return 1;
      const f32 sink = p.sinks.at(head);
      const f32 factor = raise_to(sink);
      total += exponential(sink - top);
      return factor;
    } else {
      return 1;
    }
  }

  INLINE f32 reciprocal() const { return total == 0 ? 0 : 1 / total; }
  INLINE f32 logarithm() const { return total == 0 ? -infinity<f32>() : top + logf(total); }
};

// The statistic of a whole softmax. For a split it is the top and the total, since their sum in one
// f32 could lose the total to a huge bias.
template <class Problem>
INLINE void store_denominator(const Problem& p, int batch, Query query, Denominator denominator) {
  if constexpr (Problem::is_split) {
    p.second_result.store(batch, query.head, query.position, 0, denominator.top);
    p.second_result.store(batch, query.head, query.position, 1, denominator.total);
  } else if constexpr (has<decltype(p.second_result)>) {
    p.second_result.store(batch, query.head, query.position, 0, denominator.logarithm());
  }
}
