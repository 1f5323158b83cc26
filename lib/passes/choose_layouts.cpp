#include "passes/choose_layouts.hpp"

#include <algorithm>
#include <numeric>

#include "core/conv_roles.hpp"

namespace cudnnkit::detail {
namespace {

// Disjoint sets of buffers.
class Groups {
 public:
  explicit Groups(std::size_t buffers) : parents_(buffers) {
    std::iota(parents_.begin(), parents_.end(), BufferId{0});
  }

  BufferId of(BufferId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void join(BufferId a, BufferId b) { parents_[of(a)] = of(b); }

 private:
  std::vector<BufferId> parents_;
};

bool passes_layout_on(const Node& node, const TensorView& input) {
  const Dims& dims = node.outputs[0].dims;
  if (node.family() == Family::elementwise || node.family() == Family::normalization)
    return input.dims == dims;
  return node.op->keeps_layout();
}

// All its tensors but a convolution's filter.
std::vector<BufferId> images_of(const Node& node) {
  TensorViews views = node.inputs;
  views.push_back(node.outputs[0]);
  std::vector<BufferId> images;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (!is_conv(node.kind()) || i != conv_roles(node.kind().value()).w)
      images.push_back(views[i].buffer);
  }
  return images;
}

}  // namespace

std::vector<std::optional<Layout>> choose_layouts(const Ir& ir, ComputeCapability card) {
  Groups groups(ir.buffers.size());
  for (const Node& node : ir.nodes) {
    for (const TensorView& input : node.inputs) {
      if (passes_layout_on(node, input)) groups.join(input.buffer, node.outputs[0].buffer);
    }
  }

  // For each group, the nodes with a preference that touch it.
  std::vector<std::vector<const Node*>> voters(ir.buffers.size());
  for (const Node& node : ir.nodes) {
    if (!node.op->preferred_layout(node, card)) continue;
    for (const BufferId image : images_of(node)) {
      std::vector<const Node*>& list = voters[groups.of(image)];
      if (list.empty() || list.back() != &node) list.push_back(&node);
    }
  }

  std::vector<std::optional<Layout>> of_group(ir.buffers.size());
  std::vector<std::optional<Layout>> chosen(ir.buffers.size());
  const auto is_shared = [&](BufferId image) { return voters[groups.of(image)].size() > 1; };
  for (const Node& node : ir.nodes) {
    const std::optional<Layout> preferred = node.op->preferred_layout(node, card);
    const std::vector<BufferId> images = images_of(node);
    if (!preferred || std::none_of(images.begin(), images.end(), is_shared)) continue;
    chosen[node.outputs[0].buffer] = preferred;
    for (const BufferId image : images) {
      if (!of_group[groups.of(image)]) of_group[groups.of(image)] = preferred;
    }
  }
  for (const Node& node : ir.nodes) {
    const BufferId result = node.outputs[0].buffer;
    if (node.family() != Family::product) chosen[result] = of_group[groups.of(result)];
  }
  return chosen;
}

}  // namespace cudnnkit::detail
