// The layers of a network, which the passes over the whole graph look for.
#include <numeric>

#include "core/strides.hpp"
#include "generator/draft.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

Term add_layer(Draft& draft, const Term& x) {
  const std::int64_t channels = x.dims()[1];
  const Term tamed = draft.tamed(x);
  const Term w = draft.parameter({channels, channels, 3, 3});
  Term y{draft.graph().conv(tamed.value, w.value, Conv{}.padding(1)), tamed.size * 9};
  if (draft.chance(0.6)) y = add_norm(draft, y);
  if (draft.chance(0.4))
    y.value = draft.graph().bias(y.value, draft.parameter({channels}).value, 1);
  return y;
}

}  // namespace

Term add_norm(Draft& draft, const Term& term) {
  const Dims& dims = term.dims();
  if (dims.size() < 2) return term;
  Graph& graph = draft.graph();
  Dims vector = filled(dims.size(), 1);
  const std::size_t axis = draft.chance(dims.size() > 3 ? 0.9 : 0.1) ? 1 : dims.size() - 1;
  vector[axis] = dims[axis];

  Value y = term.value;
  if (draft.chance(0.7)) y = graph.sub(y, draft.parameter(vector).value);
  if (draft.chance(0.7)) {
    const Value magnitude = graph.pointwise(Mode::abs, draft.parameter(vector).value);
    const Value variance = graph.add(magnitude, graph.literal(0.5));
    y = draft.chance(0.5) ? graph.div(y, graph.pointwise(Mode::sqrt, variance))
                          : graph.mul(graph.pointwise(Mode::rsqrt, variance), y);
  }
  if (draft.chance(0.8)) y = graph.mul(y, draft.parameter(vector).value);
  if (draft.chance(0.8)) y = graph.add(y, draft.parameter(vector).value);
  return {y, term.size + 2};
}

Term add_training_norm(Draft& draft, const Term& term) {
  const Dims& dims = term.dims();
  if (dims.size() < 2 || element_count(dims) == 0) return term;
  Graph& graph = draft.graph();
  const NormMode mode = draft.pick({NormMode::layer, NormMode::layer, NormMode::rms,
                                    NormMode::batch, NormMode::instance, NormMode::group});
  Norm norm = Norm(mode).epsilon(draft.pick({0.01, 0.1}));
  Dims vector{dims[1]};
  if (mode == NormMode::group)
    norm.groups(dims[1] / std::gcd(dims[1], draft.pick<std::int64_t>({2, 3, 4, 8})));
  if (mode == NormMode::layer || mode == NormMode::rms) {
    const std::int64_t first =
        draft.chance(0.7) ? dims.size() - 1 : draft.between(0, dims.size() - 1);
    const std::int64_t end = draft.between(first + 1, dims.size());
    norm.axes(sublist(iota(dims.size()), first, end));
    vector = sublist(dims, first, end);
  }
  Norm::Affine affine;
  if (draft.chance(0.8)) affine.scale = draft.parameter(vector).value;
  if (draft.chance(0.6)) affine.bias = draft.parameter(vector).value;
  const Term x = draft.tamed(term);
  const Norm::Result result = graph.norm(x.value, norm, affine);
  if (draft.chance(0.15))
    draft.store({result.statistics.mean.value_or(result.statistics.inverse_variance), 10});
  if (draft.chance(0.6)) return {result.y, 3};
  const Norm::Gradients gradients = graph.norm_backward(draft.operand(dims).value, x.value, norm,
                                                        result.statistics, affine.scale);
  if (element_count(dims) < 2000 && draft.chance(0.7)) draft.store({gradients.dscale, 50});
  if (element_count(dims) < 2000 && draft.chance(0.5)) draft.store({gradients.dbias, 50});
  return {gradients.dx, 20};
}

Term add_attention(Draft& draft, const Term& term) {
  const Dims& q = term.dims();
  if (q.size() != 4 || q[1] == 0 || q[3] == 0 || element_count(q) > 10'000) return term;
  Graph& graph = draft.graph();
  const std::int64_t heads =
      draft.chance(0.6) ? q[1] : q[1] / std::gcd(q[1], draft.pick<std::int64_t>({2, 3, 4}));
  const Dims k{q[0], heads, draft.chance(0.3) ? q[2] : draft.size(32), q[3]};
  const Dims scores{q[0], q[1], q[2], k[2]};
  Attention options;
  if (draft.chance(0.5)) {
    options.causal(draft.pick({Corner::top_left, Corner::bottom_right}));
    if (draft.chance(0.3)) options.window(draft.between(1, 9));
  }
  if (draft.chance(0.25)) options.bias(draft.input(draft.broadcastable(scores)).value);
  if (draft.chance(0.2)) options.mask(draft.booleans(draft.broadcastable(scores)));
  if (draft.chance(0.2)) options.key_lengths(draft.whole_numbers({q[0]}, -1, k[2] + 1));
  if (draft.chance(0.1)) options.query_lengths(draft.whole_numbers({q[0]}, 0, q[2] + 1));
  if (draft.chance(0.1)) options.dropout(0.25, draft.whole_numbers({}, -9, 9));
  if (!options.window() && draft.chance(0.15))
    options.band(draft.between(0, 9), draft.between(0, 9),
                 draft.pick({Corner::top_left, Corner::bottom_right}));
  if (draft.chance(0.15)) options.soft_cap(draft.pick({0.5, 30.0}));
  if (draft.chance(0.15)) options.sinks(draft.input({q[1]}).value);
  if (draft.chance(0.15)) options.alibi(draft.input({q[1]}).value);
  const std::vector<Value> in{
      draft.tamed(term).value, draft.operand(k).value,
      draft.operand({k[0], k[1], k[2], draft.chance(0.8) ? q[3] : draft.between(1, 16)}).value};
  const Attention::Result result = graph.attention(in[0], in[1], in[2], options);
  if (draft.chance(0.6)) return {result.o, 3};
  const Value d_o = draft.input(result.o.dims()).value;
  const Attention::Gradients gradients =
      graph.attention_backward(d_o, in[0], in[1], in[2], result, options);
  if (options.sinks()) draft.store({graph.sinks_backward(d_o, result, *options.sinks()), 10});
  for (const std::optional<Value>& other :
       {std::optional(gradients.dk), std::optional(gradients.dv), gradients.dbias}) {
    if (other && draft.chance(0.7)) draft.store({*other, 10});
  }
  return {gradients.dq, 10};
}

Term residual_block(Draft& draft) {
  Graph& graph = draft.graph();
  const Term x = draft.input({2, draft.pick({32, 32, 33}), 16, 16});
  Term y = add_layer(draft, x);
  if (draft.chance(0.8)) y.value = graph.relu(y.value);
  if (draft.chance(0.3)) y.value = graph.pool(y.value, Pool(PoolMode::max, 3).stride(1).padding(1));
  y = add_layer(draft, y);
  if (draft.chance(0.8))
    y.value = draft.chance(0.5) ? graph.add(y.value, x.value) : graph.add(x.value, y.value);
  return {draft.chance(0.8) ? graph.relu(y.value) : y.value, y.size + 1};
}

}  // namespace cudnnkit::detail
