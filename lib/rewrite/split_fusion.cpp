#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {
namespace {

bool reads(const Task& task, BufferId buffer) {
  return std::any_of(task.ops.begin(), task.ops.end(), [&](const Op& op) {
    return std::any_of(op.inputs.begin(), op.inputs.end(),
                       [&](const Ref& input) { return input.buffer == buffer; });
  });
}

void redirect(Task& task, BufferId from, const Ref& to) {
  for (Op& op : task.ops) {
    for (Ref& input : op.inputs) {
      if (input.buffer == from) input = to;
    }
    if (op.output.buffer == from) op.output = to;
  }
}

// Whether the task's final output can hold `result` on its way, which saves workspace. Not if the
// task reads a whole tensor after its head, since the caller may have bound that to the output.
bool can_pass_through_output(const Task& task, const Ref& result) {
  const Op& last = task.ops.back();
  const Ref& output = last.output;
  if (last.keep != Keep::stored || output.type != result.type || reads(task, output.buffer) ||
      alignment_of(output) < useful_alignment) {
    return false;
  }
  const bool plain = task.kind() == OperationKind::matmul
                         ? has_layout(output, packed)
                         : has_layout(output, conv_layout_of(task.head().inputs[0]));
  for (std::size_t i = 1; i < task.ops.size(); ++i) {
    for (const Ref& input : task.ops[i].inputs) {
      if (!producer_of(task, i, input) && without_repeats(input).dims == input.dims) return false;
    }
  }
  return plain;
}

}  // namespace

Rewrite split_fusion(const Task& task, std::size_t count, Buffers& buffers) {
  const auto cut = task.ops.begin() + static_cast<std::ptrdiff_t>(count);
  Task first{{task.ops.begin(), cut}};
  Task rest{{cut, task.ops.end()}};
  const Layout layout = is_conv(task.kind()) ? conv_layout_of(task.head().inputs[0]) : packed;
  for (std::size_t i = 0; i < count; ++i) {
    const Ref result = first.ops[i].output;
    if (first.ops[i].keep == Keep::stored || !reads(rest, result.buffer)) continue;
    // It keeps the type that it had while fused, so splitting rounds nothing.
    const Ref home = i + 1 == count && can_pass_through_output(task, result)
                         ? task.ops.back().output
                         : new_temporary(buffers, buffers[result.buffer].name, result.type,
                                         result.dims, layout.strides(result.dims));
    redirect(first, result.buffer, home);
    redirect(rest, result.buffer, home);
    first.ops[i].keep = Keep::stored;
  }
  return {"split fusion", cat(title_of(first), ", then ", title_of(rest)), {first, rest}};
}

}  // namespace cudnnkit::detail
