#include "check/hard_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "check/random.hpp"
#include "check/tensors.hpp"
#include "core/types.hpp"
#include "ops/attention.hpp"

namespace cudnnkit::detail {
namespace {

// The input that a view or a cast was made from.
GraphValue& source_of(GraphData& graph, const TensorView& view) {
  BufferId id = view.buffer;
  while (graph.values[id].producer) id = graph.producer_of(id).inputs[0].buffer;
  return graph.values[id];
}

// Numbers from -`size` to `size`.
std::vector<double> uniform_sample(double size, Random random) {
  std::vector<double> sample(short_period);
  for (double& each : sample) each = size * (2 * random.unit() - 1);
  return sample;
}

}  // namespace

void give_attention_samples(GraphData& graph, const Node& attention) {
  const auto& op = attention.get<AttentionPass>();
  const Dims& q = attention.inputs[AttentionPass::q].dims;
  const auto keys = static_cast<double>(attention.inputs[AttentionPass::k].dims[2]);
  const auto set = [&](std::optional<std::size_t> operand, double value) {
    if (!operand) return;
    GraphValue& source = source_of(graph, attention.inputs[*operand]);
    // Running totals of the lengths have one number more, and one value does not suit them.
    if (element_count(source.view.dims) == element_count(attention.inputs[*operand].dims))
      source.sample = {value};
  };
  set(op.extras().key_lengths, keys);
  set(op.extras().query_lengths, static_cast<double>(q[2]));
  set(op.extras().slopes, 0.0625);
  if (op.is_forward()) return;
  set(AttentionPass::statistics, std::log(keys + 1));
  const double size = 1 / std::max(1.0, std::fabs(op.scale) * std::sqrt(static_cast<double>(q[3])));
  source_of(graph, attention.inputs[AttentionPass::q]).sample = uniform_sample(size, Random(1));
}

bool give_negative_scores(GraphData& graph, const Node& attention) {
  constexpr double score = -40;
  const auto& op = attention.get<AttentionPass>();
  const Dims& k = attention.inputs[AttentionPass::k].dims;
  GraphValue& queries = source_of(graph, attention.inputs[AttentionPass::q]);
  GraphValue& keys = source_of(graph, attention.inputs[AttentionPass::k]);
  const double size = std::sqrt(-score / std::fabs(op.scale) / static_cast<double>(k[3]));
  if (&queries == &keys || !is_real(keys.view.type) || !(size > 0.01 && size < 100)) return false;
  Random random(1);
  for (GraphValue* const operand : {&queries, &keys}) {
    const double middle = operand == &keys ? std::copysign(size, -op.scale) : size;
    operand->sample.resize(short_period);
    for (double& each : operand->sample) each = middle * (0.95 + 0.1 * random.unit());
  }
  if (!op.is_forward())
    source_of(graph, attention.inputs[AttentionPass::statistics]).sample = {
        score + std::log(static_cast<double>(k[2]) + 1)};
  return true;
}

void give_non_finite_data(GraphData& graph, const Node& product, std::int64_t terms) {
  std::vector<double>& data = source_of(graph, product.inputs[0]).sample;
  data = uniform_sample(1, Random(1));
  const double kinds[] = {-HUGE_VAL, std::nan(""), HUGE_VAL};
  Random random(2);
  for (std::int64_t i = 0; i <= short_period / (terms + 1); ++i)
    data[random.between(0, short_period - 1)] = kinds[i % 3];
}

void give_sums_near_overflow(GraphData& graph, const Node& product, std::int64_t terms) {
  constexpr double largest = 65504;
  // A sum of products of such numbers has a standard deviation of 1.5 times the largest.
  const double size = std::sqrt(4.5 * largest / std::sqrt(static_cast<double>(terms + 1)));
  const GraphValue* const left = &source_of(graph, product.inputs[0]);
  const GraphValue* const right = &source_of(graph, product.inputs[1]);
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    GraphValue& value = graph.values[id];
    if (value.kind != ValueKind::input || !is_real(value.view.type)) continue;
    const bool is_operand = &value == left || &value == right;
    value.sample = uniform_sample(is_operand ? size : largest, Random(1, id));
  }
}

}  // namespace cudnnkit::detail
