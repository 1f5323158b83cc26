#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// An axis, and which of (first input, second input, output) have it.
struct Cut {
  std::size_t axis;
  std::vector<std::size_t> tensors;
};

Ref& tensor(Op& op, std::size_t i) { return i < 2 ? op.inputs[i] : op.output; }

std::vector<Cut> cuts_of(OperationKind kind) {
  if (kind == OperationKind::matmul) return {{0, {0, 1, 2}}, {1, {0, 2}}, {2, {1, 2}}};
  return {{0, {conv_roles(kind).x, conv_roles(kind).y}}};
}

bool helps(const Cut& cut, Op op) {
  for (const std::size_t i : cut.tensors) {
    const Dims& dims = tensor(op, i).dims;
    if (dims[cut.axis] > 1 && element_count(dims) > max_int32) return true;
  }
  return false;
}

}  // namespace

bool is_huge(const Task& task) {
  const auto huge = [](const Ref& ref) { return element_count(ref.dims) > max_int32; };
  const Op& head = task.head();
  return multiplies(task.kind()) &&
         (huge(head.inputs[0]) || huge(head.inputs[1]) || huge(head.output));
}

MaybeRewrite split_batch(const Task& task, Buffers& buffers) {
  if (!is_bare(task)) return std::nullopt;
  for (const Cut& cut : cuts_of(task.kind())) {
    if (!helps(cut, task.head())) continue;
    Rewrite rewrite{"split batch", "most engines index fewer than 2^31 elements", {task, task}};
    Op& first = rewrite.tasks[0].ops[0];
    Op& second = rewrite.tasks[1].ops[0];
    for (const std::size_t i : cut.tensors) {
      const Ref whole = tensor(first, i);
      const std::int64_t size = whole.dims[cut.axis];
      // A multiple of 8 keeps the second half as well aligned as the first.
      const std::int64_t half = size >= 16 ? size / 16 * 8 : size / 2;
      tensor(first, i) = sliced(whole, cut.axis, 0, half);
      tensor(second, i) = sliced(whole, cut.axis, half, size - half);
    }
    if (task.kind() != OperationKind::wgrad) return rewrite;

    const Ref total = first.output;
    for (Op* part : {&first, &second}) {
      part->output =
          new_temporary(buffers, buffers[total.buffer].name + " part", compute_type(total.type),
                        total.dims, conv_layout_of(first.inputs[0]).strides(total.dims));
    }
    Task sum{{pointwise_op(PointwiseMode::add, {first.output, second.output}, total)}};
    rewrite.tasks.push_back(std::move(sum));
    return rewrite;
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
