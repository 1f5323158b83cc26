#pragma once

#include <cudnnkit/conv.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <string>

#include "core/key.hpp"

namespace cudnnkit::detail {

// What an operation computes, apart from where its tensors are. Only the member that belongs to
// `kind` means anything, and geometries hold one value per spatial dimension. Operands are:
//   matmul (a, b), conv (x, w), dgrad (dy, w), wgrad (x, dy), pointwise (as its mode says),
//   reduce (x), over the axes where the result has size 1, pool (x), pool_backward (dy, x).
struct Computation {
  OperationKind kind = OperationKind::pointwise;
  Conv conv{};
  Pointwise pointwise{PointwiseMode::identity};
  ReduceMode reduce = ReduceMode::sum;
  Pool pool{PoolMode::max, 1};
};

inline Computation pointwise_of(const Pointwise& op) { return {OperationKind::pointwise, {}, op}; }

inline Computation reduce_of(ReduceMode mode) {
  Computation what{OperationKind::reduce};
  what.reduce = mode;
  return what;
}

// "conv", "relu", "sum", "max pool".
std::string title_of(const Computation& what);
void add_to_key(Key& key, const Computation& what);

}  // namespace cudnnkit::detail
