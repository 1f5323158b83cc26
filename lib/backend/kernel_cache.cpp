#include <cudnnkit/backend/engine.hpp>
#include <cudnnkit/backend/kernel_cache.hpp>
#include <mutex>
#include <nlohmann/json.hpp>
#include <vector>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

struct KernelCacheState {
  backend::Descriptor descriptor{
      cudnn_value<cudnnBackendDescriptorType_t>("CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR"),
      "kernel cache"};
  std::mutex mutex;
  std::vector<cudnnBackendDescriptorType_t> pattern;  // Empty until the first graph.
  // A cached kernel looks for its tensors by the ids that they had when it was compiled.
  std::vector<std::int64_t> ids;
};

namespace {

cudnnBackendAttributeName_t cache_attribute(const char* name) {
  return cudnn_value<cudnnBackendAttributeName_t>(cat("CUDNN_ATTR_KERNEL_CACHE_", name));
}

std::int64_t count_of(KernelCacheState& cache, const char* attribute) {
  require({"counting the kernels of a cache", {9, 27, 0}});
  const std::lock_guard lock(cache.mutex);
  return cache.pattern.empty() ? 0 : cache.descriptor.get<std::int64_t>(cache_attribute(attribute));
}

}  // namespace

void join_kernel_cache(const backend::KernelCache& cache, const backend::OperationGraph& graph) {
  std::vector<cudnnBackendDescriptorType_t> pattern;
  for (const backend::Operation& operation : graph.operations())
    pattern.push_back(operation.descriptor().type());
  std::vector<std::int64_t> ids;
  for (const backend::Tensor& tensor : tensors_in(graph.operations())) ids.push_back(tensor.id());
  KernelCacheState& state = *Access::state(cache);
  const std::lock_guard lock(state.mutex);
  std::optional<CudaContext>& cuda_context = Access::state(state.descriptor)->cuda_context;
  if (cuda_context) cuda_context->require_alive("the kernel cache");
  if (!state.pattern.empty() && pattern != state.pattern) {
    fail(ErrorKind::invalid_use,
         "operation graph: its kernel cache was first used for other operations. Give each pattern "
         "of operations a cache of its own.");
  }
  if (!state.ids.empty() && ids != state.ids) {
    fail(ErrorKind::invalid_use,
         "operation graph: its tensors have other ids than those of the first graph with its "
         "kernel cache, so a cached kernel would make illegal accesses. Give each tensor, virtual "
         "ones too, the same TensorBuilder::id in every graph.");
  }
  if (!state.pattern.empty()) return;
  state.descriptor.set(cache_attribute("OPERATION_GRAPH"), graph.descriptor()).finalize();
  cuda_context = state_of(graph.descriptor()).cuda_context;
  state.pattern = pattern;
  state.ids = ids;
}

void with_kernel_cache(const backend::KernelCache& cache,
                       const std::function<void(const backend::Descriptor&)>& work) {
  KernelCacheState& state = *Access::state(cache);
  const std::lock_guard lock(state.mutex);
  work(state.descriptor);
}

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

KernelCache::KernelCache() {
  detail::require({"a kernel cache", {9, 5, 0}});
  state_ = std::make_shared<detail::KernelCacheState>();
}

KernelCache KernelCache::from_json(const std::string& json) {
  detail::require({"the JSON of a kernel cache", {9, 10, 0}});
  KernelCache cache;
  try {
    const nlohmann::json saved = nlohmann::json::parse(json);
    saved.at("ids").get_to(cache.state_->ids);
    cache.state_->descriptor.set(detail::cache_attribute("JSON_REPRESENTATION"),
                                 saved.at("kernels").get<std::string>());
  } catch (const nlohmann::json::exception& error) {
    detail::fail(ErrorKind::invalid_use,
                 "KernelCache::from_json: the text is not what KernelCache::json gives: ",
                 error.what(), ".");
  }
  return cache;
}

std::string KernelCache::json() const {
  detail::require({"the JSON of a kernel cache", {9, 10, 0}});
  const std::lock_guard lock(state_->mutex);
  if (state_->pattern.empty())
    detail::fail(ErrorKind::invalid_use,
                 "the kernel cache has nothing to save. Build a graph with it first.");
  const std::string kernels =
      state_->descriptor.get_text(detail::cache_attribute("JSON_REPRESENTATION"));
  return nlohmann::json{{"ids", state_->ids}, {"kernels", kernels}}.dump();
}

bool KernelCache::holds(const EngineConfig& config) const {
  const std::lock_guard lock(state_->mutex);
  // cuDNN takes the question in the array, and gives the answer as its count.
  cudnnBackendDescriptor_t question = config.raw();
  return !state_->pattern.empty() &&
         state_->descriptor.get_raw(detail::cache_attribute("IS_ENGINECFG_KERNEL_CACHED"),
                                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &question) > 0;
}

std::int64_t KernelCache::size() const { return detail::count_of(*state_, "ENTRY_COUNT"); }
std::int64_t KernelCache::revision() const { return detail::count_of(*state_, "REVISION"); }

}  // namespace cudnnkit::backend
