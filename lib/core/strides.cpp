#include "core/strides.hpp"

#include <algorithm>
#include <cudnnkit/layout.hpp>
#include <numeric>

namespace cudnnkit::detail {

Dims filled(std::size_t rank, std::int64_t value) {
  Dims out;
  while (out.size() < rank) out.push_back(value);
  return out;
}

Dims iota(std::size_t rank) {
  Dims out = filled(rank, 0);
  std::iota(out.begin(), out.end(), 0);
  return out;
}

Dims permuted(const Dims& values, const Dims& order) {
  Dims out;
  for (const std::int64_t axis : order) out.push_back(values[axis]);
  return out;
}

Dims inserted(const Dims& values, std::size_t at, std::int64_t value) {
  Dims out = values;
  out.push_back(value);
  std::rotate(out.begin() + at, out.end() - 1, out.end());
  return out;
}

Dims sublist(const Dims& values, std::size_t begin, std::size_t end) {
  Dims out;
  for (std::size_t i = begin; i < end; ++i) out.push_back(values[i]);
  return out;
}

Dims strides_in_order(const Dims& dims, const Dims& order) {
  Dims strides = dims;
  std::int64_t step = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = step;
    step *= std::max<std::int64_t>(dims[order[i]], 1);
  }
  return strides;
}

Dims memory_order(const Dims& strides) {
  Dims order = iota(strides.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](std::int64_t a, std::int64_t b) { return strides[a] > strides[b]; });
  return order;
}

std::int64_t span(const Dims& dims, const Dims& strides) {
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0) return 0;
    last += (dims[axis] - 1) * strides[axis];
  }
  return last + 1;
}

bool same_places(const Dims& dims, const Dims& strides, const Dims& other_strides) {
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1 && strides[axis] != other_strides[axis]) return false;
  }
  return true;
}

bool overlaps_itself(const Dims& dims, const Dims& strides) {
  if (span(dims, strides) == 0) return false;
  const Dims order = memory_order(strides);
  std::int64_t covered = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::int64_t axis = order[i];
    if (dims[axis] == 1) continue;
    if (strides[axis] < covered) return true;
    covered += (dims[axis] - 1) * strides[axis];
  }
  return false;
}

bool is_dense(const Dims& dims, const Dims& strides) {
  return span(dims, strides) == element_count(dims) && !overlaps_itself(dims, strides);
}

std::optional<Dims> reshaped_strides(const Dims& dims, const Dims& strides, const Dims& new_dims) {
  Dims out = packed.strides(new_dims);
  if (element_count(dims) == 0) return out;
  // From the last axis on, each new axis is cut from a run of old axes that has one even step.
  std::size_t unread = dims.size();
  std::int64_t run = 1;
  std::int64_t step = 1;
  for (std::size_t axis = new_dims.size(); axis-- > 0;) {
    while (run % new_dims[axis] != 0) {
      --unread;
      if (dims[unread] == 1) continue;
      if (run == 1) step = strides[unread];
      if (strides[unread] != run * step) return std::nullopt;
      run *= dims[unread];
    }
    out[axis] = step;
    run /= new_dims[axis];
    step *= new_dims[axis];
  }
  return out;
}

Dims broadcast_strides(const Dims& dims, const Dims& strides, const Dims& new_dims) {
  Dims out = filled(new_dims.size(), 0);
  const std::size_t added = new_dims.size() - dims.size();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == new_dims[added + axis]) out[added + axis] = strides[axis];
  }
  return out;
}

Dims index_at(std::int64_t position, const Dims& dims) {
  Dims index = dims;
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    index[axis] = position % dims[axis];
    position /= dims[axis];
  }
  return index;
}

}  // namespace cudnnkit::detail
