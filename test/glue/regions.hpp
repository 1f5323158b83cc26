#pragma once

#include <cudnnkit/layout.hpp>
#include <vector>

#include "core/limits.hpp"
#include "core/rules.hpp"
#include "ops/all.hpp"

// Regions written by hand, to reach glue without the planner.
namespace cudnnkit::test {

// All of a buffer that no other tensor has.
inline detail::TensorView tensor(const Dims& dims, DataType type = f32,
                                 const Layout& layout = packed) {
  static detail::BufferId next = 0;
  return {next++, detail::Role::user,  type, detail::useful_alignment, 0,
          dims,   layout.strides(dims)};
}

inline detail::Node pointwise_op(const Pointwise& mode,
                                 const std::vector<detail::TensorView>& inputs,
                                 const detail::TensorView& output) {
  return {std::make_shared<detail::Elementwise>(mode), inputs, {output}};
}

inline detail::Region reduce_region(ReduceMode mode, const detail::TensorView& x,
                                    const Dims& result) {
  return {{detail::reduce_node(mode, x, tensor(result, x.type))}};
}

inline detail::Region pool_region(OperationKind kind, const detail::TensorView& x,
                                  const Pool& pool) {
  const detail::Resolved<Pool> resolved = detail::resolve_pool("pool", {"x", x.dims}, pool);
  const auto op = std::make_shared<detail::Pooling>(kind, resolved.geometry);
  const detail::TensorView y = tensor(resolved.y, x.type);
  if (kind == OperationKind::pool) return {{detail::Node{op, {x}, {y}}}};
  return {{detail::Node{op, {y, x}, {tensor(x.dims, x.type)}}}};
}

}  // namespace cudnnkit::test
