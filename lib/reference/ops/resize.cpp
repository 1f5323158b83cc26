#include <algorithm>
#include <cmath>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

namespace {

// Each formula divides last, so a place that is a whole number or a half is exact.
double place_in_x(const Resizing& op, std::size_t axis, double i, double in, double out) {
  const double above = op.numerators.empty() ? out : static_cast<double>(op.numerators[axis - 2]);
  const double below = op.numerators.empty() ? in : static_cast<double>(op.denominators[axis - 2]);
  switch (op.coordinates) {
    case Coordinates::asymmetric:
      return i * below / above;
    case Coordinates::align_corners:
      return out > 1 ? i * (in - 1) / (out - 1) : 0;
    case Coordinates::pytorch_half_pixel:
      if (out == 1) return 0;
      break;
    case Coordinates::half_pixel:
      break;
  }
  return (i + 0.5) * below / above - 0.5;
}

double nearest_to(NearestMode mode, double place) {
  switch (mode) {
    case NearestMode::ceil:
      return std::ceil(place);
    case NearestMode::round_prefer_floor:
      return std::ceil(place - 0.5);
    case NearestMode::round_prefer_ceil:
      return std::floor(place + 0.5);
    case NearestMode::floor:
      break;
  }
  return std::floor(place);
}

}  // namespace

Definition define(const Resizing& op, const Application& application) {
  const auto element = [&op, application](const Dims& index) {
    const Operand& x = *application.operands[0];
    Dims low = index;
    Dims taps = filled(index.size(), 1);
    std::vector<double> fractions(index.size());
    for (std::size_t axis = 2; axis < index.size(); ++axis) {
      const auto in = static_cast<double>(x.dims[axis]);
      double place = place_in_x(op, axis, static_cast<double>(index[axis]), in,
                                static_cast<double>(application.dims[axis]));
      place = std::clamp(op.mode == ResizeMode::nearest ? nearest_to(op.nearest, place) : place,
                         0.0, in - 1);
      low[axis] = static_cast<std::int64_t>(place);
      fractions[axis] = place - std::floor(place);
      taps[axis] = fractions[axis] > 0 ? 2 : 1;
    }
    if (op.mode == ResizeMode::nearest) return x.at(low);
    Sum sum;
    Dims tap = filled(index.size(), 0);
    do {
      Dims at = low;
      double weight = 1;
      for (std::size_t axis = 2; axis < index.size(); ++axis) {
        at[axis] += tap[axis];
        weight *= tap[axis] == 0 ? 1 - fractions[axis] : fractions[axis];
      }
      sum.add_product({weight}, x.at(at));
    } while (advance(tap, taps));
    return sum.result(application.tolerance);
  };
  return {element, 8};
}

}  // namespace cudnnkit::detail
