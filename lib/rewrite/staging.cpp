#include "rewrite/staging.hpp"

#include "core/conv_roles.hpp"
#include "graph/refs.hpp"

namespace cudnnkit::detail {

Ref Staging::distinct(std::size_t i) {
  const Ref& ref = tensor(i);
  return task_.kind() == OperationKind::matmul ? without_repeats(ref, ref.dims.size() - 2) : ref;
}

Ref Staging::stand_in(std::size_t i, DataType type, const Dims& dims, const Dims& strides) {
  const Ref& original = tensor(i);
  Ref copy = new_temporary(buffers_, buffers_[original.buffer].name + "'", type, dims, strides);
  if (i < 2 && (original.role == Role::constant || original.role == Role::derived)) {
    copy.role = buffers_.back().role = Role::derived;
  }
  return copy;
}

void Staging::replace(std::size_t i, const Ref& replacement, const Ref& window,
                      const Ref& original) {
  if (i < 2) {
    before_.push_back(copy_task(original, window));
  } else {
    after_.push_back(copy_task(window, original));
  }
  tensor(i) = replacement;
}

void Staging::stage(std::size_t i, DataType type, const Dims& strides) {
  const Ref original = distinct(i);
  const Ref copy = stand_in(i, type, original.dims, strides);
  replace(i, broadcast(copy, tensor(i).dims), copy, original);
}

Rewrite Staging::finish(std::string name, std::string reason) {
  Rewrite rewrite{std::move(name), std::move(reason), std::move(before_)};
  rewrite.tasks.push_back(std::move(task_));
  rewrite.tasks.insert(rewrite.tasks.end(), after_.begin(), after_.end());
  return rewrite;
}

bool is_bare(const Task& task) { return task.ops.size() == 1 && multiplies(task.kind()); }

bool suits_tensor_cores(const Op& op) {
  const DataType type = op.inputs[0].type;
  return size_of(type) == 2 || (type == f32 && op.precision == Precision::tf32);
}

std::optional<Task> reshape_results(Task task, const Dims& dims) {
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    Op& op = task.ops[i];
    if (op.keep == Keep::forwarded) op.output.strides = packed.strides(op.output.dims);
    const std::optional<Ref> output = reshaped(op.output, dims);
    if (!output) return std::nullopt;
    op.output = *output;
    if (i == 0) continue;
    for (Ref& input : op.inputs) {
      const auto producer = producer_of(task, i, input);
      const std::optional<Ref> shown =
          producer ? task.ops[*producer].output : reshaped(input, dims);
      if (!shown) return std::nullopt;
      input = *shown;
    }
  }
  return task;
}

}  // namespace cudnnkit::detail
