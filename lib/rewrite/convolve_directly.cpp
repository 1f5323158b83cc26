// A convolution in glue, where most of cuDNN's engines would take a launch for each group, or fill
// a large tile with zeros.

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "ops/conv_kernel.hpp"
#include "ops/reduce.hpp"
#include "ops/wgrad_parts.hpp"
#include "rewrite/cuts.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::int64_t few_channels = 4;

// The same region, with the weight gradient at its head made in parts and then summed.
std::vector<Region> in_parts(const Region& region, const Situation& situation) {
  std::vector<Region> regions{region};
  if (!is_unfused(region))
    regions = cut_fusion(region, 1, AtCut::keep_type, situation.buffers).regions;
  const Node wgrad = regions.front().head();
  const Node parts = wgrad_parts_node(wgrad, situation.policy.sizes(), situation.buffers);
  const TensorView total = reshaped(wgrad.result(), inserted(wgrad.result().dims, 0, 1)).value();
  regions.front() = {{reduce_node(ReduceMode::sum, parts.result(), total)}};
  regions.insert(regions.begin(), {{parts}});
  return regions;
}

// Neighbouring threads must read neighbouring elements, of the source and of the filter.
std::vector<Region> with_operands_in_order(const Situation& situation, const DirectConv& conv) {
  Staging staging(situation.region, situation.buffers);
  const TensorView& source = conv.source;
  if (source.dims[1] > few_channels && (source.strides[1] == 1) != conv.runs_along_channels()) {
    const Layout layout = conv.runs_along_channels() ? channels_last : packed;
    if (!has_layout(source, layout)) staging.stage(0, source.type, layout.strides(source.dims));
  }
  const TensorView& w = situation.region.head().inputs[1];
  const std::size_t fastest = conv.filter_axis();
  if (conv.direction != OperationKind::wgrad && conv.runs_along_channels() && w.dims[fastest] > 1 &&
      w.strides[fastest] != 1) {
    Dims order = sublist(iota(w.dims.size()), 2, w.dims.size());
    order.push_back(static_cast<std::int64_t>(1 - fastest));
    order.push_back(static_cast<std::int64_t>(fastest));
    staging.stage(1, w.type, strides_in_order(w.dims, order));
  }
  return staging.finish({}, {}).regions;
}

}  // namespace

Rewrites rewrite::convolve_directly(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const op = head.as<Convolution>();
  if (op == nullptr || op->alpha != 1 || op->beta != 0 || !is_real(head.inputs[0].type)) return {};
  const bool is_wgrad = op->direction == OperationKind::wgrad;
  const DirectConv conv{op->direction, op->geometry, head.inputs[0],
                        is_wgrad ? head.inputs[1] : region.result(), conv_tensors(head).w.dims};
  if (op->isolation != Isolation::own || !fits_direct_kernel(conv)) return {};
  std::vector<Region> regions = with_operands_in_order(situation, conv);
  if (is_wgrad) {
    const std::vector<Region> steps = in_parts(regions.back(), situation);
    regions.pop_back();
    regions.insert(regions.end(), steps.begin(), steps.end());
  }
  return {{"direct convolution",
           cat("glue runs it, with ", conv.summed(), " x ", conv.made(), " channels in a group"),
           std::move(regions)}};
}

}  // namespace cudnnkit::detail
