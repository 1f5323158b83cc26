// Attention for a few queries, which is bound by reading k and v, and so needs no tensor cores.
//
// A team of lanes takes one key at a time, a chunk for each lane, and keeps a softmax of its own
// for each of the block's rows. The teams' results are merged at the end.

#include "attention_scores.cu"

template <class Problem>
struct Decoder {
  using Data = typename Problem::Data;
  static constexpr int rows = Problem::rows_in_block;
  static constexpr int team_size = Problem::team_size;
  static constexpr int teams = Problem::threads / team_size;
  // A team loads so many keys while it works on the ones before, to keep the memory busy.
  static constexpr int keys_in_flight = Problem::run / teams;

  const Problem& p;
  Block block;
  int team = threadIdx.x / team_size;
  int first = threadIdx.x % team_size * 8;  // Of the lane's chunk of a head.
  f32 queries[rows][8] = {};
  f32 sums[rows][8] = {};
  Denominator denominators[rows] = {};

  INLINE Query query(int i) const {
    return query_of<Problem>(block.key_head, min(block.rows.begin + i, block.rows.end - 1));
  }

  INLINE void load_queries() {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      Chunk<Data> chunk = p.q.template chunk<Data, Problem::head_size>(block.batch, query(i).head,
                                                                       query(i).position, first);
      for (int d = 0; d < 8; ++d) queries[i][d] = chunk.at(d);
    }
  }

  INLINE f32 product(int i, Chunk<Data>& key) const {
    f32 sum = 0;
    for (int d = 0; d < 8; ++d) sum = fmaf(queries[i][d], key.at(d), sum);
    for (int step = team_size / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
    return sum;
  }

  // The lane's chunks of the team's keys in one run.
  struct Fetched {
    Chunk<Data> keys[keys_in_flight];
    Chunk<Data> values[keys_in_flight];
  };

  INLINE Fetched fetch(const Sample<Problem>& sample, Range wanted, int run) const {
    Fetched fetched{};
#pragma unroll
    for (int k = 0; k < keys_in_flight; ++k) {
      if (!wanted.holds(run + team + k * teams)) continue;
      fetched.keys[k] = sample.template key_chunk<Problem::head_size>(p.k, block.key_head,
                                                                      run + team, k * teams, first);
      fetched.values[k] = sample.template key_chunk<Problem::value_size>(
          p.v, block.key_head, run + team, k * teams, first);
    }
    return fetched;
  }

  INLINE void take_run(const Sample<Problem>& sample, int run, Fetched fetched) {
    const auto key = [&](int k) { return run + team + k * teams; };
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const Query own = query(i);
      const Range seen =
          sample.queries.holds(own.position) ? sample.keys_of(own.position) : Range{};
      f32 scores[keys_in_flight];
      f32 top = lowest_f32;
#pragma unroll
      for (int k = 0; k < keys_in_flight; ++k) {
        const f32 dot = product(i, fetched.keys[k]);
        const bool is_seen = seen.holds(key(k)) && sample.mask_shows(own, key(k));
        scores[k] = is_seen ? sample.score(dot, own, key(k)).value : -infinity<f32>();
        top = fmaxf(top, scores[k]);
      }
      Denominator& denominator = denominators[i];
      const f32 factor = denominator.raise_to(top);
      for (int d = 0; d < 8; ++d) sums[i][d] *= factor;
#pragma unroll
      for (int k = 0; k < keys_in_flight; ++k) {
        const f32 weight = exponential(scores[k] - denominator.top);
        denominator.total += weight;
        const f32 kept = sample.if_kept(weight, own, key(k));
        for (int d = 0; d < 8; ++d) sums[i][d] = fmaf(kept, fetched.values[k].at(d), sums[i][d]);
      }
    }
  }

  INLINE void merge_and_store() {
    __shared__ f32 team_sums[teams][rows][team_size * 8];
    __shared__ f32 tops[teams][rows];
    __shared__ f32 totals[teams][rows];
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      for (int d = 0; d < 8; ++d) team_sums[team][i][first + d] = sums[i][d];
      if (first > 0) continue;
      tops[team][i] = denominators[i].top;
      totals[team][i] = denominators[i].total;
    }
    __syncthreads();
    const int batch = block.split * p.batches() + block.batch;
    const int results = (block.rows.end - block.rows.begin) * Problem::value_size;
    for (int n = threadIdx.x; n < results; n += Problem::threads) {
      const int i = n / Problem::value_size, d = n % Problem::value_size;
      Denominator all;
      for (int t = 0; t < teams; ++t) all.top = fmaxf(all.top, tops[t][i]);
      f32 sum = 0;
      for (int t = 0; t < teams; ++t) {
        const f32 factor = exponential(tops[t][i] - all.top);
        all.total = fmaf(totals[t][i], factor, all.total);
        sum = fmaf(team_sums[t][i][d], factor, sum);
      }
      const Query own = query(i);
      sum *= all.add_sink(p, block, own.head) * Problem::dropout_gain;
      p.result.store(batch, own.head, own.position, d, all.total == 0 ? 0 : sum / all.total);
      if (d == 0) store_denominator(p, batch, own, all);
    }
  }
};

template <class Problem>
INLINE void attend_few(const Problem& p) {
  const Block block =
      this_block(p, p.queries() * Problem::group, Problem::rows_in_block, Order::first_to_last);
  Decoder<Problem> decoder{p, block};
  decoder.load_queries();
  const Range positions{block.rows.begin / Problem::group,
                        (block.rows.end - 1) / Problem::group + 1};
  for_each_sample(p, p.query_offsets, block, positions, [&](const Sample<Problem>& sample) {
    const Range own = positions.within(sample.queries);
    if (own.is_empty()) return;
    const Range wanted{sample.keys_of(own.begin).begin, sample.keys_of(own.end - 1).end};
    const int stride = p.splits() * Problem::run;
    int run = first_run(p, block, wanted.begin);

    auto next = decoder.fetch(sample, wanted, run);
    for (; run < wanted.end; run += stride) {
      const auto fetched = next;
      next = decoder.fetch(sample, wanted, run + stride);
      decoder.take_run(sample, run, fetched);
    }
  });
  decoder.merge_and_store();
}
