// A matmul, perhaps with its bias, as calls that cuBLASLt takes.

#include "core/limits.hpp"
#include "cublas/form.hpp"
#include "engines/engine_rules.hpp"
#include "rewrite/rewrite.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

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

}  // namespace

Rewrites rewrite::use_cublas(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul || lacks_type(situation.card, region.head()))
    return {};
  const TensorView& a = region.head().inputs[0];
  if (a.type == f32 && a.dims[2] > longest_f32_run) return {};
  std::vector<Region> calls = is_unfused(region) && region.result().dims[0] > most_cublas_batches
                                  ? in_batches(region)
                                  : std::vector{region};
  if (!cublas_form(calls.front())) return {};
  return {{"cuBLASLt", "it multiplies the matrices as they lie, and a batch in one launch",
           std::move(calls)}};
}

}  // namespace cudnnkit::detail
