// The layers of a network, which the passes over the whole graph look for.
#include "core/strides.hpp"
#include "draft.hpp"

namespace cudnnkit::test {
namespace {

using Mode = PointwiseMode;

Term add_layer(Draft& draft, const Term& x) {
  const std::int64_t channels = x.dims()[1];
  const Term tamed = draft.tamed(x);
  const Term w = draft.parameter({channels, channels, 3, 3});
  Term y{draft.graph().conv(tamed.value, w.value, Conv{}.padding(1)), tamed.size * 9};
  if (draft.chance(0.6)) y = add_norm(draft, y);
  if (draft.chance(0.4)) y.value = draft.graph().bias(y.value, draft.parameter({channels}).value);
  return y;
}

}  // namespace

Term add_norm(Draft& draft, const Term& term) {
  const Dims& dims = term.dims();
  if (dims.size() < 2) return term;
  Graph& graph = draft.graph();
  Dims vector = detail::filled(dims.size(), 1);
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

}  // namespace cudnnkit::test
