#include "check/tensors.hpp"

#include <algorithm>
#include <functional>

#include "check/random.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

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
std::int64_t period_of(BufferId node, std::int64_t least) {
  std::int64_t period = least + static_cast<std::int64_t>(100 * (node % 256));
  while (!is_prime(period)) ++period;
  return period;
}

// Whether each value is used. Being overwritten by an update is not a use.
std::vector<bool> used_values(const GraphData& graph) {
  std::vector<bool> used(graph.values.size());
  for (const Node& node : graph.ir.nodes) {
    const std::size_t first = node.family() == Family::store ? node.inputs.size() - 1 : 0;
    for (std::size_t i = first; i < node.inputs.size(); ++i) used[node.inputs[i].buffer] = true;
  }
  return used;
}

// Returns the numbers of the pattern.
Elements fill(TestTensor& tensor, std::vector<unsigned char> pattern) {
  const DataType type = tensor.view.type;
  tensor.pattern = std::move(pattern);
  tensor.memory.repeat(tensor.pattern.data(), tensor.pattern.size());
  Elements values(type, tensor.pattern.size() / size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i)
    values.set(i, exactly(load_exactly(type, &tensor.pattern[i * size_of(type)])));
  return values;
}

std::vector<unsigned char> pattern_of(const TensorView& view, std::int64_t period,
                                      const std::function<Exact(std::size_t)>& number) {
  const std::size_t bytes = size_of(view.type);
  std::vector<unsigned char> pattern(std::min(period, span(view.dims, view.strides)) * bytes);
  for (std::size_t i = 0; i * bytes < pattern.size(); ++i)
    store_number(view.type, number(i), &pattern[i * bytes]);
  return pattern;
}

double random_scalar(const GraphData& graph, BufferId id, Random random) {
  double number = rounded(f32, 0.5 + random.unit());
  for (const ScalarRule& rule : graph.scalar_rules) {
    if (rule.scalar == id && !rule.admits(number))
      number =
          static_cast<double>(std::clamp<Exact>(std::floor(4 * number), rule.lowest, rule.highest));
  }
  return number;
}

}  // namespace

TestTensors::TestTensors(const GraphData& graph, const Site& site, std::uint64_t seed,
                         Filling filling, std::int64_t period)
    : tensors_(graph.values.size()),
      pointers_(graph.values.size()),
      scalars_(graph.values.size()),
      values_(graph.values.size()),
      operands_(graph.values.size()) {
  const std::vector<bool> used = used_values(graph);
  // Attention multiplies a NaN by the weight 0 of each query that does not see it, and the
  // reference does not.
  const auto is_attention = [](const Node& node) { return node.family() == Family::attention; };
  if (filling.values == Values::non_finite &&
      std::any_of(graph.ir.nodes.begin(), graph.ir.nodes.end(), is_attention))
    filling.values = Values::usual;
  InputOrder order = InputOrder::first;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    const GraphValue& value = graph.values[id];
    if (value.kind == ValueKind::scalar) {
      assign(id, random_scalar(graph, id, Random(seed, id)));
    }
    if (!value.has_pointer()) continue;
    const bool is_input = value.kind == ValueKind::input;
    const std::size_t bytes = graph.ir.buffers[id].bytes;
    TestTensor& tensor =
        tensors_[id].emplace(TestTensor{graph.name_of(id),
                                        value.view,
                                        GuardedMemory(site, bytes, value.view.buffer_alignment),
                                        {}});
    if (bytes > 0) pointers_[id] = tensor.memory.data();
    if (is_input && used[id]) {
      Random random(seed, id);
      const std::vector<double>& sample = value.sample;
      values_[id] = fill(
          tensor,
          pattern_of(
              value.view,
              sample.empty() ? period_of(id, period) : static_cast<std::int64_t>(sample.size()),
              [&](std::size_t i) {
                if (!sample.empty()) return static_cast<Exact>(sample[i]);
                const Exact number = random_element(value.view.type, filling.values, order, random);
                return is_integer(value.view.type) ? number
                                                   : rounded_exactly(filling.rounded_to, number);
              }));
      if (is_real(value.view.type) && sample.empty()) order = InputOrder::later;
    } else {
      tensor.pattern.assign(std::min(bytes, poison_pattern_bytes), poison);
    }
    if (is_input) operands_[id] = operand_over(values_[id], value.view.dims, value.view.strides);
  }
}

void TestTensors::assign(BufferId input, std::vector<unsigned char> bytes) {
  TestTensor& tensor = tensors_.at(input).value();
  if (bytes.size() != tensor.memory.size()) {
    invalid(tensor.name, " has ", tensor.memory.size(), " bytes, not ", bytes.size(), ".");
  }
  values_[input] = fill(tensor, std::move(bytes));
  operands_[input] = operand_over(values_[input], tensor.view.dims, tensor.view.strides);
}

void TestTensors::assign(BufferId scalar, double number) {
  values_.at(scalar) = Elements(std::vector{scalars_[scalar] = number});
  operands_[scalar] = operand_over(values_[scalar], {}, {});
}

}  // namespace cudnnkit::detail
