#pragma once

#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <functional>
#include <vector>

namespace cudnnkit::detail {

// A value worked out in f64, and how far rounding may move it in a correct implementation: the
// tolerance times the size of the terms that it came from. Noise is 0 for a stored input, and not
// finite where nothing can be said, as at the edge of a function's domain.
struct Estimate {
  double value = 0;
  double noise = 0;
};

// A tensor that the reference reads. It borrows its arrays.
struct Operand {
  Dims dims;
  Dims strides;
  // Both repeat after `period` elements. `noise` may be null.
  const double* values = nullptr;
  const double* noise = nullptr;
  std::int64_t period = 1;
  // If set, gives the elements in place of the arrays.
  std::function<Estimate(std::int64_t offset)> compute;

  std::int64_t wrap(std::int64_t offset) const {
    if (offset >= 0 && offset < period) return offset;
    const std::int64_t rest = offset % period;
    return rest < 0 ? rest + period : rest;
  }

  Estimate at(std::int64_t offset) const {
    if (compute) return compute(offset);
    const std::int64_t i = wrap(offset);
    return {values[i], noise != nullptr ? noise[i] : 0};
  }

  // The offset of an index into a tensor that this one is broadcast to, as in NumPy.
  std::int64_t broadcast_offset(const Dims& index) const {
    const std::size_t added = index.size() - dims.size();
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] != 1) offset += index[added + axis] * strides[axis];
    }
    return offset;
  }

  Estimate at(const Dims& index) const { return at(broadcast_offset(index)); }
};

using Operands = std::vector<const Operand*>;

inline Operand operand_over(const std::vector<double>& values, const Dims& dims,
                            const Dims& strides) {
  const auto period = static_cast<std::int64_t>(values.empty() ? 1 : values.size());
  return {dims, strides, values.data(), nullptr, period, {}};
}

}  // namespace cudnnkit::detail
