#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "plan/to_backend.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Reason = std::optional<std::string>;

// Each operation lengthens cuDNN's compilation, and glue does any number in one pass.
constexpr std::size_t most_fused = 16;

// The modes whose cuDNN kernels agree with glue over the whole range of inputs.
bool is_fusable(const Op& op) {
  const Pointwise& what = op.what.pointwise;
  const Pointwise plain = what.mode();
  if (op.part != Tf32Part::whole || what.lower_clip() != plain.lower_clip() ||
      what.upper_clip() != plain.upper_clip() || what.slope() != plain.slope() ||
      what.alpha() != plain.alpha() || what.beta() != plain.beta()) {
    return false;
  }
  const auto modes = {Mode::identity,     Mode::abs,       Mode::neg,   Mode::exp,     Mode::log,
                      Mode::sqrt,         Mode::rsqrt,     Mode::relu,  Mode::sigmoid, Mode::tanh,
                      Mode::gelu,         Mode::elu,       Mode::swish, Mode::add,     Mode::sub,
                      Mode::mul,          Mode::gelu_tanh, Mode::div,   Mode::min,     Mode::max,
                      Mode::relu_backward};
  return std::count(modes.begin(), modes.end(), what.mode()) > 0;
}

bool is_whole(const Ref& ref) {
  return in_memory(ref.role) && without_repeats(ref).dims == ref.dims;
}

Reason unfit_operand(OperationKind kind, const Ref& whole) {
  const bool matmul = kind == OperationKind::matmul;
  const Ref ref = matmul ? without_repeats(whole, 1) : whole;
  if (overlaps_itself(ref.dims, ref.strides)) return "an operand's elements overlap";
  if (span(ref.dims, ref.strides) > max_int32 && element_count(ref.dims) <= max_int32) {
    return "an operand's strides reach past 2^31 elements";
  }
  const auto contiguous = [&](std::size_t axis) {
    return ref.dims[axis] == 1 || ref.strides[axis] == 1;
  };
  if (matmul && !contiguous(1) && !contiguous(2))
    return "a matrix is neither row- nor column-major";
  return std::nullopt;
}

Reason unfit_pointwise(const Task& task, std::size_t i) {
  const Op& op = task.ops[i];
  const Ref& output = task.ops.back().output;
  if (!is_fusable(op)) return cat(title_of(op.what), " in this form is left to glue");
  std::size_t links = 0;
  for (const Ref& input : op.inputs) {
    if (const auto producer = producer_of(task, i, input)) {
      // cuDNN's heuristics crash on some graphs that branch and join.
      links += *producer + 1 == i ? 1 : 2;
      continue;
    }
    if (input.role == Role::position) return "index is left to glue";
    const Ref part = without_repeats(input);
    const Dims expected = strides_in_order(part.dims, memory_order(output.strides));
    if (in_memory(input.role) && !same_places(part.dims, part.strides, expected)) {
      return "the tensors of a fusion must share one dense layout";
    }
  }
  if (i > 0 && links != 1) return "its operations are not one chain";
  const bool swappable = commutes(op.what.pointwise.mode()) && is_whole(op.inputs[1]);
  if ((!is_whole(op.inputs[0]) && !swappable) ||
      (op.what.pointwise.mode() == Mode::relu_backward && !is_whole(op.inputs[1]))) {
    return "cuDNN broadcasts only the second operand";
  }
  return std::nullopt;
}

}  // namespace

bool commutes(Mode mode) {
  return mode == Mode::add || mode == Mode::mul || mode == Mode::min || mode == Mode::max;
}

Reason unfit_for_cudnn(const Task& task) {
  const Op& head = task.head();
  const OperationKind kind = task.kind();
  if (kind == OperationKind::pool_backward && head.what.pool.mode() == PoolMode::max) {
    return "cuDNN needs the forward result too";
  }
  if (kind == OperationKind::wgrad && head.inputs[0].type != head.output.type) {
    return "the engine for an f32 weight gradient of 16-bit operands is slower than widening them";
  }
  if (kind != OperationKind::pointwise) {
    for (const Ref* ref : {&head.inputs.front(), &head.inputs.back(), &head.output}) {
      if (Reason reason = unfit_operand(kind, *ref)) return reason;
    }
    if (task.ops.size() == 1) return std::nullopt;
  }
  if (kind == OperationKind::wgrad) return "nothing is fused after a weight gradient";
  if (task.ops.size() > most_fused) return cat("more than ", most_fused, " operations");
  if (writes_of(task).size() > 1) return "it stores more than one result";
  const Ref& output = task.ops.back().output;
  if (!is_dense(output.dims, output.strides)) return "the result of a fusion must have no gaps";
  for (std::size_t i = kind == OperationKind::pointwise ? 0 : 1; i < task.ops.size(); ++i) {
    if (Reason reason = unfit_pointwise(task, i)) return reason;
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
