// The pointwise modes on int64, which wraps around.

#include <algorithm>

#include "reference/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Bits = std::uint64_t;

std::int64_t whole(Exact number) {
  std::int64_t element = 0;
  store_number(DataType::int64, number, &element);
  return element;
}

Bits power(Bits base, std::int64_t exponent) {
  if (exponent <= 0) return 1;
  return power(base * base, exponent / 2) * (exponent % 2 != 0 ? base : 1);
}

Bits whole_value(const Pointwise& op, std::int64_t a, std::int64_t b, bool condition) {
  const Bits x = a;
  const Bits y = b;
  // clang-format off
  switch (op.mode()) {
    case Mode::abs: return a < 0 ? -x : x;
    case Mode::neg: return -x;
    case Mode::relu: return a > whole(op.lower_clip()) ? std::min(a, whole(op.upper_clip())) : whole(op.lower_clip());
    case Mode::add: return x + y;
    case Mode::add_square: return x + y * y;
    case Mode::sub: return x - y;
    case Mode::mul: return x * y;
    case Mode::mod: return b == 0 || b == -1 ? 0 : a % b;
    case Mode::floor_mod: return b == 0 || b == -1 ? 0 : floored(a % b, b);
    case Mode::pow: return power(x, b);
    case Mode::min: return std::min(a, b);
    case Mode::max: return std::max(a, b);
    case Mode::select: return condition ? a : b;
    case Mode::identity: case Mode::ceil: case Mode::floor: return x;
    // A comparison depends only on the order of its operands.
    default: return pointwise_value(op, {a > b ? 1.0 : 0.0, b > a ? 1.0 : 0.0, 0}) != 0 ? 1 : 0;
  }
  // clang-format on
}

}  // namespace

std::optional<Estimate> whole_estimate(const Pointwise& op,
                                       const std::array<Estimate, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (a.noise != 0 || b.noise != 0 || c.noise != 0) return std::nullopt;
  return exactly(
      static_cast<std::int64_t>(whole_value(op, whole(a.exact()), whole(b.exact()), c.value != 0)));
}

}  // namespace cudnnkit::detail
