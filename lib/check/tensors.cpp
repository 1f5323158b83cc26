#include "check/tensors.hpp"

#include <algorithm>

#include "check/random.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t poison_pattern_bytes = std::size_t{1} << 20;

bool is_prime(std::int64_t number) {
  for (std::int64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return false;
  }
  return true;
}

// A prime, so that no stride or wrapped 32-bit index lands on the same numbers again.
std::int64_t period_of(NodeId node) {
  auto period = static_cast<std::int64_t>(250'000 + 100 * (node % 256));
  while (!is_prime(period)) ++period;
  return period;
}

// Whether each node's value is used. Being overwritten by an update is not a use.
std::vector<bool> used_nodes(const GraphData& graph) {
  std::vector<bool> used(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const std::size_t first = std::holds_alternative<UpdateNode>(node.what) ? 1 : 0;
    for (std::size_t i = first; i < node.operands.size(); ++i) used[node.operands[i]] = true;
  }
  return used;
}

// Returns the numbers of the pattern, as stored.
std::vector<double> fill_randomly(TestTensor& tensor, std::int64_t period, DataType coarsest,
                                  Random& random) {
  const DataType type = tensor.placement.type;
  std::vector<double> values(std::min(period, span(tensor.dims, tensor.placement.strides)));
  tensor.pattern.resize(values.size() * size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i) {
    unsigned char* element = &tensor.pattern[i * size_of(type)];
    store_number(type, rounded(coarsest, 2 * random.unit() - 1), element);
    values[i] = load_number(type, element);
  }
  tensor.memory.repeat(tensor.pattern.data(), tensor.pattern.size());
  return values;
}

}  // namespace

TestTensors::TestTensors(const GraphData& graph, Side side, std::uint64_t seed, DataType values)
    : tensors_(graph.nodes.size()),
      pointers_(graph.nodes.size()),
      scalars_(graph.nodes.size()),
      values_(graph.nodes.size()),
      operands_(graph.nodes.size()) {
  const std::vector<bool> used = used_nodes(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (std::holds_alternative<ScalarNode>(node.what)) {
      scalars_[id] = rounded(f32, 0.5 + Random(seed, id).unit());
      values_[id] = {scalars_[id]};
      operands_[id] = operand_over(values_[id], {}, {});
    }
    const auto* input = std::get_if<InputNode>(&node.what);
    const auto* output = std::get_if<OutputNode>(&node.what);
    if (input == nullptr && output == nullptr) continue;
    const Placement& placement = input != nullptr ? input->placement : output->placement;
    const std::size_t bytes = span(node.dims, placement.strides) * size_of(placement.type);
    TestTensor& tensor = tensors_[id].emplace(TestTensor{
        node.name, node.dims, placement, GuardedMemory(side, bytes, placement.alignment), {}});
    if (bytes > 0) pointers_[id] = tensor.memory.data();
    if (input != nullptr && used[id]) {
      Random random(seed, id);
      values_[id] = fill_randomly(tensor, period_of(id), values, random);
    } else {
      tensor.pattern.assign(std::min(bytes, poison_pattern_bytes), poison);
    }
    if (input != nullptr) operands_[id] = operand_over(values_[id], node.dims, placement.strides);
  }
}

void TestTensors::assign(NodeId input, std::vector<unsigned char> bytes) {
  TestTensor& tensor = tensors_.at(input).value();
  const DataType type = tensor.placement.type;
  if (bytes.size() != tensor.memory.size()) {
    invalid(tensor.name, " has ", tensor.memory.size(), " bytes, not ", bytes.size(), ".");
  }
  tensor.pattern = std::move(bytes);
  tensor.memory.repeat(tensor.pattern.data(), tensor.pattern.size());
  std::vector<double>& values = values_[input];
  values.resize(tensor.pattern.size() / size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = load_number(type, &tensor.pattern[i * size_of(type)]);
  }
  operands_[input] = operand_over(values, tensor.dims, tensor.placement.strides);
}

void TestTensors::assign(NodeId scalar, double number) {
  values_.at(scalar).at(0) = scalars_[scalar] = number;
}

}  // namespace cudnnkit::detail
