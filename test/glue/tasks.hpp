#pragma once

#include <cudnnkit/layout.hpp>
#include <vector>

#include "core/limits.hpp"
#include "core/rules.hpp"
#include "graph/task.hpp"

// Tasks written by hand, to reach glue without the planner.
namespace cudnnkit::test {

// All of a buffer that no other tensor has.
inline detail::Ref tensor(const Dims& dims, DataType type = f32, const Layout& layout = packed) {
  static detail::BufferId next = 0;
  return {next++, detail::Role::user,  type, detail::useful_alignment, 0,
          dims,   layout.strides(dims)};
}

inline detail::Op pointwise_op(const Pointwise& mode, const std::vector<detail::Ref>& inputs,
                               const detail::Ref& output) {
  return {detail::pointwise_of(mode), inputs, output};
}

inline detail::Task copy_task(const detail::Ref& from, const detail::Ref& to) {
  return {{pointwise_op(PointwiseMode::identity, {from}, to)}};
}

inline detail::Task reduce_task(ReduceMode mode, const detail::Ref& x, const Dims& result) {
  return {{detail::Op{detail::reduce_of(mode), {x}, tensor(result, x.type)}}};
}

inline detail::Task pool_task(OperationKind kind, const detail::Ref& x, const Pool& pool) {
  const detail::Resolved<Pool> resolved = detail::resolve_pool("pool", {"x", x.dims}, pool);
  detail::Computation what{kind};
  what.pool = resolved.geometry;
  const detail::Ref y = tensor(resolved.y, x.type);
  if (kind == OperationKind::pool) return {{detail::Op{what, {x}, y}}};
  return {{detail::Op{what, {y, x}, tensor(x.dims, x.type)}}};
}

}  // namespace cudnnkit::test
