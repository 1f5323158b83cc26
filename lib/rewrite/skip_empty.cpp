#include <algorithm>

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
  Task filled = task;
  filled.ops[0] = copy_task(new_literal(buffers, 0), head.output).ops[0];
  filled.ops[0].keep = head.keep;
  return Rewrite{"skip empty", "a sum of no terms is 0", {filled}, Depth::relabelling};
}

}  // namespace cudnnkit::detail
