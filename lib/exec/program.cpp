#include "exec/program.hpp"

#include "ops/subgraph.hpp"

namespace cudnnkit::detail {

namespace {

// Whether each element of that input is read only for the element of `output` in the same place.
bool reads_in_place(const Node& node, std::size_t input, BufferId output) {
  const auto* const subgraph = node.as<Subgraph>();
  for (std::size_t i = 0; subgraph != nullptr && i < node.outputs.size(); ++i) {
    if (node.outputs[i].buffer == output) return subgraph->may_overwrite(i, input);
  }
  // A kernel for rows writes an element only after its last read of it.
  return node.family() == Family::elementwise || node.family() == Family::reduction;
}

}  // namespace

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
    std::size_t writes = 0;
    for (const TensorView& view : writes_of(step.region)) {
      if (view.buffer != output) continue;
      write = view;
      ++writes;
    }
    for (const Node& node : step.region.nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        TensorView read = node.inputs[i];
        if (read.buffer != input) continue;
        if (written || writes > 1) return false;
        if (!write) continue;
        read.buffer = output;
        read.type = write->type;
        if (!reads_in_place(node, i, output) || !same_view(read, *write)) return false;
      }
    }
    written = written || write.has_value();
  }
  return true;
}

}  // namespace cudnnkit::detail
