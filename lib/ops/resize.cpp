#include "ops/resize.hpp"

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/image_kernel.hpp"

namespace cudnnkit {

namespace detail {

namespace {

// So that the products below cannot overflow.
constexpr std::int64_t max_resized = 1 << 28;

// Result i lies at (slope * i + offset) / unit in x.
struct Line {
  std::int64_t slope;
  std::int64_t offset;
  std::int64_t unit;
};

Line line_of(Coordinates coordinates, std::int64_t in, std::int64_t out) {
  if (coordinates == Coordinates::asymmetric) return {in, 0, out};
  if (out == 1 && coordinates != Coordinates::half_pixel) return {0, 0, 1};
  return coordinates == Coordinates::align_corners ? Line{in - 1, 0, out - 1}
                                                   : Line{2 * in, in - out, 2 * out};
}

// The line whose floor is the nearest element.
Line rounded_line(NearestMode mode, const Line& line) {
  if (mode == NearestMode::floor) return line;
  if (mode == NearestMode::ceil) return {line.slope, line.offset + line.unit - 1, line.unit};
  return {2 * line.slope,
          2 * line.offset + line.unit - (mode == NearestMode::round_prefer_floor ? 1 : 0),
          2 * line.unit};
}

}  // namespace

void Resizing::lower(Lowering& lowering) const {
  Node node = lowering.node();
  node.inputs[0] = lowering.materialized(node.inputs[0], compute_type(node.result().type));
  node.result() = lowering.place(0, conv_layout_of(node.inputs[0]).strides(node.result().dims));
  lowering.emit(std::move(node));
}

GlueKernel Resizing::to_glue(const Region& region, Sizes sizes) const {
  const TensorView& x = region.head().inputs[0];
  const TensorView& y = region.result();
  const std::int64_t width = channels_per_thread(x, y, sizes);
  KernelWriter writer("resize.cu", sizes);
  std::vector<std::string> types{
      cat(arithmetic_of(region.head())), cat(width), writer.walk(image_rank, image_walk(y, width)),
      writer.strides(image_axes(x), 0), writer.strides(image_axes(y), 0)};
  types.insert(types.end(), image_rank - x.dims.size(), "Sampler<1, 1, 0, 1, 1>");
  for (std::size_t axis = 2; axis < x.dims.size(); ++axis) {
    const bool blends = mode == ResizeMode::linear && x.dims[axis] != y.dims[axis];
    Line line = line_of(coordinates, x.dims[axis], y.dims[axis]);
    if (mode == ResizeMode::nearest) line = rounded_line(nearest, line);
    writer.reach(line.slope * y.dims[axis] + line.offset + line.unit);
    std::vector<std::string> numbers{blends ? "2" : "1"};
    for (const std::int64_t number : {x.dims[axis], line.slope, line.offset + line.unit, line.unit})
      numbers.push_back(cat(writer.size(number)));
    types.push_back(cat("Sampler<", join(numbers), ">"));
  }
  const std::vector<std::string> arguments{writer.source(x), writer.target(y)};
  writer.line("resize<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(element_count(y.dims) / width, image_threads), image_threads);
}

}  // namespace detail

Value Graph::resize(const Value& x, const Dims& sizes, const Resize& resize) {
  detail::NodeDraft draft(*this, "resize", {x}, detail::Takes::convertible);
  const std::size_t rank = x.dims().size();
  if (rank < 3 || rank > detail::image_rank || sizes.size() != rank - 2) {
    detail::invalid("resize: ", draft.named(0), " must be N, C and 1 to 3 spatial sizes, and ",
                    sizes, " must have one size for each of the spatial ones.");
  }
  Dims dims = x.dims();
  for (std::size_t axis = 2; axis < rank; ++axis) {
    if (std::min(dims[axis], sizes[axis - 2]) < 1 ||
        std::max(dims[axis], sizes[axis - 2]) > detail::max_resized) {
      detail::invalid("resize: each spatial size of ", draft.named(0), " and of ", sizes,
                      " must be from 1 to 2^28.");
    }
    dims[axis] = sizes[axis - 2];
  }
  detail::check_size("resize", {"the result", dims});
  detail::Resizing op;
  detail::check_enumerator(op.mode = resize.mode());
  detail::check_enumerator(op.coordinates = resize.coordinates());
  detail::check_enumerator(op.nearest = resize.nearest());
  return draft.commit(op, {dims, detail::feature_channels});
}

}  // namespace cudnnkit
