// A true-f32 or int8 matmul, convolution or data gradient as several whose sums are short enough to
// stay accurate, and the sum of those.

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "engines/engine_rules.hpp"
#include "ops/conv.hpp"
#include "ops/reduce.hpp"
#include "rewrite/rewrite.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// The axis of each operand that the sum runs over; for a convolution, its channels.
std::array<std::size_t, 2> summed_axes(OperationKind kind) {
  if (kind == OperationKind::matmul) return {2, 1};
  return {1, kind == OperationKind::conv ? 1U : 0U};
}

// Into sums of at most `longest` terms. `fault` is what a longer one does.
Rewrites in_pieces(const Situation& situation, std::int64_t longest, const char* fault) {
  const Region& region = situation.region;
  const Node& head = region.head();
  // For int8, whole 16-byte rows keep each piece aligned.
  const std::int64_t unit =
      head.inputs[0].type == DataType::int8 ? aligned_length(DataType::int8) : 1;
  const TensorView& result = head.result();
  const std::int64_t terms =
      product_terms(region.kind().value(), {head.inputs[0].dims, head.inputs[1].dims, result.dims});
  const std::array<std::size_t, 2> axes = summed_axes(region.kind().value());
  const std::int64_t length = head.inputs[0].dims[axes[0]];
  const std::int64_t step = longest / (terms / length) / unit * unit;
  if (terms <= longest || step == 0) return {};

  const std::int64_t pieces = divide_up(length, step);
  const Layout layout = is_conv(region.kind()) ? conv_layout_of(head.inputs[0]) : packed;
  const std::int64_t room = round_up<std::int64_t>(element_count(result.dims), useful_alignment);
  const TensorView parts = new_temporary(
      situation.buffers, situation.buffers[result.buffer].name + " parts", f32,
      inserted(result.dims, 0, pieces), inserted(layout.strides(result.dims), 0, room));
  Rewrite rewrite{
      "split long sum", cat(fault, " over ", terms, " terms, so ", pieces, " sums are added"), {}};
  for (std::int64_t i = 0; i < pieces; ++i) {
    Node piece = head;
    for (std::size_t k = 0; k < 2; ++k) {
      piece.inputs[k] =
          sliced(head.inputs[k], axes[k], i * step, std::min(step, length - i * step));
    }
    piece.result() = reshaped(sliced(parts, 0, i, 1), result.dims).value();
    rewrite.regions.push_back({{std::move(piece)}});
  }
  const TensorView total = reshaped(result, inserted(result.dims, 0, 1)).value();
  rewrite.regions.push_back({{reduce_node(ReduceMode::sum, parts, total)}});
  return {rewrite};
}

}  // namespace

Rewrites rewrite::split_long_sum(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const conv = head.as<Convolution>();
  // The engines for a weight gradient split their sums by themselves.
  if (!is_unfused(region) || region.kind() == OperationKind::wgrad ||
      (conv != nullptr && conv->geometry.groups() > 1))
    return {};
  if (head.inputs[0].type == DataType::int8)
    return in_pieces(situation, longest_int8_run, "an int32 sum could overflow");
  if (head.inputs[0].type != f32 || head.precision == Precision::tf32) return {};
  return in_pieces(situation, longest_f32_run, "f32 loses accuracy");
}

Rewrites rewrite::split_deep_tf32x3(const Situation& situation) {
  const Node& head = situation.region.head();
  if (!is_unfused(situation.region) || head.inputs[0].type != f32 ||
      head.precision != Precision::tf32x3 || !suits_f16_scaling(situation))
    return {};
  return in_pieces(situation, deepest_tf32x3(situation.card), "tensor cores lose accuracy");
}

}  // namespace cudnnkit::detail
