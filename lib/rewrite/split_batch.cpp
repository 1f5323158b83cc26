// Two halves, for a product with a tensor of 2^31 elements or more.

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// An axis, and which of (first input, second input, output) have it.
struct Cut {
  std::size_t axis;
  std::vector<std::size_t> tensors;
};

TensorView& tensor(Node& node, std::size_t i) { return i < 2 ? node.inputs[i] : node.result(); }

std::vector<Cut> cuts_of(OperationKind kind) {
  if (kind == OperationKind::matmul) return {{0, {0, 1, 2}}, {1, {0, 2}}, {2, {1, 2}}};
  return {{0, {conv_roles(kind).x, conv_roles(kind).y}}};
}

bool helps(const Cut& cut, Node node) {
  for (const std::size_t i : cut.tensors) {
    const Dims& dims = tensor(node, i).dims;
    if (dims[cut.axis] > 1 && element_count(dims) > max_int32) return true;
  }
  return false;
}

}  // namespace

Rewrites rewrite::split_batch(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_unfused(region)) return {};
  for (const Cut& cut : cuts_of(region.kind().value())) {
    if (!helps(cut, region.head())) continue;
    Rewrite rewrite{"split batch", "most engines index fewer than 2^31 elements", {region, region}};
    Node& first = rewrite.regions[0].nodes[0];
    Node& second = rewrite.regions[1].nodes[0];
    for (const std::size_t i : cut.tensors) {
      const TensorView whole = tensor(first, i);
      const std::int64_t size = whole.dims[cut.axis];
      // A multiple of 8 keeps the second half as well aligned as the first.
      const std::int64_t half = size >= 16 ? size / 16 * 8 : size / 2;
      tensor(first, i) = sliced(whole, cut.axis, 0, half);
      tensor(second, i) = sliced(whole, cut.axis, half, size - half);
    }
    if (region.kind() != OperationKind::wgrad) return {rewrite};

    const TensorView total = first.result();
    for (Node* part : {&first, &second}) {
      part->may_round_to.reset();
      part->result() =
          new_temporary(situation.buffers, situation.buffers[total.buffer].name + " part",
                        compute_type(total.type), total.dims,
                        conv_layout_of(first.inputs[0]).strides(total.dims));
    }
    Region sum{{pointwise_node(PointwiseMode::add, {first.result(), second.result()}, total)}};
    rewrite.regions.push_back(std::move(sum));
    return {rewrite};
  }
  return {};
}

}  // namespace cudnnkit::detail
