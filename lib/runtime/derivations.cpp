#include "runtime/derivations.hpp"

#include <functional>
#include <utility>

#include "core/key.hpp"

namespace cudnnkit::detail {
namespace {

FormKey digest(const Key& key) { return std::hash<std::string>{}(key.bytes()); }

std::vector<BufferId> buffers_of(const TensorViews& views) {
  std::vector<BufferId> buffers;
  for (const TensorView& view : views) {
    if (in_memory(view.role)) buffers.push_back(view.buffer);
  }
  return buffers;
}

}  // namespace

Derivations::Derivations(const Route& route, const GraphData& graph)
    : keys(route.buffers.size()), read_by_runs(route.buffers.size()) {
  for (BufferId id = 0; id < route.buffers.size(); ++id) {
    const Buffer& buffer = route.buffers[id];
    if (buffer.role != Role::constant) continue;
    const TensorView& view = graph.values.at(buffer.binding).view;
    keys[id] = digest(Key().add(buffer.name, view.type, view.dims, view.strides));
    constants.push_back(id);
  }
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const Region& region = route.steps[i].region;
    Stage stage{i, buffers_of(reads_of(region)), buffers_of(writes_of(region))};
    if (route.steps[i].frequency == Frequency::every_run) {
      for (const BufferId id : stage.reads) {
        const Role role = route.buffers[id].role;
        if (role == Role::constant || role == Role::cached) read_by_runs[id] = 1;
      }
      continue;
    }
    Key key;
    key.add(key_of(region));
    for_each_view(region.nodes, [&](const TensorView& view) {
      const Buffer& buffer = route.buffers[view.buffer];
      key.add(keys[view.buffer], view.offset, buffer.value, region.stores(view) ? buffer.bytes : 0);
    });
    for (const BufferId id : stage.writes) keys[id] = digest(key.add(true));
    for (const Node& node : region.nodes) {
      const TensorView& result = node.outputs[0];
      // What is not stored was only copied or converted, into the step's last result.
      if (const std::optional<Fold>& fold = route.buffers[result.buffer].fold)
        folds.push_back({*fold, stages.size(), region.stores(result) ? result : region.result()});
    }
    stages.push_back(std::move(stage));
  }
}

void Derivations::spread(BufferFlags& flags) const {
  // A second round is needed only where several stages write one buffer.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Stage& stage : stages) {
      if (!any_flagged(stage.reads, flags) && !any_flagged(stage.writes, flags)) continue;
      for (const BufferId id : stage.writes) changed = std::exchange(flags[id], 1) == 0 || changed;
    }
  }
}

}  // namespace cudnnkit::detail
