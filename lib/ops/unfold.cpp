#include "ops/unfold.hpp"

#include <numeric>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "ops/image_kernel.hpp"

namespace cudnnkit::detail {

Unfold::Unfold(std::size_t spatial_axes)
    : window(filled(spatial_axes, 1)),
      stride(window),
      padding(filled(spatial_axes, 0)),
      dilation(window) {}

const std::vector<std::string>& names_of(Unfold::Overlap) {
  static const auto& names = list_names("copied halved");
  return names;
}

GlueKernel Unfold::to_glue(const Region& region, Sizes sizes) const {
  const TensorView& x = region.head().inputs[0];
  const TensorView& y = region.result();
  const std::int64_t width = pack_width(image_axes(y), 1, 0, y);
  constexpr std::int64_t wanted_threads = 1 << 17;
  const bool is_long = sizes == Sizes::fixed && element_count(window) > 1 &&
                       element_count(y.dims) / width >= 4 * wanted_threads;
  const std::int64_t pixels = is_long ? std::gcd(y.dims[y.dims.size() - 1], std::int64_t{4}) : 1;
  WalkDigits order = image_walk(y, width);
  for (WalkDigit& digit : order) {
    if (digit.axis == image_rank - 1) digit = {digit.axis, digit.count / pixels, pixels};
  }
  KernelWriter writer("unfold.cu", sizes);
  std::vector<std::string> types{cat(width, ", ", pixels, ", ", writer.size(x.dims[1]))};
  types.insert(types.end(), image_rank - x.dims.size(), "Window<1, 1, 1, 0, 1, 1>");
  for (std::size_t i = 0; i < window.size(); ++i) {
    const bool halves = overlap == Overlap::halved && window[i] > 1;
    writer.reach(y.dims[i + 2] * stride[i] + window[i] * dilation[i] + padding[i]);
    types.push_back(cat("Window<", writer.size(x.dims[i + 2]), ", ", window[i], ", ", stride[i],
                        ", ", padding[i], ", ", dilation[i], ", ", halves ? y.dims[i + 2] : 1,
                        ">"));
  }
  types.push_back(writer.walk(image_rank, order));
  for (const TensorView* view : {&x, &y}) types.push_back(writer.strides(image_axes(*view), 0));
  const std::vector<std::string> arguments{writer.source(x), writer.target(y)};
  writer.line("unfold<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(walk_length(order), image_threads), image_threads);
}

}  // namespace cudnnkit::detail
