#include <cudnnkit/backend/execution_plan.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "backend/target_state.hpp"
#include "core/access.hpp"
#include "core/log.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/capture.hpp"
#include "driver/status.hpp"
#include "engines/engine_rules.hpp"
#include "engines/launch.hpp"

namespace cudnnkit {
namespace {

using backend::Descriptor;
using backend::EngineConfig;
using backend::ExecutionPlan;

template <class Source>
ExecutionPlan build_plan(const EngineConfig& config, Descriptor::Attribute from,
                         const Source& source) {
  const backend::Target& target = config.graph().target();
  std::optional<detail::DeviceScope> scope;
  std::optional<detail::RelaxedCapture> relaxed;
  if (target.handle()) {
    scope.emplace(detail::cuda_context_of(*target.handle()));
    relaxed.emplace();
    detail::release_after_graphs();
  }
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, "execution plan");
  detail::set_target(plan, target);
  plan.set(from, source);
  if (const auto& cache = detail::state_of(config.graph()).recipe.options.kernel_cache) {
    detail::with_kernel_cache(*cache, [&](const Descriptor& kernels) {
      plan.set(detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE"),
               kernels)
          .finalize();
    });
  } else {
    plan.finalize();
  }
  if (target.handle()) detail::watch_for_exit();
  const auto workspace = plan.get<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
  const auto state =
      std::make_shared<detail::ExecutionPlanState>(config, static_cast<std::size_t>(workspace));
  if (target.handle() &&
      detail::reads_too_early(detail::facts_of(config.graph()), detail::facts_of(config))) {
    state->fence = detail::load_empty_kernel();
    detail::keep_alive(plan, state->fence);
  }
  return detail::Access::make<ExecutionPlan>(plan, state);
}

[[noreturn]] void raise_launch_failure(cudnnStatus_t status, const EngineConfig& config) {
  try {
    detail::raise(status, "cudnnBackendExecute");
  } catch (const Error& error) {
    const std::string engine = detail::cat(detail::name_of(detail::facts_of(config.graph()).leader),
                                           " engine ", config.engine().index());
    const char* remedy = error.kind() == ErrorKind::library_call
                             ? " cuDNN planned it and will not launch it. Policy::ban avoids it."
                             : "";
    throw Error(error.kind(), detail::cat(engine, ": ", error.what(), remedy), status);
  }
}

}  // namespace

namespace backend {

ExecutionPlan::ExecutionPlan(const Descriptor& descriptor,
                             std::shared_ptr<detail::ExecutionPlanState> state)
    : Object(descriptor), state_(std::move(state)) {}

const EngineConfig& ExecutionPlan::config() const { return state_->config; }

std::size_t ExecutionPlan::workspace_size() const { return state_->layout.workspace_bytes(); }

ExecutionPlan ExecutionPlanBuilder::build() const {
  if (faults_ == Faults::refused) detail::refuse_known_fault(config_);
  return build_plan(config_, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config_.descriptor());
}

}  // namespace backend

namespace detail {

void refuse_known_fault(const EngineConfig& config) {
  const GraphFacts graph = facts_of(config.graph());
  const EngineFacts engine = facts_of(config);
  if (const auto fault = known_fault(graph, engine, cudnn_version())) {
    throw Error(ErrorKind::library_call,
                cat(name_of(graph.leader), " engine ", engine.index,
                    " has a known fault for this graph: ", *fault,
                    ". Take another config, or use cudnnkit::compile. To study it, call "
                    "ExecutionPlanBuilder::unchecked."),
                CUDNN_STATUS_NOT_SUPPORTED);
  }
}

std::string save_plan(const ExecutionPlan& plan) {
  return plan.descriptor().get_text(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
}

ExecutionPlan restore_plan(const EngineConfig& config, const std::string& json) {
  return build_plan(config, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, json);
}

const PackLayout& layout_of(const ExecutionPlan& plan) { return Access::state(plan)->layout; }

void launch_fence(const ExecutionPlan& plan, cudaStream_t stream) {
  if (const auto& fence = Access::state(plan)->fence) fence->launch(1, 1, nullptr, stream);
}

void launch(cudnnHandle_t handle, const ExecutionPlan& plan, cudnnBackendDescriptor_t pack) {
  ExecutionPlanState& state = *Access::state(plan);
  const std::lock_guard lock(state.launching);
  const cudnnStatus_t status = CK_CALL(cudnnBackendExecute, handle, plan.raw(), pack);
  if (logs(LogLevel::calls))
    log_call("cudnnBackendExecute", state_of(plan.descriptor()), {}, status);
  if (status != CUDNN_STATUS_SUCCESS) raise_launch_failure(status, plan.config());
  if (!std::exchange(state.launched, true)) watch_for_exit();
}

BarePack::BarePack(const std::vector<std::int64_t>& ids, const std::vector<void*>& pointers,
                   void* workspace)
    : BarePack() {  // Delegating makes the destructor run if a later call throws.
  const auto count = static_cast<std::int64_t>(ids.size());
  CK_CHECK(cudnnBackendCreateDescriptor, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &raw_);
  CK_CHECK(cudnnBackendSetAttribute, raw_, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64,
           count, ids.data());
  CK_CHECK(cudnnBackendSetAttribute, raw_, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
           CUDNN_TYPE_VOID_PTR, count, pointers.data());
  CK_CHECK(cudnnBackendSetAttribute, raw_, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
           1, &workspace);
  CK_CHECK(cudnnBackendFinalize, raw_);
}

BarePack::~BarePack() {
  if (raw_ != nullptr) CK_RELEASE(cudnnBackendDestroyDescriptor, raw_);
}

}  // namespace detail
}  // namespace cudnnkit
