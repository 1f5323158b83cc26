#include "ops/resize.hpp"

#include <algorithm>
#include <cmath>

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

struct Fraction {
  std::int64_t numerator;
  std::int64_t denominator;
};

// The simplest fraction that gives the number, by continued fractions. So 1.1 is 11 / 10.
Fraction fraction_of(double number) {
  Fraction earlier{0, 1};
  Fraction best{1, 0};
  long double rest = number;
  while (rest <= max_resized) {
    const auto whole = static_cast<std::int64_t>(rest);
    const Fraction next{whole * best.numerator + earlier.numerator,
                        whole * best.denominator + earlier.denominator};
    if (std::max(next.numerator, next.denominator) > max_resized) break;
    earlier = std::exchange(best, next);
    if (static_cast<double>(best.numerator) / static_cast<double>(best.denominator) == number)
      break;
    rest = 1 / (rest - std::floor(rest));
  }
  return best;
}

Line line_of(Coordinates coordinates, std::int64_t in, std::int64_t out, const Fraction& scale) {
  const auto [above, below] = scale;
  if (coordinates == Coordinates::asymmetric) return {below, 0, above};
  if (out == 1 && coordinates != Coordinates::half_pixel) return {0, 0, 1};
  return coordinates == Coordinates::align_corners ? Line{in - 1, 0, out - 1}
                                                   : Line{2 * below, below - above, 2 * above};
}

// One for each spatial axis of x, or none.
std::vector<double> factors_of(const Named& x, const Resize& resize) {
  std::vector<double> factors = resize.scale_factors();
  const std::size_t spatial = std::max<std::size_t>(x.dims.size(), 3) - 2;
  if (factors.size() == 1) factors.resize(spatial, factors[0]);
  const auto is_usable = [](double factor) {
    return factor >= 1.0 / max_resized && factor <= max_resized;
  };
  if ((!factors.empty() && factors.size() != spatial) ||
      !std::all_of(factors.begin(), factors.end(), is_usable)) {
    invalid("resize: give one scale factor, or one for each spatial axis of ", x,
            ", each from 2^-28 to 2^28.");
  }
  return factors;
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
    const Fraction scale = numerators.empty()
                               ? Fraction{y.dims[axis], x.dims[axis]}
                               : Fraction{numerators[axis - 2], denominators[axis - 2]};
    Line line = line_of(coordinates, x.dims[axis], y.dims[axis], scale);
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
  const std::vector<double> factors = detail::factors_of(draft.named(0), resize);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const detail::Fraction scale =
        detail::fraction_of(sizes[i] == x.dims()[2 + i] ? 1 : factors[i]);
    op.numerators.push_back(scale.numerator);
    op.denominators.push_back(scale.denominator);
  }
  return draft.commit(op, detail::ResultSpec{dims});
}

Value Graph::resize(const Value& x, const Resize& resize) {
  const detail::NodeDraft draft(*this, "resize", {x}, detail::Takes::convertible);
  const std::vector<double> factors = detail::factors_of(draft.named(0), resize);
  if (factors.empty())
    detail::invalid("resize: give the new sizes of ", draft.named(0),
                    ", or set Resize::scale_factors.");
  Dims sizes;
  for (std::size_t axis = 2; axis < x.dims().size(); ++axis)
    sizes.push_back(static_cast<std::int64_t>(
        std::min(static_cast<double>(x.dims()[axis]) * factors[axis - 2], 0x1p62)));
  return this->resize(x, sizes, resize);
}

}  // namespace cudnnkit
