// Pooling and resampling by the builders.
#include <algorithm>
#include <functional>

#include "core/limits.hpp"
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "ops/decomposition.hpp"
#include "ops/pool.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
constexpr std::size_t first_spatial = 2;

Value index_along(Graph& graph, const Value& x, std::size_t axis) {
  return graph.pointwise(Pointwise(Mode::index).axis(static_cast<std::int64_t>(axis)), x);
}

// A pooling's maxima are named by their places in their windows, or in the plane of x. Both count
// row by row, so either is the other's digits moved by the window's corner.
enum class Within { window, plane };

Value recounted(Graph& graph, const Value& given, Within wanted, const Dims& x, const Pool& pool) {
  const Dims plane = sublist(x, first_spatial, x.size());
  const Dims& from = wanted == Within::window ? plane : pool.window();
  const Dims& to = wanted == Within::window ? pool.window() : plane;
  const DataType exact = element_count(plane) < (1 << 22) ? f32 : f64;
  Value rest = graph.cast(given, exact);
  Value place = graph.literal(0);
  Value is_inside = graph.literal(1);
  for (std::size_t i = 0; i < plane.size(); ++i) {
    const Value weight = graph.literal(element_count(sublist(from, i + 1, from.size())));
    const Value digit = graph.pointwise(Mode::floor, graph.div(rest, weight));
    rest = graph.sub(rest, graph.mul(digit, weight));
    const Value corner =
        graph.sub(graph.mul(graph.cast(index_along(graph, given, first_spatial + i), exact),
                            graph.literal(pool.stride()[i])),
                  graph.literal(pool.padding()[i]));
    const Value moved =
        graph.pointwise(wanted == Within::window ? Mode::sub : Mode::add, digit, corner);
    const Value nearest =
        graph.pointwise(Pointwise(Mode::relu).upper_clip(static_cast<double>(to[i] - 1)), moved);
    is_inside =
        graph.pointwise(Mode::logical_and, graph.pointwise(Mode::equal, moved, nearest), is_inside);
    place = graph.add(graph.mul(place, graph.literal(to[i])), moved);
  }
  return graph.pointwise(Mode::select, place, graph.literal(-1), is_inside);
}

// Result i has the middle of its window at (slope * i + offset) / unit in x.
struct Middles {
  Middles(std::int64_t window, backend::Fraction stride, backend::Fraction padding)
      : slope(2 * static_cast<double>(stride.numerator) * static_cast<double>(padding.denominator)),
        unit(2 * static_cast<double>(stride.denominator) *
             static_cast<double>(padding.denominator)),
        offset(static_cast<double>(window - 1) * unit / 2 -
               2 * static_cast<double>(padding.numerator) *
                   static_cast<double>(stride.denominator)) {}

  Value of(Graph& graph, const Value& i, double shift = 0) const {
    const Value scaled = graph.mul(graph.cast(i, f64), graph.literal(slope));
    return graph.div(graph.add(scaled, graph.literal(offset + shift * unit)), graph.literal(unit));
  }

  double slope;
  double unit;
  double offset;
};

}  // namespace

void Decomposition::add(const backend::PoolBuilder& pool) {
  const Value first = value(pool.tensors_[0]);
  const auto geometry = [&](const Dims& x) {
    return resolve_pool("pool", {"x", x}, pool.pool_).geometry;
  };
  if (pool.indices_ && element_count(sublist(
                           (pool.kind_ == OperationKind::pool ? pool.tensors_[0] : result()).dims(),
                           first_spatial, first.dims().size())) > max_int32)
    refuse("has indices into a plane of more than 2^31 - 1 elements");
  if (pool.kind_ == OperationKind::pool) {
    define(result(), graph_.pool(first, pool.pool_));
    if (!pool.indices_) return;
    const Value places = graph_.max_pool_indices(first, pool.pool_);
    return define(*pool.indices_,
                  recounted(graph_, places, Within::window, first.dims(), geometry(first.dims())));
  }
  const Dims& x = result().dims();
  if (pool.pool_.mode() != PoolMode::max)
    return define(result(), average_pool_backward(graph_, first, x, pool.pool_));
  if (!pool.indices_)
    return define(result(), graph_.pool_backward(first, value(pool.tensors_[1]), pool.pool_));
  const Value places = recounted(graph_, stored(*pool.indices_), Within::plane, x, geometry(x));
  define(result(), max_pool_backward(graph_, first, places, x, pool.pool_));
}

