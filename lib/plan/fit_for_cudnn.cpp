#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "plan/to_backend.hpp"

namespace cudnnkit::detail {
namespace {

// Each operation lengthens cuDNN's compilation, and glue does any number in one pass.
constexpr std::size_t most_fused = 16;

// For a node that is not elementwise.
Refusal unfit_tensors(const Node& node) {
  for (const TensorViews* views : {&node.inputs, &node.outputs}) {
    for (const TensorView& whole : *views) {
      const TensorView view =
          node.kind() == OperationKind::matmul ? without_repeats(whole, 1) : whole;
      if (overlaps_itself(view.dims, view.strides)) return "an operand's elements overlap";
      if (span(view.dims, view.strides) > max_int32 && element_count(view.dims) <= max_int32) {
        return "an operand's strides reach past 2^31 elements";
      }
    }
  }
  return std::nullopt;
}

Refusal unfit_link(const Region& region, std::size_t i) {
  std::size_t links = 0;
  for (const TensorView& input : region.nodes[i].inputs) {
    if (const auto producer = producer_of(region, i, input)) {
      // cuDNN's heuristics crash on some graphs that branch and join.
      links += *producer + 1 == i ? 1 : 2;
      continue;
    }
    const TensorView part = without_repeats(input);
    const Dims expected = strides_in_order(part.dims, memory_order(region.result().strides));
    if (in_memory(input.role) && !same_places(part.dims, part.strides, expected)) {
      return "the tensors of a fusion must share one dense layout";
    }
  }
  if (i > 0 && links != 1) return "its operations are not one chain";
  return std::nullopt;
}

Refusal unfit_node(const Node& node) {
  if (!node.kind()) return cat(node.op->title(node), " is left to glue");
  return node.op->unfit_for_cudnn(node);
}

}  // namespace

Refusal unfit_for_cudnn(const Region& region) {
  const Node& head = region.head();
  if (head.family() == Family::opaque) return std::nullopt;
  if (needs_engine(head.family())) return unfit_node(head);
  if (region.nodes.size() > 1 && rows_of(region))
    return "a reduction with other operations is left to glue";
  for (const Node& node : region.nodes) {
    TensorViews views = node.outputs;
    if (node.family() != Family::product)
      views.insert(views.end(), node.inputs.begin(), node.inputs.end());
    for (const TensorView& view : views) {
      if (!is_real(view.type)) return cat("conversions of ", view.type, " are left to glue");
    }
  }
  const bool elementwise = head.family() == Family::elementwise;
  if (!elementwise) {
    if (Refusal reason = unfit_tensors(head)) return reason;
    if (Refusal reason = unfit_node(head); reason || region.nodes.size() == 1) return reason;
  }
  if (head.kind() == OperationKind::wgrad) return "nothing is fused after a weight gradient";
  if (region.nodes.size() > most_fused) return cat("more than ", most_fused, " operations");
  if (writes_of(region).size() > 1) return "it stores more than one result";
  if (rounds_on_the_way(region))
    return "cuDNN may skip the rounding of a result that it does not store";
  if (!is_dense(region.result().dims, region.result().strides))
    return "the result of a fusion must have no gaps";
  for (std::size_t i = elementwise ? 0 : 1; i < region.nodes.size(); ++i) {
    if (Refusal reason = unfit_node(region.nodes[i])) return reason;
    if (Refusal reason = unfit_link(region, i)) return reason;
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
