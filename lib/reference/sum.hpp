#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/operand.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

// Adds terms whose errors are taken to be independent.
struct Sum {
  double total = 0;
  double squares = 0;
  double noise_squares = 0;

  void add(const Estimate& term) {
    total += term.value;
    squares += term.value * term.value;
    noise_squares += term.noise * term.noise;
  }

  void add_product(const Estimate& a, const Estimate& b) {
    add({a.value * b.value,
         a.noise * (std::fabs(b.value) + b.noise) + b.noise * std::fabs(a.value)});
  }

  // Terms that cancel leave an error of their own size, not of the total's.
  Estimate result(double tolerance) const {
    const double size = std::max(squares, total * total);
    // The terms or a partial sum may overflow f32.
    if (tolerance >= error_limit(f32) && size > 1e75 && std::isfinite(size))
      return {total, HUGE_VAL};
    return {total, std::sqrt(noise_squares + tolerance * tolerance * size)};
  }
};

// Nested loops that step through two operands at once, outermost first.
struct Nest {
  struct Loop {
    std::int64_t count;
    std::int64_t a_step;
    std::int64_t b_step;
  };

  std::int64_t a_start = 0;
  std::int64_t b_start = 0;
  std::array<Loop, Dims::max_rank> loops;
  std::size_t depth = 0;

  void add(const Loop& loop) {
    if (loop.count != 1) loops[depth++] = loop;
  }

  // Calls `visit(a_offset, b_offset)` in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    walk(0, a_start, b_start, visit);
  }

 private:
  template <class Visit>
  void walk(std::size_t level, std::int64_t a, std::int64_t b, const Visit& visit) const {
    if (level == depth) return visit(a, b);
    const Loop& loop = loops[level];
    for (std::int64_t i = 0; i < loop.count; ++i, a += loop.a_step, b += loop.b_step) {
      walk(level + 1, a, b, visit);
    }
  }
};

// The sum of a * b over the nest.
Sum sum_of_products(const Operand& a, const Operand& b, Nest nest);

}  // namespace cudnnkit::detail
