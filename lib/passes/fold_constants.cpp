#include <algorithm>

#include "passes/passes.hpp"

namespace cudnnkit::detail {
namespace {

// Whether an elementwise result is larger than every operand, as the sum of a row and a column is.
// Computing that on each run costs less than reading it.
bool expands(const Node& node) {
  if (node.family() != Family::elementwise || element_count(node.result().dims) <= 1) return false;
  return std::none_of(node.inputs.begin(), node.inputs.end(), is_whole);
}

}  // namespace

void fold_constants(Ir& ir) {
  std::vector<bool> fixed(ir.buffers.size());
  std::vector<bool> cached(ir.buffers.size());
  // The parts of a concat each have a writer, and it is fixed only if they all are.
  std::vector<bool> varies(ir.buffers.size());
  std::vector<std::size_t> writers_left(ir.buffers.size());
  for (const Node& node : ir.nodes) {
    for (const TensorView& output : node.outputs) ++writers_left[output.buffer];
  }
  for (const Node& node : ir.nodes) {
    bool is_foldable = node.caching == Caching::allowed && !expands(node);
    bool has_constant = false;
    for (const TensorView& input : node.inputs) {
      is_foldable = is_foldable && (is_fixed(input.role) || fixed[input.buffer]);
      has_constant = has_constant || input.role == Role::constant || cached[input.buffer];
    }
    for (const TensorView& output : node.outputs)
      is_foldable = is_foldable && output.role == Role::temporary;
    for (const TensorView& output : node.outputs) {
      varies[output.buffer] = varies[output.buffer] || !is_foldable;
      fixed[output.buffer] = --writers_left[output.buffer] == 0 && !varies[output.buffer];
      cached[output.buffer] = !varies[output.buffer] && (has_constant || cached[output.buffer]);
    }
  }

  // Arithmetic on literals alone is cached only where a cached result needs it.
  const auto runs_once = [&](const Node& node) {
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [&](const TensorView& output) { return cached[output.buffer]; });
  };
  for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
    if (!runs_once(*node)) continue;
    for (const TensorView& input : node->inputs) cached[input.buffer] = fixed[input.buffer];
    for (const TensorView& output : node->outputs) cached[output.buffer] = true;
  }

  for_each_view(ir.nodes, [&](TensorView& view) {
    if (cached[view.buffer]) view.role = ir.buffers[view.buffer].role = Role::cached;
  });
  std::stable_partition(ir.nodes.begin(), ir.nodes.end(), runs_once);
}

}  // namespace cudnnkit::detail
