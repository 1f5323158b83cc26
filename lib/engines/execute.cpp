#include <dlfcn.h>

#include <algorithm>
#include <cudnnkit/backend/variant_pack.hpp>
#include <mutex>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/target_state.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "driver/capture.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"
#include "engines/launch.hpp"

namespace cudnnkit::backend {
namespace {

void check_device(const char* call, const Handle& handle, const VariantPack& pack) {
  const Target& target = pack.plan().config().graph().target();
  if (!target.handle()) {
    detail::fail(ErrorKind::invalid_use, call, ": the plan was made for a description of ",
                 target.device_name(), ", and cannot run. Build its graph with a Handle.");
  }
  detail::cuda_context_of(*target.handle()).require_alive("the plan");
  if (target.handle()->device() != handle.device()) {
    detail::fail(ErrorKind::invalid_use, call, ": the plan was made for device ",
                 target.handle()->device(), " but the handle is on device ", handle.device(),
                 ". Build a plan for each device.");
  }
}

// Returns how many nodes the CUDA graph has.
std::size_t check_native_graph(const char* call, const Handle& handle, const VariantPack& pack,
                               cudaGraph_t graph) {
  detail::require({call, {9, 5, 0}});
  check_device(call, handle, pack);
  const Engine engine = pack.plan().config().engine();
  const std::vector<cudnnBackendBehaviorNote_t> notes = engine.behavior_notes();
  if (std::count(notes.begin(), notes.end(),
                 detail::enum_value("CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API")) == 0) {
    detail::fail(ErrorKind::invalid_use, call, ": engine ", engine.index(),
                 " lacks the note SUPPORTS_CUDA_GRAPH_NATIVE_API. Call execute between "
                 "cudaStreamBeginCapture and cudaStreamEndCapture, which works for every engine.");
  }
  if (graph == nullptr)
    detail::fail(ErrorKind::invalid_use, call,
                 ": the CUDA graph is null. Call cudaGraphCreate first.");
  std::size_t nodes = 0;
  CK_CHECK(cudaGraphGetNodes, graph, nullptr, &nodes);
  return nodes;
}

// The function is looked up by name, so that the library still loads with a cuDNN that lacks it.
void call_native(const char* function, const Handle& handle, const VariantPack& pack,
                 cudaGraph_t graph) {
  using Function = cudnnStatus_t (*)(cudnnHandle_t, cudnnBackendDescriptor_t,
                                     cudnnBackendDescriptor_t, cudaGraph_t);
  const auto call = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, function));
  if (call == nullptr)
    detail::fail(ErrorKind::broken_installation, "the loaded cuDNN has no ", function,
                 ". Run `cudnnkit doctor` for the cause.");
  const detail::DeviceScope scope(detail::cuda_context_of(handle));
  const std::lock_guard lock(detail::Access::state(pack.plan())->launching);
  detail::require(
      detail::call_through_seam(
          function, [&] { return call(handle.raw(), pack.plan().raw(), pack.raw(), graph); }),
      function);
}

}  // namespace

void execute(const Handle& handle, const VariantPack& pack) {
  check_device("execute", handle, pack);
  const detail::DeviceScope scope(detail::cuda_context_of(handle));
  cudaStream_t stream = handle.stream();
  if (const std::optional<detail::Capture> capture = detail::capture_of(stream))
    detail::keep_for_graph(*capture, detail::Access::state(pack.plan().descriptor()));
  detail::launch_fence(pack.plan(), stream);
  detail::launch(handle.raw(), pack.plan(), pack.raw());
}

void populate_cuda_graph(const Handle& handle, const VariantPack& pack, cudaGraph_t graph) {
  if (check_native_graph("populate_cuda_graph", handle, pack, graph) > 0) {
    detail::fail(ErrorKind::invalid_use,
                 "populate_cuda_graph: the CUDA graph already has nodes. Populate an empty one, "
                 "and add that with cudaGraphAddChildGraphNode.");
  }
  call_native("cudnnBackendPopulateCudaGraph", handle, pack, graph);
  detail::keep_for_graph(graph, detail::Access::state(pack.plan().descriptor()));
}

void update_cuda_graph(const Handle& handle, const VariantPack& pack, cudaGraph_t graph) {
  if (check_native_graph("update_cuda_graph", handle, pack, graph) == 0) {
    detail::fail(ErrorKind::invalid_use,
                 "update_cuda_graph: the CUDA graph is empty. Call populate_cuda_graph first.");
  }
  call_native("cudnnBackendUpdateCudaGraph", handle, pack, graph);
}

}  // namespace cudnnkit::backend
