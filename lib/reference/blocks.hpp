// What the definitions of the norms are made of.
#pragma once

#include <map>
#include <mutex>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/pointwise.hpp"

namespace cudnnkit::detail {

// A tensor divided into equal blocks, with `counts` of them along each axis.
struct Blocks {
  Dims dims;
  Dims counts;

  double size() const {
    return static_cast<double>(element_count(dims)) /
           std::max(static_cast<double>(element_count(counts)), 1.0);
  }

  Dims block_of(Dims index) const {
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      index[axis] /= dims[axis] / counts[axis];
    return index;
  }

  // Calls `visit` with the index of each element of a block.
  template <class Visit>
  void for_each(const Dims& block, const Visit& visit) const {
    if (element_count(dims) == 0) return;
    Dims extent = dims;
    for (std::size_t axis = 0; axis < extent.size(); ++axis) extent[axis] /= counts[axis];
    Dims step = filled(dims.size(), 0);
    do {
      Dims index = step;
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        index[axis] += block[axis] * extent[axis];
      visit(index);
    } while (advance(step, extent));
  }
};

// Two numbers for each block, worked out when first wanted. Threads may share it.
class BlockCache {
 public:
  using Pair = std::pair<Estimate, Estimate>;

  BlockCache(const Dims& counts, std::function<Pair(const Dims& block)> compute)
      : strides_(packed.strides(counts)), compute_(std::move(compute)) {}

  Pair at(const Dims& block) {
    const std::int64_t number = offset_of(block, strides_);
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = known_.find(number); found != known_.end()) return found->second;
    }
    const Pair pair = compute_(block);
    const std::lock_guard lock(mutex_);
    return known_[number] = pair;
  }

 private:
  Dims strides_;
  std::function<Pair(const Dims&)> compute_;
  std::mutex mutex_;
  std::map<std::int64_t, Pair> known_;
};

}  // namespace cudnnkit::detail
