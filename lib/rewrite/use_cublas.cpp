// A matmul on cuBLASLt. Before Ampere that is the usual route, since cuDNN's matmul has few engines
// there. From Ampere on it is for where cuDNN's own engine would round: f32 operands to TF32, or
// the partial sums of a 16-bit product whose rows are not aligned. It also runs 16-bit matmuls
// whose sizes change, and those that come from a rewrite which is meant for it alone.

#include "core/limits.hpp"
#include "core/types.hpp"
#include "cublas/form.hpp"
#include "engines/engine_rules.hpp"
#include "rewrite/cuts.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// A deeper 16-bit product is one that cuBLASLt would split, and with the kernels that round ruled
// out, its heuristics can pick one that is tens of times slower. An f32 result rules out none.
constexpr std::int64_t deepest_unsplit = 512;

bool wants_f32_result(const Region& region) {
  const TensorView& a = region.head().inputs[0];
  return is_half(a.type) && a.dims[2] > deepest_unsplit && !has_whole_rows(region);
}

// Empty if cuDNN's engine will do.
std::optional<std::string> reason_for(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const DataType type = head.inputs[0].type;
  const std::int64_t depth = head.inputs[0].dims[2];
  if (type == f32 && depth > longest_f32_run) return std::nullopt;

  const bool is_old = before_ampere(situation.card);
  if (is_old || (is_half(type) && situation.sizes == Sizes::changing)) {
    if (!is_real(type) || lacks_type(situation.card, head) ||
        (wants_f32_result(region) && is_half(head.result().type)))
      return std::nullopt;
    return is_old ? "before Ampere it has the fastest matmuls, and takes a batch in one launch"
                  : "cuDNN's engine would need a self-check for each new size";
  }
  if (type == f32 && head.precision != Precision::tf32) return "cuDNN's matmul would round to TF32";
  if (!is_half(type) || depth > deepest_unsplit) return std::nullopt;
  if (!has_whole_rows(region))
    return "with unaligned rows, cuDNN's matmul might round the partial sums";
  if (situation.open.has(StrategyId::engine)) return std::nullopt;
  return "it reads the tensors as they lie";
}

std::vector<Region> in_batches(const Region& bare) {
  // A multiple of 8 keeps each piece as well aligned as the first.
  constexpr std::int64_t step = most_cublas_batches / 8 * 8;
  const std::int64_t batches = bare.result().dims[0];
  std::vector<Region> pieces;
  for (std::int64_t first = 0; first < batches; first += step) {
    for_each_view(pieces.emplace_back(bare).nodes, [&](TensorView& view) {
      view = sliced(view, 0, first, std::min(step, batches - first));
    });
  }
  return pieces;
}

Rewrites propose(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul) return {};
  // Such a fusion is split first, so that its product is offered to the rewrite tf32x3.
  const Node& head = region.head();
  if (head.precision == Precision::tf32x3 && head.inputs[0].type == f32 && !is_unfused(region) &&
      !before_ampere(situation.card))
    return {};
  const std::optional<std::string> reason = reason_for(situation);
  if (!reason) return {};
  Rewrite rewrite{"cuBLASLt", *reason, {region}, RewriteKind::fallback, Multiplier::cublas};
  const bool keeps_f32 = wants_f32_result(region);
  if (cublas_form(region) && (is_unfused(region) || !keeps_f32)) return {rewrite};

  if (!is_unfused(region))
    rewrite.regions = cut_fusion(region, 1, keeps_f32 ? AtCut::keep_type : AtCut::round_if_allowed,
                                 situation.buffers)
                          .regions;
  const std::vector<Region> pieces = in_batches(rewrite.regions.front());
  if (!cublas_form(pieces.front())) return {};
  rewrite.regions.insert(rewrite.regions.erase(rewrite.regions.begin()), pieces.begin(),
                         pieces.end());
  return {rewrite};
}

}  // namespace

constexpr Strategy strategy::use_cublas{When::if_large, propose};

}  // namespace cudnnkit::detail
