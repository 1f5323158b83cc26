// A 16-bit matmul in glue, with its epilogue. The libraries fuse few epilogues, so for the others
// they write the product to memory, and a second kernel reads it back.

#include "ops/matmul.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::fuse_matmul(const Situation& situation) {
  Region region = situation.region;
  Node& head = region.nodes.front();
  const Instructions instructions = instructions_for(head.inputs[0].type, situation.card);
  // The tiles are chosen by the sizes, so a new size could need a new kernel.
  if (head.as<Matmul>() == nullptr || is_unfused(region) || instructions == Instructions::scalar ||
      situation.policy.sizes() == Sizes::changing ||
      situation.policy.refuses(EngineNote::tensor_core) || !suits_matmul_kernel(region))
    return {};
  head.edit<Matmul>().instructions = instructions;
  return {{"fused matmul",
           "glue multiplies on tensor cores, and stores only the final results",
           {region}}};
}

}  // namespace cudnnkit::detail
