#include "rewrite/cuts.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

bool reads(const Region& region, BufferId buffer) {
  return std::any_of(region.nodes.begin(), region.nodes.end(), [&](const Node& node) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](const TensorView& input) { return input.buffer == buffer; });
  });
}

void redirect(Region& region, BufferId from, const TensorView& to) {
  for (Node& node : region.nodes) {
    for (TensorView& input : node.inputs) {
      if (input.buffer == from) input = to;
    }
    if (node.result().buffer == from) node.result() = to;
  }
}

// Whether the region's final output can hold a result of this type on its way, which saves
// workspace. Not if the region reads a whole tensor after its head, since the caller may have bound
// that to the output.
bool can_pass_through_output(const Region& region, DataType type) {
  const TensorView& output = region.result();
  // A later node could not tell this part of a concat from one that an earlier node writes.
  const auto writes_it = [&](const Node& node) { return node.result().buffer == output.buffer; };
  if (output.type != type || reads(region, output.buffer) ||
      std::count_if(region.nodes.begin(), region.nodes.end(), writes_it) > 1 ||
      alignment_of(output) < useful_alignment) {
    return false;
  }
  for (std::size_t i = 1; i < region.nodes.size(); ++i) {
    for (const TensorView& input : region.nodes[i].inputs) {
      if (!producer_of(region, i, input) && without_repeats(input).dims == input.dims) return false;
    }
  }
  return has_layout(output, natural_layout(region.head()));
}

}  // namespace

Rewrite cut_fusion(const Region& region, std::size_t count, AtCut at_cut, Buffers& buffers) {
  const auto cut = region.nodes.begin() + static_cast<std::ptrdiff_t>(count);
  Region first{{region.nodes.begin(), cut}};
  Region rest{{cut, region.nodes.end()}};
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    const TensorView& result = node.result();
    if (region.stores(result)) continue;
    if (i >= count || !reads(rest, result.buffer)) {
      (i < count ? first : rest).forwarded.push_back(result.buffer);
      continue;
    }
    const DataType type =
        at_cut == AtCut::keep_type ? result.type : node.may_round_to.value_or(result.type);
    const TensorView home =
        i + 1 == count && can_pass_through_output(region, type)
            ? region.result()
            : new_temporary(buffers, buffers[result.buffer].name, type, result.dims,
                            natural_layout(region.head()).strides(result.dims));
    redirect(first, result.buffer, home);
    redirect(rest, result.buffer, home);
  }
  return {"split fusion", cat(title_of(first), ", then ", title_of(rest)), {first, rest}};
}

}  // namespace cudnnkit::detail
