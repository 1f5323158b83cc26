#include "core/limits.hpp"
#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/extreme.hpp"
#include "reference/sum.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

// The real elements under one window. The nest's second offset is the logical position in x, which
// tells elements apart even where they share memory.
struct Window {
  Nest nest;
  double divisor = 1;
};

Window window_at(const Pool& pool, const Operand& x, const Dims& logical_strides,
                 const Dims& y_index) {
  Window window;
  for (std::size_t axis = 0; axis < y_index.size(); ++axis) {
    std::int64_t first = y_index[axis];
    std::int64_t count = 1;
    std::int64_t step = 1;
    if (axis >= 2) {
      const std::int64_t size = pool.window()[axis - 2];
      step = pool.dilation()[axis - 2];
      const std::int64_t start = first * pool.stride()[axis - 2] - pool.padding()[axis - 2];
      first = start < 0 ? start + round_up(-start, step) : start;
      count = (std::min(start + (size - 1) * step, x.dims[axis] - 1) - first) / step + 1;
      window.divisor *= static_cast<double>(pool.mode() == PoolMode::average ? size : count);
    }
    window.nest.a_start += first * x.strides[axis];
    window.nest.b_start += first * logical_strides[axis];
    window.nest.add({count, step * x.strides[axis], step * logical_strides[axis]});
  }
  return window;
}

Dims logical_strides_of(const Operand& x) { return strides_in_order(x.dims, iota(x.dims.size())); }

// The part of a window's gradient that goes to the element at `position`.
Estimate share_of_maximum(const Operand& x, const Window& window, std::int64_t position,
                          const Estimate& gradient) {
  Maximum all;
  Maximum rivals;
  Estimate own;
  std::int64_t winner = 0;
  window.nest.for_each([&](std::int64_t offset, std::int64_t at) {
    const Estimate candidate = x.at(offset);
    if (all.add(candidate)) winner = at;
    if (at == position) {
      own = candidate;
    } else {
      rivals.add(candidate);
    }
  });
  Estimate share = winner == position ? gradient : Estimate{};
  if (rivals.empty()) return share;
  const double doubt = 2 * (own.noise + rivals.result().noise);
  if (doubt != 0 && !(std::fabs(own.value - rivals.result().value) > doubt)) {
    share.noise = gradient.noise + noise_of_jump(std::fabs(gradient.value));
  }
  return share;
}

Estimate pool_element(const Pool& pool, const Application& application, const Dims& index) {
  const Operand& x = *application.operands[0];
  const Window window = window_at(pool, x, logical_strides_of(x), index);
  if (pool.mode() == PoolMode::max) {
    Maximum maximum;
    window.nest.for_each([&](std::int64_t offset, std::int64_t) { maximum.add(x.at(offset)); });
    return maximum.result();
  }
  Sum sum;
  window.nest.for_each([&](std::int64_t offset, std::int64_t) { sum.add(x.at(offset)); });
  const Estimate total = sum.result(application.tolerance);
  return {total.value / window.divisor, total.noise / window.divisor};
}

Estimate index_element(const Pool& pool, const Application& application, const Dims& index) {
  const Operand& x = *application.operands[0];
  const Dims strides = logical_strides_of(x);
  const std::int64_t plane = element_count(sublist(x.dims, 2, x.dims.size()));
  std::vector<Estimate> candidates;
  std::vector<std::int64_t> positions;
  window_at(pool, x, strides, index).nest.for_each([&](std::int64_t offset, std::int64_t position) {
    candidates.push_back(x.at(offset));
    positions.push_back(position % plane);
  });
  return position_of_maximum(candidates, positions);
}

Estimate pool_backward_element(const Pooling& op, const Application& application,
                               const Dims& index) {
  const Pool& pool = op.geometry;
  const bool has_indices = op.yields == Pooling::Yield::indices;
  const Operand& dy = *application.operands[0];
  // An average reads nothing of x but its sizes.
  const Operand blank = operand_over({}, application.dims, filled(index.size(), 0));
  const Operand& x =
      application.operands.size() > 1 && !has_indices ? *application.operands[1] : blank;
  // The windows that reach over this element form a box in y.
  Dims first = index;
  Dims counts = filled(index.size(), 1);
  for (std::size_t axis = 2; axis < index.size(); ++axis) {
    const std::int64_t stride = pool.stride()[axis - 2];
    const std::int64_t padded = index[axis] + pool.padding()[axis - 2];
    const std::int64_t earliest =
        padded - (pool.window()[axis - 2] - 1) * pool.dilation()[axis - 2];
    first[axis] = divide_up(std::max<std::int64_t>(earliest, 0), stride);
    counts[axis] = std::min(padded / stride + 1, dy.dims[axis]) - first[axis];
    if (counts[axis] <= 0) return {};
  }
  const Dims logical_strides = logical_strides_of(x);
  Sum sum;
  Dims step = filled(index.size(), 0);
  do {
    Dims y_index = first;
    bool holds_it = true;
    for (std::size_t axis = 2; axis < index.size(); ++axis) {
      y_index[axis] += step[axis];
      const std::int64_t start = y_index[axis] * pool.stride()[axis - 2] - pool.padding()[axis - 2];
      holds_it = holds_it && (index[axis] - start) % pool.dilation()[axis - 2] == 0;
    }
    if (!holds_it) continue;
    const Estimate gradient = dy.at(offset_of(y_index, dy.strides));
    if (has_indices) {
      const std::int64_t position = offset_of(index, logical_strides) % logical_strides[1];
      if (application.operands[1]->at(y_index).value == static_cast<double>(position))
        sum.add(gradient);
      continue;
    }
    const Window window = window_at(pool, x, logical_strides, y_index);
    sum.add(pool.mode() == PoolMode::max
                ? share_of_maximum(x, window, offset_of(index, logical_strides), gradient)
                : Estimate{gradient.value / window.divisor, gradient.noise / window.divisor});
  } while (advance(step, counts));
  return sum.result(application.tolerance);
}

}  // namespace

Definition define(const Pooling& op, const Application& application) {
  const auto element = op.yields == Pooling::Yield::indices ? index_element : pool_element;
  const auto window = static_cast<double>(element_count(op.geometry.window()));
  const auto windows = static_cast<double>(element_count(application.operands[0]->dims));
  return {[&op, element, application](const Dims& index) {
            return op.is_forward() ? element(op.geometry, application, index)
                                   : pool_backward_element(op, application, index);
          },
          op.is_forward() ? window : per_result(application, windows * window * window)};
}

}  // namespace cudnnkit::detail
