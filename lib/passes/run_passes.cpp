#include "core/types.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {

FusedGraph run_passes(const GraphData& graph, const Policy& policy, ComputeCapability card,
                      Optimization optimization) {
  PassContext context{policy, card, graph.type, compute_type(graph.type), optimization};
  for (const GraphValue& value : graph.values) {
    if (value.has_pointer())
      context.number_type = common_type(context.number_type, value.view.type);
  }
  Ir ir = graph.ir;
  prune(ir);
  if (context.optimizes()) share_repeats(ir);
  if (context.optimizes() && context.is_narrow()) fold_scales(ir, context);
  assign_types(ir, context);
  assign_layouts(ir, context);
  if (context.optimizes()) fold_constants(ir);
  FusedGraph fused{std::move(ir.buffers), fuse(ir.nodes)};
  narrow_stores(fused);
  return fused;
}

}  // namespace cudnnkit::detail
