#include "ops/reduce.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {
namespace {

constexpr std::size_t x_tensor = 0;
constexpr std::size_t y_tensor = 1;

constexpr std::int64_t warp = 32;
constexpr std::int64_t usual_threads = 256;
constexpr std::int64_t max_threads = 1024;
// About what it takes to occupy a large card.
constexpr std::int64_t wanted_blocks = 128;
constexpr std::int64_t wanted_threads = wanted_blocks * max_threads;
// With fewer loads than this, a lane costs more in the tree than it saves.
constexpr std::int64_t min_loads = 4;
// Neighbouring threads read at least this many neighbouring packs, to fill a sector.
constexpr std::int64_t min_neighbours = 8;
constexpr std::int64_t max_batch = 8;
constexpr std::int64_t max_batch_elements = 32;

enum class Fastest { kept, reduced };

// The threads of a block.
struct Team {
  std::int64_t outputs = 1;
  std::int64_t lanes = 1;
};

Team choose_team(Fastest fastest, std::int64_t outputs, std::int64_t packs) {
  Team team;
  if (fastest == Fastest::kept) {
    team.outputs = std::min(outputs, outputs >= warp * wanted_blocks ? warp : min_neighbours);
  } else {
    while (team.lanes < std::min(packs, min_neighbours)) team.lanes *= 2;
  }
  const auto has_room = [&] { return 2 * team.lanes * team.outputs <= max_threads; };
  const auto needs_lanes = [&] {
    return outputs < wanted_threads / team.lanes ||
           (fastest == Fastest::reduced && team.lanes < warp);
  };
  while (has_room() && needs_lanes() && packs >= 2 * team.lanes * min_loads) team.lanes *= 2;
  team.outputs = std::min(outputs, std::max(team.outputs, usual_threads / team.lanes));
  return team;
}

const char* combiner_of(ReduceMode mode) {
  switch (mode) {
    case ReduceMode::sum:
    case ReduceMode::mean:
      return "Sum";
    case ReduceMode::min:
      return "Min";
    case ReduceMode::max:
      return "Max";
  }
  refuse_enumerator(static_cast<int>(mode), names_of(mode));
}

LoopAxes simplified(const LoopAxes& axes) {
  LoopAxes out = merged(axes, x_tensor);
  pad_to_rank(out, 1, 2);
  return out;
}

Fastest fastest_of(const LoopAxis& kept, const LoopAxis& reduced) {
  if (reduced.strides[x_tensor] == 0) return Fastest::kept;
  const std::int64_t stride = kept.strides[x_tensor];
  return stride != 0 && stride < reduced.strides[x_tensor] ? Fastest::kept : Fastest::reduced;
}

}  // namespace

void Reduction::lower(Lowering& lowering) const {
  const TensorView result = lowering.node().result();
  const TensorView x = lowering.materialized(lowering.node().inputs[0], compute_type(result.type));
  lowering.emit(reduce_node(mode, x, lowering.place(0, packed.strides(result.dims))));
}

backend::Operation Reduction::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                       const std::vector<backend::Tensor>& outputs) const {
  return backend::ReduceBuilder(mode, inputs[0], outputs[0]).build();
}

GlueKernel Reduction::to_glue(const Region& region) const {
  const Node& node = region.head();
  const TensorView& x = node.inputs.front();
  const LoopAxes axes = loop_axes(x.dims, {x, node.result()});
  LoopAxes kept;
  LoopAxes reduced;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    (node.result().dims[axis] == 1 ? reduced : kept).push_back(axes[axis]);
  }
  kept = simplified(kept);
  reduced = simplified(reduced);

  LoopAxes all = reduced;
  all.insert(all.end(), kept.begin(), kept.end());
  const std::int64_t width = pack_width(all, 0, x_tensor, x);
  WalkDigits order = digits_of(reduced);
  order[0] = {0, reduced[0].size / width, width};

  const std::int64_t outputs = point_count(kept);
  const std::int64_t packs = walk_length(order);
  const Fastest fastest = fastest_of(kept[0], reduced[0]);
  const Team team = choose_team(fastest, outputs, packs);
  const std::int64_t batch =
      std::min({divide_up(packs, team.lanes), max_batch, max_batch_elements / width});

  KernelWriter writer("reduce.cu");
  writer.reach(point_count(reduced));
  writer.declare("struct Shape {");
  writer.declare("  using Kept = ", walk_text(kept.size(), digits_of(kept)), ";");
  writer.declare("  using Reduced = ", walk_text(reduced.size(), order), ";");
  writer.declare("  using XKept = ", strides_text(kept, x_tensor), ";");
  writer.declare("  using XReduced = ", strides_text(reduced, x_tensor), ";");
  writer.declare("  using YKept = ", strides_text(kept, y_tensor), ";");
  writer.declare("  static constexpr int outputs = ", team.outputs, ", lanes = ", team.lanes,
                 ", lane_step = ", fastest == Fastest::kept ? team.outputs : 1, ", width = ", width,
                 ", batch = ", batch, ";");
  writer.declare("  static constexpr Index divisor = ",
                 mode == ReduceMode::mean ? point_count(reduced) : 1, ";");
  writer.declare("};");
  const std::string source = writer.source(x);
  writer.line("reduce<", combiner_of(mode), "<", arithmetic_of(node), ">, Shape>(", source, ", ",
              writer.target(node.result()), ");");
  return writer.finish(divide_up(outputs, team.outputs), team.outputs * team.lanes);
}

}  // namespace detail

Value Graph::reduce(ReduceMode mode, const Value& x, const Dims& axes) {
  detail::NodeDraft draft(*this, "reduce", {x});
  const Dims dims = detail::reduce_result(mode, draft.named(0), axes);
  return draft.commit(detail::Reduction(mode), {dims, draft.operand(0).feature_axis});
}

Value Graph::reduce(ReduceMode mode, const Value& x) {
  return reduce(mode, x, detail::iota(x.dims().size()));
}

}  // namespace cudnnkit