void Decomposition::add(const backend::ResampleBuilder& resample) {
  const bool is_forward = resample.kind_ == OperationKind::pool;
  const bool is_nearest = resample.mode_ == backend::ResampleMode::nearest;
  const Dims& x = resample.x_.dims();
  const Dims& y = resample.y_.dims();
  const Middles middles(resample.window_, resample.stride_, resample.padding_);
  const auto rounded_up = [&](const Value& i, double shift) {
    return graph_.pointwise(Mode::ceil, middles.of(graph_, i, shift));
  };
  Value data = value(is_forward ? resample.x_ : resample.y_);

  const bool changes_each_size = std::equal(x.begin() + first_spatial, x.end(),
                                            y.begin() + first_spatial, std::not_equal_to<>());
  const bool is_resize = is_forward && middles.offset == 0 && changes_each_size;
  if (is_resize) {
    data = graph_.resize(data, sublist(y, first_spatial, y.size()),
                         Resize(is_nearest ? ResizeMode::nearest : ResizeMode::linear)
                             .coordinates(Coordinates::asymmetric)
                             .nearest(NearestMode::round_prefer_floor)
                             .scale_factors({middles.unit / middles.slope}));
  }
  for (std::size_t axis = first_spatial; !is_resize && axis < x.size(); ++axis) {
    // Takes the elements at these places of x, or for the gradient, adds to them.
    const auto moved = [&](const Value& places, const std::optional<Value>& weights) {
      const auto weighted = [&](const Value& terms) {
        if (!weights) return terms;
        Dims along = filled(x.size(), 1);
        along[axis] = -1;
        const Value factors = graph_.reshape(graph_.cast(*weights, compute_type_), along);
        return graph_.pointwise(Mode::select, graph_.mul(terms, factors), graph_.literal(0),
                                factors);
      };
      const Value within = graph_.cast(
          graph_.pointwise(Pointwise(Mode::relu).upper_clip(static_cast<double>(x[axis] - 1)),
                           places),
          DataType::int64);
      const auto at = static_cast<std::int64_t>(axis);
      if (is_forward) return weighted(graph_.gather(data, within, at));
      Dims dims = data.dims();
      dims[axis] = x[axis];
      return graph_.gather_backward(weighted(data), within, dims, at);
    };
    const Value i = positions(y[axis]);
    if (is_nearest) {
      data = moved(rounded_up(i, -0.5), std::nullopt);
      continue;
    }
    const Value middle = middles.of(graph_, i);
    const Value before = graph_.pointwise(Mode::floor, middle);
    const Value after = graph_.add(before, graph_.literal(1));
    const Value lower = moved(before, graph_.sub(after, middle));
    data = graph_.add(lower, moved(after, graph_.sub(middle, before)));
  }
  define(result(), data);

  if (!is_forward || !resample.indices_) return;
  Value place = graph_.literal(0);
  for (std::size_t axis = first_spatial; axis < x.size(); ++axis) {
    const Value i = index_along(graph_, data, axis);
    const Value nearest = rounded_up(i, -0.5);
    const Value steps =
        graph_.sub(nearest, rounded_up(i, -0.5 * static_cast<double>(resample.window_ - 1)));
    place = graph_.add(graph_.mul(place, graph_.literal(resample.window_)), graph_.relu(steps));
  }
  define(*resample.indices_, place);
}

}  // namespace cudnnkit::detail
