// Random matmuls by quantized weights, and by those of experts.
#include <cmath>

#include "core/limits.hpp"
#include "generator/draft.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {
namespace {

Value codes_of(Draft& draft, const Dims& dims, DataType type) {
  Graph& graph = draft.graph();
  const Storage storage(type, draft.chance(0.7) ? transposed : packed);
  Value codes = draft.chance(0.6) ? graph.constant("codes", dims, storage)
                                  : graph.input("codes", dims, storage);
  if (type == DataType::fp8_e4m3 || type == DataType::int8) return codes;
  std::vector<double> bytes(61);
  for (double& each : bytes)
    each = static_cast<double>(draft.between(0, bits_of(type) == 4 ? 255 : 15));
  return with_sample(graph, codes, bytes);
}

}  // namespace

Term quantized_matmul(Draft& draft) {
  Graph& graph = draft.graph();
  const std::int64_t group = draft.pick({2, 8, 16, 32, 64});
  const std::int64_t groups = draft.between(1, 5);
  const Dims dims{groups * group, 2 * draft.between(1, 20)};
  const Term x = draft.input({draft.pick({1, 1, 2}), draft.pick({1, 3, 8, 9, 33, 70}), dims[0]});
  const DataType type = draft.pick({DataType::int4, DataType::uint4, DataType::fp4_e2m1,
                                    DataType::int8, DataType::uint8, DataType::fp8_e4m3});
  const double size = 4 * std::sqrt(static_cast<double>(dims[0]));
  if (draft.chance(0.15)) {
    const Value weights = draft.input(dims).value;
    const Quantized made =
        graph.quantize(weights, {group, 1}, type, draft.pick({f32, f16, DataType::fp8_e8m0}));
    return {graph.matmul(x.value, graph.dequantize(made.codes, made.scales, {group, 1})), size};
  }
  const Value codes = codes_of(draft, dims, type);
  if (draft.chance(0.5)) {
    const Dims block{draft.chance(0.2) ? 3 * group : group, draft.pick({1, 1, 4})};
    const Dims blocks{divide_up(dims[0], block[0]), divide_up(dims[1], block[1])};
    const Value scales = draft.parameter(blocks).value;
    std::optional<Value> zero_points;
    if (draft.chance(0.4)) zero_points = graph.constant("zero points", blocks, DataType::int8);
    return {graph.matmul(x.value, graph.dequantize(codes, scales, block, zero_points)), size};
  }
  const Dims factors{draft.chance(0.7) ? groups : 1, 1, dims[1]};
  Value weights = graph.reshape(draft.chance(0.5) ? graph.cast(codes, x.value.type()) : codes,
                                {groups, group, dims[1]});
  if (draft.chance(0.4)) weights = graph.sub(weights, draft.parameter(factors).value);
  if (draft.chance(0.8)) weights = graph.mul(weights, draft.parameter(factors).value);
  weights = graph.reshape(weights, dims);
  if (draft.chance(0.8)) return {graph.matmul(x.value, weights), size};
  const Value left = graph.transpose(weights);
  return {graph.matmul(left, graph.transpose(x.value)), size};
}

Term grouped_matmul(Draft& draft) {
  const std::int64_t tokens = draft.chance(0.2) ? draft.between(100, 300) : draft.size(40);
  const Dims weights{draft.between(1, 5), draft.size(70), draft.size(70)};
  const Value starts = draft.whole_numbers({weights[0]}, -1, tokens + 1);
  const Value x = draft.input({tokens, weights[1]}).value;
  if (draft.chance(0.7))
    return {draft.graph().grouped_matmul(x, draft.parameter(weights).value, starts),
            std::sqrt(static_cast<double>(weights[1]) + 1)};
  return {draft.graph().grouped_matmul_backward(draft.input({tokens, weights[2]}).value, x, starts),
          std::sqrt(static_cast<double>(tokens) + 1)};
}

}  // namespace cudnnkit::detail
