#include "plan/tidy_strides.hpp"

#include <algorithm>

#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

Dims tidy_in_order(const TensorView& view, const Dims& order) {
  Dims strides = view.strides;
  std::int64_t covered = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::int64_t axis = order[i];
    if (view.dims[axis] == 1) strides[axis] = covered;
    covered = std::max(covered, view.dims[axis] * strides[axis]);
  }
  return strides;
}

}  // namespace

Dims tidy_strides(const TensorView& view, const std::vector<Dims>& orders) {
  for (const Dims& order : orders) {
    const Dims dense = strides_in_order(view.dims, order);
    if (same_places(view.dims, view.strides, dense)) return dense;
  }
  for (const Dims& order : orders) {
    const Dims strides = tidy_in_order(view, order);
    if (strides[order[order.size() - 1]] == 1) return strides;
  }
  return tidy_in_order(view, orders.front());
}

}  // namespace cudnnkit::detail
