#include <algorithm>
#include <limits>

#include "core/names.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {

bool has_empty_tensor(const Op& op) {
  const auto is_empty = [](const Ref& ref) { return element_count(ref.dims) == 0; };
  return is_empty(op.output) || std::any_of(op.inputs.begin(), op.inputs.end(), is_empty);
}

MaybeRewrite skip_empty(const Task& task, Buffers& buffers) {
  const Op& head = task.head();
  if (!has_empty_tensor(head)) return std::nullopt;
  if (element_count(head.output.dims) == 0)
    return Rewrite{"skip empty", "the result has no elements", {}, Depth::relabelling};
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const ReduceMode mode = task.kind() == OperationKind::reduce ? head.what.reduce : ReduceMode::sum;
  const double neutral = mode == ReduceMode::min   ? infinity
                         : mode == ReduceMode::max ? -infinity
                                                   : 0;
  Task filled = task;
  filled.ops[0] = copy_task(new_literal(buffers, neutral), head.output).ops[0];
  filled.ops[0].keep = head.keep;
  return Rewrite{"skip empty",
                 cat("a ", name_of(mode), " of no terms is ", neutral),
                 {filled},
                 Depth::relabelling};
}

}  // namespace cudnnkit::detail
