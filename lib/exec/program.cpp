#include "exec/program.hpp"

namespace cudnnkit::detail {

Program::Program(Route planned, int device_number, GlueLoader& loader)
    : route(std::move(planned)), device(device_number) {
  loader.compile_missing(route.steps);
  steps.reserve(route.steps.size());
  for (const Step& step : route.steps) steps.emplace_back(step, loader);
}

bool Program::allows_in_place(BufferId output, BufferId input) const {
  bool written = false;
  for (const Step& step : route.steps) {
    std::optional<TensorView> write;
    for (const TensorView& view : writes_of(step.region)) {
      if (view.buffer == output) write = view;
    }
    for (const Node& node : step.region.nodes) {
      for (TensorView read : node.inputs) {
        if (read.buffer != input) continue;
        if (written) return false;
        if (!write) continue;
        read.buffer = output;
        read.type = write->type;
        if (node.family() != Family::elementwise || !same_view(read, *write)) return false;
      }
    }
    written = written || write.has_value();
  }
  return true;
}

}  // namespace cudnnkit::detail
