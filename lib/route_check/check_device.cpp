#include <algorithm>

#include "check/judge.hpp"
#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/status.hpp"
#include "route_check/check.hpp"
#include "runtime/context_state.hpp"
#include "runtime/link.hpp"

namespace cudnnkit::detail {
namespace {

void synchronize_device(const char* doing) {
  require(call_through_seam("cudaDeviceSynchronize", cudaDeviceSynchronize), doing);
}

bool is_constant(const GraphValue& value) { return value.view.role == Role::constant; }

TestTensors device_tensors(const GraphData& graph, std::uint64_t seed, Filling filling) {
  require_gpu();
  TestTensors tensors(graph, MemorySource{}, seed, filling);
  // A launch on a non-blocking stream would not wait for the fills.
  synchronize_device("filling the tensors");
  return tensors;
}

}  // namespace

Verdict check_on_device(const GraphData& graph, const Launch& launch, const CheckOptions& options) {
  const TestTensors tensors = device_tensors(graph, options.seed, options.filling);
  launch(tensors.pointers(), tensors.scalars());
  synchronize_device("running the graph");
  return judge(graph, tensors, options);
}

Verdict check_plan(Context& context, const GraphData& graph, const Plan& plan,
                   const CheckOptions& options) {
  const DeviceScope scope(state_of(context).cuda_context());
  std::string overrun;
  const auto run_guarded = [&](const Constants& constants, const std::vector<Binding>& bindings) {
    const std::size_t bytes = std::max(route_of(plan).workspace_bytes,
                                       route_of(plan, context, constants).workspace_bytes);
    const GuardedMemory workspace(MemorySource{}, bytes, workspace_alignment);
    Context guarded(
        ContextOptions().handle(context.raw()).workspace(workspace.data(), workspace.size()));
    plan.run(guarded, constants, bindings);
    guarded.synchronize();
    overrun += workspace.overrun();
  };
  const Launch with_bound = [&](const std::vector<void*>& pointers,
                                const std::vector<double>& scalars) {
    run_guarded({}, bindings_for(graph, pointers, scalars));
  };
  const Launch with_loaded = [&](const std::vector<void*>& pointers,
                                 const std::vector<double>& scalars) {
    const LoadedRun run(context, graph, plan, pointers, scalars);
    run_guarded(run.constants, run.bindings);
  };
  Verdict verdict = check_on_device(graph, with_bound, options);
  if (verdict.passed() && std::any_of(graph.values.begin(), graph.values.end(), is_constant))
    verdict = check_on_device(graph, with_loaded, options);
  return overrun.empty() ? verdict : failure(cat("the workspace ", overrun));
}

LoadedRun::LoadedRun(Context& context, const GraphData& graph, const Plan& plan,
                     const std::vector<void*>& pointers, const std::vector<double>& scalars) {
  std::vector<Binding> sources;
  for (Binding& binding : bindings_for(graph, pointers, scalars))
    (is_constant(graph.values[Access::id(binding)]) ? sources : bindings)
        .push_back(std::move(binding));
  if (!sources.empty()) constants = plan.load(context, sources);
}

std::vector<Binding> bindings_for(const GraphData& graph, const std::vector<void*>& pointers,
                                  const std::vector<double>& scalars) {
  std::vector<Binding> bindings;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].kind == ValueKind::scalar) {
      bindings.emplace_back(value_of(graph, id), scalars.at(id));
    } else if (graph.values[id].has_pointer()) {
      bindings.emplace_back(value_of(graph, id), pointers.at(id));
    }
  }
  return bindings;
}

struct DeviceBuffers::State {
  TestTensors tensors;
};

DeviceBuffers::DeviceBuffers(const GraphData& graph, std::uint64_t seed)
    : state_(std::make_unique<State>(State{device_tensors(graph, seed, {})})) {}
DeviceBuffers::DeviceBuffers(DeviceBuffers&&) noexcept = default;
DeviceBuffers& DeviceBuffers::operator=(DeviceBuffers&&) noexcept = default;
DeviceBuffers::~DeviceBuffers() = default;

const std::vector<void*>& DeviceBuffers::pointers() const { return state_->tensors.pointers(); }
const std::vector<double>& DeviceBuffers::scalars() const { return state_->tensors.scalars(); }

}  // namespace cudnnkit::detail
