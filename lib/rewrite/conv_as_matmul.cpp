// A 1x1 convolution or its gradient as the matmul that it is, for cuBLASLt or glue to run.

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "ops/matmul.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

bool is_pointwise(const Convolution& op, const Dims& filter) {
  const Dims ones = filled(filter.size() - 2, 1);
  const Dims zeros = filled(filter.size() - 2, 0);
  const Conv& conv = op.geometry;
  return sublist(filter, 2, filter.size()) == ones && conv.stride() == ones &&
         conv.padding() == zeros && conv.post_padding() == zeros && conv.groups() == 1 &&
         op.alpha == 1 && op.beta == 0;
}

// An image as `batches` matrices with a row for each pixel.
std::optional<TensorView> pixel_rows(const TensorView& image, std::int64_t batches) {
  Dims order = inserted(sublist(iota(image.dims.size()), 2, image.dims.size()), 0, 0);
  order.push_back(1);
  const std::int64_t channels = image.dims[1];
  return reshaped(permuted(image, order),
                  {batches, element_count(image.dims) / channels / batches, channels});
}

std::optional<Region> as_matmul(Region region, std::int64_t batches) {
  const OperationKind kind = region.kind().value();
  const Node given = region.head();
  const TensorView& filter = conv_tensors(given).w;
  const TensorView w = reshaped(filter, {1, filter.dims[0], filter.dims[1]}).value();
  bool fits = true;
  int uses_of_filter = 0;
  for_each_view(region.nodes, [&](TensorView& view) {
    if (same_view(view, filter)) {
      ++uses_of_filter;
      return;
    }
    if (!region.stores(view)) view.strides = channels_last.strides(view.dims);
    const std::optional<TensorView> matrix = pixel_rows(view, batches);
    fits = fits && matrix;
    view = matrix.value_or(view);
  });
  // Where the filter is also an image or an operand of the epilogue, it would need both shapes.
  if (!fits || uses_of_filter > 1) return std::nullopt;

  Node& head = region.nodes.front();
  head.op = std::make_shared<Matmul>();
  if (kind == OperationKind::wgrad) {
    head.inputs = {permuted(head.inputs[1], {0, 2, 1}), head.inputs[0]};
    head.result() = w;
  } else {
    const TensorView right = kind == OperationKind::conv ? permuted(w, {0, 2, 1}) : w;
    head.inputs[1] = broadcast(right, {batches, right.dims[1], right.dims[2]});
  }
  return region;
}

}  // namespace

Rewrites rewrite::conv_as_matmul(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const op = head.as<Convolution>();
  const bool is_wgrad = region.kind() == OperationKind::wgrad;
  if (op == nullptr || !is_pointwise(*op, conv_tensors(head).w.dims) ||
      (is_wgrad && !is_unfused(region)))
    return {};

  std::optional<Region> matmul = as_matmul(region, 1);
  if (!matmul && !is_wgrad) matmul = as_matmul(region, head.inputs[0].dims[0]);
  if (!matmul) return {};
  return {{"convolution as matmul", "its filter has one tap", {*matmul}}};
}

}  // namespace cudnnkit::detail
