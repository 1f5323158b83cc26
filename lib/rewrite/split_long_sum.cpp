#include "backend/engine_rules.hpp"
#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// The axis of each operand that the sum runs over; for a convolution, its channels.
std::array<std::size_t, 2> summed_axes(OperationKind kind) {
  if (kind == OperationKind::matmul) return {2, 1};
  return {1, kind == OperationKind::conv ? 1U : 0U};
}

}  // namespace

MaybeRewrite split_long_sum(const Task& task, Buffers& buffers) {
  const Op& head = task.head();
  // The engines for a weight gradient split their sums by themselves.
  if (!is_bare(task) || task.kind() == OperationKind::wgrad || head.inputs[0].type != f32 ||
      head.precision == Precision::tf32 || head.what.conv.groups() > 1) {
    return std::nullopt;
  }
  const Ref& result = head.output;
  const std::int64_t terms =
      product_terms(task.kind(), {head.inputs[0].dims, head.inputs[1].dims, result.dims});
  const std::array<std::size_t, 2> axes = summed_axes(task.kind());
  const std::int64_t length = head.inputs[0].dims[axes[0]];
  const std::int64_t step = longest_f32_run / (terms / length);
  if (terms <= longest_f32_run || step == 0) return std::nullopt;

  const std::int64_t pieces = divide_up(length, step);
  const Layout layout = is_conv(task.kind()) ? conv_layout_of(head.inputs[0]) : packed;
  const std::int64_t room = round_up<std::int64_t>(element_count(result.dims), useful_alignment);
  const Ref parts = new_temporary(buffers, buffers[result.buffer].name + " parts", f32,
                                  inserted(result.dims, 0, pieces),
                                  inserted(layout.strides(result.dims), 0, room));
  Rewrite rewrite{"split long sum",
                  cat("f32 loses accuracy over ", terms, " terms, so ", pieces, " sums are added"),
                  {}};
  for (std::int64_t i = 0; i < pieces; ++i) {
    Op piece = head;
    for (std::size_t k = 0; k < 2; ++k) {
      piece.inputs[k] =
          sliced(head.inputs[k], axes[k], i * step, std::min(step, length - i * step));
    }
    piece.output = reshaped(sliced(parts, 0, i, 1), result.dims).value();
    rewrite.tasks.push_back({{std::move(piece)}});
  }
  const Ref total = reshaped(result, inserted(result.dims, 0, 1)).value();
  rewrite.tasks.push_back({{{reduce_of(ReduceMode::sum), {parts}, total}}});
  return rewrite;
}

}  // namespace cudnnkit::detail
