// Copies of whichever tensors are not aligned and dense in a layout that engines favour.

#include <algorithm>
#include <array>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

enum class Rows { dense, aligned };

// The layouts of (first input, second input, output).
struct Arrangement {
  std::array<Layout, 3> layouts;
  Rows rows;
  const char* text;
};

std::vector<Arrangement> arrangements_for(const Region& region) {
  const Node& head = region.head();
  const bool matmul = region.kind() == OperationKind::matmul;
  const Arrangement by_depth{
      {packed, transposed, packed}, Rows::dense, "row-major, with b column-major"};
  const Arrangement by_channel{
      {channels_last, channels_last, channels_last}, Rows::dense, "channels_last"};
  std::vector<Arrangement> all{
      {{packed, packed, packed}, Rows::dense, matmul ? "row-major" : "packed"},
      matmul ? by_depth : by_channel};
  if (!suits_tensor_cores(head)) return all;
  std::swap(all[0], all[1]);
  if (matmul) {
    const auto own = [](const TensorView& view) {
      return view.strides[1] < view.strides[2] ? transposed : packed;
    };
    all.insert(all.begin(), {{own(head.inputs[0]), own(head.inputs[1]), own(region.result())},
                             Rows::aligned,
                             "rows that start on 16 bytes"});
  }
  return all;
}

Dims strides_for(const TensorView& view, const Layout& layout, Rows rows) {
  Dims dims = view.dims;
  if (rows == Rows::aligned) {
    const std::size_t fastest = layout.strides({2, 2, 2})[2] == 1 ? 2 : 1;
    dims[fastest] = round_up(dims[fastest], aligned_length(view.type));
  }
  return layout.strides(dims);
}

}  // namespace

Rewrites rewrite::change_layout(const Situation& situation) {
  const Region& region = situation.region;
  if (!region.is_product() || writes_of(region).size() != 1) return {};
  // Only tensor-core engines fuse in one layout and not in another. Before Ampere, those for a
  // matmul may all be convolutions.
  const bool may_fuse = is_conv(region.kind()) ? suits_tensor_cores(region.head())
                                               : is_half(region.head().inputs[0].type) &&
                                                     before_ampere(situation.card);
  if (!is_unfused(region) && !may_fuse) return {};
  Rewrites rewrites;
  std::vector<std::string> seen;
  for (const Arrangement& arrangement : arrangements_for(region)) {
    Staging staging(region, situation.buffers);
    std::vector<std::string> moved;
    Key key;
    for (std::size_t i = 0; i < 3; ++i) {
      const TensorView view = staging.distinct(i);
      const Dims strides = strides_for(view, arrangement.layouts[i], arrangement.rows);
      key.add(strides);
      if (same_places(view.dims, view.strides, strides) && alignment_of(view) >= useful_alignment)
        continue;
      moved.push_back(situation.buffers[view.buffer].name);
      staging.stage(i, view.type, strides);
    }
    if (moved.empty() || std::count(seen.begin(), seen.end(), key.bytes()) > 0) continue;
    seen.push_back(key.bytes());
    rewrites.push_back(staging.finish(
        "change layout", cat("aligned copies of ", join(moved), ": ", arrangement.text)));
  }
  return rewrites;
}

}  // namespace cudnnkit::detail
