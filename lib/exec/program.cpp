#include "exec/program.hpp"

#include "backend/target_state.hpp"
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

Program::Program(Route planned, const backend::Target& target, GlueLoader& loader)
    : route(std::move(planned)) {
  if (const auto& handle = target.handle()) {
    device = handle->device();
    cuda_context = cuda_context_of(*handle);
  }
  std::vector<GlueKernel> kernels = loader.compile_missing(route.steps);
  auto next = std::make_move_iterator(kernels.begin());
  steps.reserve(route.steps.size());
  for (const Step& step : route.steps) {
    const bool has_kernel = step.is_glue() && step.launch == StepLaunch::own;
    steps.emplace_back(step, has_kernel ? std::optional(*next++) : std::nullopt, loader);
  }
}

bool Program::allows_in_place(BufferId output, BufferId input) const {
  bool written = false;
  bool is_read_in_launch = false;  // By an earlier step of the launch, which may still be at work.
  for (const Step& step : route.steps) {
    if (step.launch == StepLaunch::own) is_read_in_launch = false;
    std::optional<TensorView> write;
    std::size_t writes = 0;
    for (const TensorView& view : writes_of(step.region)) {
      if (view.buffer != output) continue;
      write = view;
      ++writes;
    }
    if (write && is_read_in_launch) return false;
    for (const Node& node : step.region.nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        TensorView read = node.inputs[i];
        if (read.buffer != input) continue;
        if (written || writes > 1) return false;
        is_read_in_launch = true;
        if (!write) continue;
        read.buffer = output;
        read.type = write->type;
        if (step.region.nodes.back().op->stores_by_index() || !reads_in_place(node, i, output) ||
            !same_view(read, *write))
          return false;
      }
    }
    written = written || write.has_value();
  }
  return true;
}

}  // namespace cudnnkit::detail
