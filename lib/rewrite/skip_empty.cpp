#include <algorithm>

#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {

MaybeRewrite skip_empty(const Task& task, Buffers& buffers) {
  const auto is_empty = [](const Ref& ref) { return element_count(ref.dims) == 0; };
  const Op& head = task.head();
  if (is_empty(head.output))
    return Rewrite{"skip empty", "the result has no elements", {}, Depth::relabelling};
  if (std::none_of(head.inputs.begin(), head.inputs.end(), is_empty)) return std::nullopt;
  Task filled = task;
  filled.ops[0] = copy_task(new_literal(buffers, 0), head.output).ops[0];
  filled.ops[0].keep = head.keep;
  return Rewrite{"skip empty", "a sum of no terms is 0", {filled}, Depth::relabelling};
}

}  // namespace cudnnkit::detail
