#include <cmath>

#include "core/conv_roles.hpp"
#include "graph/lower.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {
namespace {

// alpha * the convolution + beta * the old output.
struct Linear {
  double alpha;
  double beta;
};

// Factors of 0 and the like are left to pointwise operations, which keep NaNs as IEEE does.
bool is_plain_factor(double value) { return std::isnormal(static_cast<float>(value)); }

std::optional<Linear> linear_form(const Task& task, std::size_t op, const Ref& input,
                                  const Buffers& buffers) {
  const std::optional<std::size_t> producer = producer_of(task, op, input);
  if (!producer) {
    return same_window(input, task.ops.back().output) ? std::optional(Linear{0, 1}) : std::nullopt;
  }
  if (*producer == 0) return Linear{1, 0};
  const Op& source = task.ops[*producer];
  const std::optional<Linear> first = linear_form(task, *producer, source.inputs[0], buffers);
  const PointwiseMode mode = source.what.pointwise.mode();
  if (!first || mode == PointwiseMode::identity) return first;
  if (mode == PointwiseMode::mul && source.inputs[1].role == Role::literal) {
    const double factor = buffers[source.inputs[1].buffer].value;
    if (is_plain_factor(factor)) return Linear{first->alpha * factor, first->beta * factor};
  } else if (mode == PointwiseMode::add) {
    if (const auto second = linear_form(task, *producer, source.inputs[1], buffers)) {
      return Linear{first->alpha + second->alpha, first->beta + second->beta};
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeRewrite fold_blend(const Task& task, const Buffers& buffers) {
  constexpr std::size_t longest = 5;  // Two scalings, a sum and a store.
  const Ref& output = task.ops.back().output;
  if (!is_conv(task.kind()) || task.ops.size() < 2 || task.ops.size() > longest ||
      writes_of(task).size() != 1 || !is_result_type(task.head().inputs[0].type, output.type)) {
    return std::nullopt;
  }
  // A repacked copy of the gradient would not hold the old values.
  if (task.kind() == OperationKind::wgrad && !is_filter_layout(output)) return std::nullopt;
  const std::optional<Linear> form = linear_form(task, task.ops.size(), output, buffers);
  if (!form || !is_plain_factor(form->alpha)) return std::nullopt;
  Op op = task.head();
  op.output = output;
  op.keep = Keep::stored;
  op.alpha = form->alpha;
  op.beta = form->beta;
  return Rewrite{"alpha and beta",
                 "the convolution scales and accumulates by itself",
                 {{{op}}},
                 Depth::relabelling};
}

}  // namespace cudnnkit::detail
