// The gradients of attention on tensor cores.

#include "attention_forward.cu"

// Where a statistic is so large that f32 has lost part of it, the denominator is worked out again.
template <class Problem>
INLINE void row_terms(const Problem& p) {
  using Work = Tiles<Problem, Side::queries>;
  using Data = typename Problem::Data;
  Work work(p);
  const int batch = work.block.batch;
  const auto statistic_of = [&](int m, int i) {
    const Query query = work.query(work.valid_row(m, i));
    return p.statistics.at(batch, query.head, query.position);
  };
  const auto is_coarse = [](f32 statistic) {
    return fabsf(statistic) >= Problem::coarse_statistic;
  };
  bool has_coarse = false;
  work.for_each_row([&](int m, int i) { has_coarse |= is_coarse(statistic_of(m, i)); });
  Softmaxes<Problem, 0> softmaxes;
  if (__syncthreads_or(has_coarse)) {
    work.keep_heads(p.q);
    work.stream([&](const Sample<Problem>& sample, int run, const auto& visible, const auto&) {
      softmaxes.weights(softmaxes.exponents(work, sample, run, visible, [](int, int, f32) {}));
    });
  }
  work.for_each_row([&](int m, int i) {
    const Query query = work.query(work.valid_row(m, i));
    f32 delta = 0;
    for (int first = Problem::Mma::place_in_row() * 8; first < Problem::value_size; first += 32) {
      Chunk<Data> o =
          p.o.template chunk<Data, Problem::value_size>(batch, query.head, query.position, first);
      Chunk<Data> d_o =
          p.d_o.template chunk<Data, Problem::value_size>(batch, query.head, query.position, first);
      for (int d = 0; d < 8; ++d) delta = fmaf(o.at(d), d_o.at(d), delta);
    }
    delta = row_sum<typename Problem::Mma>(delta);
    Denominator whole = softmaxes.whole(m, i);
    whole.add_sink(p, work.block, query.head);
    const f32 statistic = statistic_of(m, i);
    if (work.row(m, i) >= work.block.rows.end || Problem::Mma::place_in_row() != 0) return;
    *reinterpret_cast<RowTerms*>(p.result.source +
                                 p.result.offset(batch, query.head, query.position)) =
        is_coarse(statistic)
            ? RowTerms{delta, whole.top, whole.total == 0 ? 0 : -log2f(whole.total)}
            : RowTerms{delta, statistic, 0};
  });
}

// With the queries kept, the result is dq. With the keys, the results are dk and dv, or one of
// them.
template <Side side, class Problem>
INLINE void attend_backward(const Problem& p) {
  using Work = Tiles<Problem, side>;
  constexpr bool sums_heads = has<decltype(p.result)>, sums_values = has<decltype(p.second_result)>;
  Work work(p);
  RowTerms own_terms[Work::tiles_down][2];
  if constexpr (side == Side::queries) {
    work.keep_heads(p.q);
    work.keep_values(p.d_o);
    work.for_each_row([&](int m, int i) { own_terms[m][i] = work.terms_of(work.valid_row(m, i)); });
  } else {
    work.keep_heads(p.k);
    if constexpr (sums_heads) work.keep_values(p.v);
  }
  typename Work::template Sums<Work::head_tiles> head_sums{};
  typename Work::template Sums<Work::value_tiles> value_sums{};
  work.stream([&](const Sample<Problem>& sample, int run, const auto& visible, const auto&) {
    typename Work::Scores weights = work.head_products();
    typename Work::Scores gradients{};
    if constexpr (sums_heads) gradients = work.value_products();
    work.for_each_score(run, [&](int m, int i, int n, int j, Query query, int key) {
      if (has<decltype(p.bias)> && !visible.at(m, i, n, j)) return;
      const RowTerms terms =
          side == Side::queries
              ? own_terms[m][i]
              : reinterpret_cast<const RowTerms*>(
                    work.streamed_terms())[n * tile_size + Problem::Mma::column(j)];
      f32& weight = weights.at[m][n].at(i, j);
      f32& gradient = gradients.at[m][n].at(i, j);
      const auto score = sample.score(weight, query, key);
      weight = power_of_2(fmaf(score.value - terms.shift, log2_e, terms.exponent));
      gradient = weight * fmaf(sample.if_kept(gradient, query, key),
                               score.slope * Problem::dropout_gain, -terms.delta * score.slope);
      weight = sample.if_kept(weight, query, key) * Problem::dropout_gain;
    });
    if constexpr (sums_values) {
      work.hide(weights, visible, 0);
      work.template add_weighted<Work::value_pitch>(value_sums, weights, work.streamed_values());
    }
    if constexpr (sums_heads) {
      work.hide(gradients, visible, 0);
      work.template add_weighted<Work::head_pitch>(head_sums, gradients, work.streamed_heads());
    }
  });
  if constexpr (sums_heads)
    work.template store<Problem::head_size>(p.result, work.block.batch, head_sums);
  if constexpr (sums_values)
    work.template store<Problem::value_size>(p.second_result, work.block.batch, value_sums);
}
