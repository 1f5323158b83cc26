#include "plan/program.hpp"

namespace cudnnkit::detail {

Program::Program(Route planned, int device_number, GlueLoader& loader)
    : route(std::move(planned)), device(device_number) {
  steps.reserve(route.steps.size());
  for (const Step& step : route.steps) steps.emplace_back(step, loader);
}

bool Program::allows_in_place(BufferId output, BufferId input) const {
  bool written = false;
  for (const Step& step : route.steps) {
    std::optional<Ref> write;
    for (const Ref& ref : writes_of(step.task)) {
      if (ref.buffer == output) write = ref;
    }
    for (const Op& op : step.task.ops) {
      for (Ref read : op.inputs) {
        if (read.buffer != input) continue;
        if (written) return false;
        if (!write) continue;
        read.buffer = output;
        read.type = write->type;
        if (op.what.kind != OperationKind::pointwise || !same_window(read, *write)) return false;
      }
    }
    written = written || write.has_value();
  }
  return true;
}

}  // namespace cudnnkit::detail
