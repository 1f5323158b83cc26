#pragma once

#include <cudnnkit/plan.hpp>
#include <vector>

#include "driver/status.hpp"

namespace cudnnkit::detail {

// A plan's run, captured once.
class CapturedRun {
 public:
  CapturedRun(Context& context, const Plan& plan, const std::vector<Binding>& bindings,
              const Constants& constants = {})
      : CapturedRun() {  // Delegating makes the destructor run if a later call throws.
    CK_CHECK(cudaStreamBeginCapture, context.stream(), cudaStreamCaptureModeGlobal);
    try {
      plan.run(context, constants, bindings);
    } catch (...) {
      // A stream left capturing would spoil every later case.
      CK_RELEASE(cudaStreamEndCapture, context.stream(), &graph_);
      throw;
    }
    CK_CHECK(cudaStreamEndCapture, context.stream(), &graph_);
    CK_CHECK(cudaGraphInstantiateWithFlags, &executable_, graph_, 0);
  }
  CapturedRun(const CapturedRun&) = delete;
  CapturedRun& operator=(const CapturedRun&) = delete;
  ~CapturedRun() {
    if (executable_ != nullptr) CK_RELEASE(cudaGraphExecDestroy, executable_);
    if (graph_ != nullptr) CK_RELEASE(cudaGraphDestroy, graph_);
  }

  void launch(cudaStream_t stream) const { CK_CHECK(cudaGraphLaunch, executable_, stream); }

  std::size_t kernels() const {
    std::size_t count = 0;
    CK_CHECK(cudaGraphGetNodes, graph_, nullptr, &count);
    std::vector<cudaGraphNode_t> nodes(count);
    if (count > 0) CK_CHECK(cudaGraphGetNodes, graph_, nodes.data(), &count);
    std::size_t kernels = 0;
    for (cudaGraphNode_t node : nodes) {
      cudaGraphNodeType type{};
      CK_CHECK(cudaGraphNodeGetType, node, &type);
      if (type == cudaGraphNodeTypeKernel) ++kernels;
    }
    return kernels;
  }

 private:
  CapturedRun() = default;

  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace cudnnkit::detail
