// A grouped convolution on tensor cores, and then a kernel that computes each NaN result again.
// Those engines put several groups in one tile with zeros between their filters, so an infinity or
// a NaN in one group makes NaNs in the others.
#include <algorithm>

#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "ops/conv.hpp"
#include "ops/conv_kernel.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {
namespace {

// A repair reads the region's inputs again, so the first step must leave them as they were.
bool keeps_its_inputs(const Region& region) {
  const TensorViews reads = reads_of(region);
  return writes_of(region).size() == 1 &&
         std::none_of(reads.begin(), reads.end(), [&](const TensorView& read) {
           return read.buffer == region.result().buffer;
         });
}

}  // namespace

Rewrites rewrite::repair_groups(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const op = head.as<Convolution>();
  if (op == nullptr || op->geometry.groups() == 1 || op->direction == OperationKind::wgrad ||
      op->isolation != Isolation::own || op->alpha != 1 || op->beta != 0)
    return {};
  if (situation.policy.allows(EngineNote::tensor_core) ||
      situation.policy.refuses(EngineNote::tensor_core))
    return {};
  const DataType type = head.inputs[0].type;
  const bool in_tf32 = type == f32 && suits_tensor_cores(head) && !before_ampere(situation.card);
  if ((!in_tf32 && !has_tensor_cores(situation.card, type)) || !is_real(region.result().type) ||
      !keeps_its_inputs(region) ||
      !fits_direct_kernel(
          {op->direction, op->geometry, head.inputs[0], region.result(), head.inputs[1].dims}))
    return {};

  Rewrite rewrite{"repair groups",
                  "tensor cores can spread a NaN to other groups, so each NaN is computed again. "
                  "Policy::allow(EngineNote::tensor_core) saves that step",
                  {region, region}};
  rewrite.regions[0].nodes[0].edit<Convolution>().isolation = Isolation::repaired_later;
  rewrite.regions[1].nodes[0].edit<Convolution>().isolation = Isolation::repair;
  return {rewrite};
}

}  // namespace cudnnkit::detail
