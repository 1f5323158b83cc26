#include "core/types.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {

FusedGraph run_passes(const GraphData& graph, const Policy& policy, ComputeCapability card,
                      const Effort& effort) {
  PassContext context{policy, card, graph.type, compute_type(graph.type), effort.optimization};
  for (const GraphValue& value : graph.values) {
    if (value.has_pointer() && is_real(value.view.type))
      context.number_type = common_type(context.number_type, value.view.type);
  }
  Ir ir = graph.ir;
  keep_whole(ir, graph.held, effort.decomposed);
  const bool folds = context.optimizes() && effort.caching == Caching::allowed;
  // Rewrites cache their copies of a constant, but not those of another input.
  for_each_view(ir.nodes, [&](TensorView& view) {
    if (view.role == Role::constant && effort.caching == Caching::forbidden) view.role = Role::user;
  });
  prune(ir);
  if (context.optimizes()) share_repeats(ir);
  if (folds && context.is_narrow()) fold_scales(ir, context, graph.unfolded);
  assign_types(ir, context);
  if (folds && context.optimizes_glue()) merge_matmuls(ir, effort.expanded);
  if (context.optimizes_glue()) split_pointwise(ir);
  assign_layouts(ir, context, effort.expanded);
  prune(ir);
  keep_weights_packed(ir, context);
  if (context.optimizes_glue()) join_gates(ir, context);
  if (folds) fold_constants(ir);
  FusedGraph fused{std::move(ir.buffers), fuse(ir.nodes, context)};
  narrow_stores(fused);
  return fused;
}

}  // namespace cudnnkit::detail
