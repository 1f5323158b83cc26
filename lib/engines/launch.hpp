#pragma once

#include <cudnnkit/backend/execution_plan.hpp>
#include <mutex>
#include <string>
#include <vector>

#include "driver/loaded_kernel.hpp"
#include "engines/pack_layout.hpp"

// Launching with no checks, for callers that have made them.
namespace cudnnkit::detail {

struct ExecutionPlanState {
  ExecutionPlanState(const backend::EngineConfig& config, std::size_t workspace)
      : config(config), layout(config.graph(), workspace) {}

  backend::EngineConfig config;
  PackLayout layout;
  // cuDNN's plans are not safe to launch from two threads at once.
  std::mutex launching;
  bool launched = false;
  // An empty kernel, if the plan `reads_too_early`. It starts only once all before it has ended.
  std::shared_ptr<const LoadedKernel> fence;
};

const PackLayout& layout_of(const backend::ExecutionPlan& plan);

// Must come before `launch`, unless no queued work writes what the plan's pointwise operations
// read.
void launch_fence(const backend::ExecutionPlan& plan, cudaStream_t stream);
void launch(cudnnHandle_t handle, const backend::ExecutionPlan& plan,
            cudnnBackendDescriptor_t pack);

// A variant pack that keeps no record, and so allocates nothing beyond what cuDNN does.
class BarePack {
 public:
  BarePack() = default;
  BarePack(const std::vector<std::int64_t>& ids, const std::vector<void*>& pointers,
           void* workspace);
  BarePack(BarePack&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  BarePack& operator=(BarePack&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~BarePack();

  cudnnBackendDescriptor_t raw() const { return raw_; }

 private:
  cudnnBackendDescriptor_t raw_ = nullptr;
};

// Throws library_call if the config is on the list of engines known to fail.
void refuse_known_fault(const backend::EngineConfig& config);

// A plan's JSON holds its compiled kernel, so restoring it skips the compilation.
std::string save_plan(const backend::ExecutionPlan& plan);
backend::ExecutionPlan restore_plan(const backend::EngineConfig& config, const std::string& json);

}  // namespace cudnnkit::detail
