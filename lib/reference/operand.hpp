#pragma once

#include <cmath>
#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <functional>
#include <vector>

#include "core/numbers.hpp"

namespace cudnnkit::detail {

// A value worked out in f64, and how far rounding may move it in a correct implementation: the
// tolerance times the size of the terms that it came from. Noise is 0 for a stored input, and not
// finite where nothing can be said, as at the edge of a function's domain.
struct Estimate {
  double value = 0;
  double noise = 0;
  double rest = 0;  // What `value` lacks of an integer past 2^53.

  Exact exact() const { return rest == 0 ? value : static_cast<Exact>(value) + rest; }
  Estimate negated() const { return {-value, noise, -rest}; }
};

inline Estimate exactly(Exact number) {
  const auto value = static_cast<double>(number);
  return {value, 0, std::isfinite(value) ? static_cast<double>(number - value) : 0};
}

// The numbers of a tensor of any type, with no noise.
class Elements {
 public:
  Elements() = default;
  Elements(DataType type, std::size_t count)
      : values_(count), rests_(type == DataType::int64 ? count : 0) {}
  explicit Elements(std::vector<double> values) : values_(std::move(values)) {}

  void set(std::size_t i, const Estimate& number) {
    values_[i] = number.value;
    if (!rests_.empty()) rests_[i] = number.rest;
  }
  Estimate at(std::size_t i) const { return {values_[i], 0, rests_.empty() ? 0 : rests_[i]}; }
  std::size_t size() const { return values_.size(); }
  const double* values() const { return values_.data(); }
  const double* rests() const { return rests_.empty() ? nullptr : rests_.data(); }

 private:
  std::vector<double> values_;
  std::vector<double> rests_;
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
  const double* rests = nullptr;  // As `noise`.

  std::int64_t wrap(std::int64_t offset) const {
    if (offset >= 0 && offset < period) return offset;
    const std::int64_t rest = offset % period;
    return rest < 0 ? rest + period : rest;
  }

  Estimate at(std::int64_t offset) const {
    if (compute) return compute(offset);
    const std::int64_t i = wrap(offset);
    return {values[i], noise != nullptr ? noise[i] : 0, rests != nullptr ? rests[i] : 0};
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

inline Operand operand_over(const Elements& elements, const Dims& dims, const Dims& strides) {
  const auto period = static_cast<std::int64_t>(elements.size() == 0 ? 1 : elements.size());
  return {dims, strides, elements.values(), nullptr, period, {}, elements.rests()};
}

}  // namespace cudnnkit::detail
