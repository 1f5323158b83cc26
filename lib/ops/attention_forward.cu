// Attention on tensor cores.

#include "attention_tiles.cu"

// The softmaxes of a warp's queries, as they grow run by run. A row's top follows its scores only
// once a weight would pass 2 to the power of `slack`, which saves most of the rescaling.
template <class Problem, int slack>
struct Softmaxes {
  using Work = Tiles<Problem, Side::queries>;
  // If scores are only scaled products, they stay unscaled, and the exponent takes the scale.
  static constexpr f32 unit = Problem::has_plain_scores ? Problem::scale : 1;
  static constexpr f32 to_exponent = unit * log2_e;

  // A weight is 2 to the power of its score times `to_exponent`, less its row's offset.
  struct Exponents {
    typename Work::Scores scores;
    f32 offsets[Work::tiles_down][2];
  };

  Denominator at[Work::tiles_down][2] = {};

  // `rescale(m, i, factor)` follows each new top.
  template <class Rescale>
  INLINE Exponents exponents(const Work& work, const Sample<Problem>& sample, int run,
                             const typename Work::Visible& visible, const Rescale& rescale) {
    Exponents found{work.head_products()};
    auto& scores = found.scores;
    auto& offsets = found.offsets;
    if constexpr (!Problem::has_plain_scores) {
      work.for_each_score(run, [&](int m, int i, int n, int j, Query query, int key) {
        f32& x = scores.at[m][n].at(i, j);
        if (!has<decltype(work.p.bias)> || visible.at(m, i, n, j))
          x = sample.score(x, query, key).value;
      });
    }
    work.hide(scores, visible, -infinity<f32>());
    const auto for_each_in = [&](int m, int i, const auto& visit) {
      work.template for_each_column<Work::tiles_across>(
          [&](int n, int j) { visit(scores.at[m][n].at(i, j)); });
    };
    // Past this, rounding the top's exponent would show in the weights.
    constexpr f32 coarse_exponent = 256;
    f32 tops[Work::tiles_down][2];
    bool needs_new_top = false;
    work.for_each_row([&](int m, int i) {
      f32& top = tops[m][i] = at[m][i].top;
      offsets[m][i] = top * to_exponent;
      for_each_in(m, i, [&](f32 x) { top = fmaxf(top, x); });
      needs_new_top |=
          top - at[m][i].top > slack / to_exponent || fabsf(offsets[m][i]) > coarse_exponent;
    });
    if (__any_sync(whole_warp, needs_new_top)) {
      work.for_each_row([&](int m, int i) {
        rescale(m, i,
                at[m][i].raise_to(row_maximum<typename Problem::Mma>(tops[m][i]), to_exponent));
        for_each_in(m, i, [&](f32& x) { x -= at[m][i].top; });
        offsets[m][i] = 0;
      });
    }
    return found;
  }

  // The run's weights, which lack the division. They are added to the totals.
  INLINE typename Work::Scores weights(Exponents run) {
    Work::for_each_row([&](int m, int i) {
      Work::template for_each_column<Work::tiles_across>([&](int n, int j) {
        f32& x = run.scores.at[m][n].at(i, j);
        x = power_of_2(fmaf(x, to_exponent, -run.offsets[m][i]));
        at[m][i].total += x;
      });
    });
    return run.scores;
  }

  // Of the whole row, but for its sink.
  INLINE Denominator whole(int m, int i) const {
    return {fmaxf(at[m][i].top * unit, lowest_f32), row_sum<typename Problem::Mma>(at[m][i].total)};
  }
};

template <class Problem>
INLINE void attend(const Problem& p) {
  using Work = Tiles<Problem, Side::queries>;
  Work work(p);
  work.keep_heads(p.q);
  // A split stores its top, which must be the largest score.
  Softmaxes<Problem, Problem::is_split ? 0 : 8> softmaxes;
  typename Work::template Sums<Work::value_tiles> sums{};
  const auto rescale = [&](int m, int i, f32 factor) {
    work.template for_each_column<Work::value_tiles>(
        [&](int n, int j) { sums.at[m][n].at(i, j) *= factor; });
  };
  work.stream(
      [&](const Sample<Problem>& sample, int run, const auto& visible, const auto& await_values) {
        const auto exponents = softmaxes.exponents(work, sample, run, visible, rescale);
        await_values();  // The powers come after it, so that they overlap with the products.
        auto weights = softmaxes.weights(exponents);
        work.for_each_score(run, [&](int m, int i, int n, int j, Query query, int key) {
          f32& x = weights.at[m][n].at(i, j);
          x = sample.if_kept(x, query, key);
        });
        work.template add_weighted<Work::value_pitch>(sums, weights, work.streamed_values());
      });

  const int batch = work.block.split * p.batches() + work.block.batch;
  work.for_each_row([&](int m, int i) {
    const Query query = work.query(work.valid_row(m, i));
    Denominator whole = softmaxes.whole(m, i);
    const f32 factor =
        whole.add_sink(p, work.block, query.head) * whole.reciprocal() * Problem::dropout_gain;
    // A query that sees no key gives zeros, whatever the values that its neighbours see.
    work.template for_each_column<Work::value_tiles>([&](int n, int j) {
      f32& x = sums.at[m][n].at(i, j);
      x = whole.total == 0 ? 0 : x * factor;
    });
    if (work.row(m, i) < work.block.rows.end && Problem::Mma::place_in_row() == 0)
      store_denominator(p, batch, query, whole);
  });
  work.template store<Problem::value_size>(p.result, batch, sums);
}
