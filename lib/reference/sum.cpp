#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

// Steps through a repeating array with no division.
class Cursor {
 public:
  Cursor(const Operand& operand, std::int64_t start, std::int64_t wrapped_step)
      : at_(operand.wrap(start)), step_(wrapped_step), period_(operand.period) {}

  std::int64_t next() {
    const std::int64_t current = at_;
    at_ += step_;
    if (at_ >= period_) at_ -= period_;
    return current;
  }

 private:
  std::int64_t at_;
  std::int64_t step_;
  std::int64_t period_;
};

Sum dot(const Operand& a, Cursor in_a, const Operand& b, Cursor in_b, std::int64_t count, Sum sum) {
  if (a.noise == nullptr && b.noise == nullptr) {
    for (; count > 0; --count) {
      const double term = a.values[in_a.next()] * b.values[in_b.next()];
      sum.total += term;
      sum.squares += term * term;
    }
    return sum;
  }
  for (; count > 0; --count) {
    const std::int64_t i = in_a.next();
    const std::int64_t j = in_b.next();
    sum.add_product({a.values[i], a.noise != nullptr ? a.noise[i] : 0},
                    {b.values[j], b.noise != nullptr ? b.noise[j] : 0});
  }
  return sum;
}

// Removes the longest loop from the nest and returns it.
Nest::Loop take_longest(Nest& nest) {
  if (nest.depth == 0) return {1, 0, 0};
  std::size_t longest = 0;
  for (std::size_t i = 1; i < nest.depth; ++i) {
    if (nest.loops[i].count >= nest.loops[longest].count) longest = i;
  }
  const Nest::Loop taken = nest.loops[longest];
  nest.loops[longest] = nest.loops[--nest.depth];
  return taken;
}

}  // namespace

Sum sum_of_products(const Operand& a, const Operand& b, Nest nest) {
  Sum sum;
  if (a.compute || b.compute) {
    nest.for_each([&](std::int64_t i, std::int64_t j) { sum.add_product(a.at(i), b.at(j)); });
    return sum;
  }
  const Nest::Loop inner = take_longest(nest);
  const std::int64_t a_step = a.wrap(inner.a_step);
  const std::int64_t b_step = b.wrap(inner.b_step);
  nest.for_each([&](std::int64_t i, std::int64_t j) {
    sum = dot(a, Cursor(a, i, a_step), b, Cursor(b, j, b_step), inner.count, sum);
  });
  return sum;
}

}  // namespace cudnnkit::detail
