#include "runtime/recorded_runs.hpp"

#include <algorithm>
#include <exception>

#include "backend/target_state.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t remembered = 8;
constexpr std::size_t most_spoilt = 3;

struct DestroyGraph {
  void operator()(cudaGraph_t graph) const { CK_RELEASE(cudaGraphDestroy, graph); }
};

// Null if another thread spoilt the capture, as cudaDeviceSynchronize does.
std::unique_ptr<CUgraph_st, DestroyGraph> captured(const Recorder& recorder,
                                                   const RecordedRuns::Work& work) {
  cudaStream_t stream = recorder.stream.raw();
  CK_CHECK(cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
  std::exception_ptr failure;
  try {
    work(recorder.handle.raw(), stream);
  } catch (...) {
    failure = std::current_exception();
  }
  // It must end whatever has failed, so no test may skip this call.
  cudaGraph_t raw = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &raw);
  std::unique_ptr<CUgraph_st, DestroyGraph> graph(raw);
  if (failure || status != cudaSuccess) static_cast<void>(cudaGetLastError());
  if (status == cudaErrorStreamCaptureInvalidated) return nullptr;
  if (failure) std::rethrow_exception(failure);
  require(status, "cudaStreamEndCapture");
  return graph;
}

}  // namespace

void RecordedRuns::Destroy::operator()(cudaGraphExec_t graph) const {
  if (!context.has_ended()) CK_RELEASE(cudaGraphExecDestroy, graph);
}

RecordedRuns::RecordedRuns(std::shared_ptr<const Recorder> recorder, std::size_t arguments)
    : recorder_(std::move(recorder)), recent_(remembered) {
  for (Arguments& each : recent_) each.reserve(arguments);
}

cudaGraphExec_t RecordedRuns::find(const Arguments& arguments) {
  const auto found =
      std::find_if(recordings_.begin(), recordings_.end(),
                   [&](const Recording& each) { return each.arguments == arguments; });
  if (found == recordings_.end()) return nullptr;
  std::rotate(recordings_.begin(), found, found + 1);
  return recordings_.front().graph.get();
}

bool RecordedRuns::is_repeat(const Arguments& arguments) {
  if (!recorder_) return false;
  if (const auto found = std::find(recent_.begin(), recent_.end(), arguments);
      found != recent_.end()) {
    found->clear();
    return true;
  }
  recent_[oldest_recent_++ % remembered] = arguments;
  return false;
}

cudaGraphExec_t RecordedRuns::record(const Arguments& arguments, const Work& work) {
  cudaGraphExec_t graph = nullptr;
  try {
    const RelaxedCapture relaxed;
    const auto steps = captured(*recorder_, work);
    if (!steps) {
      // A step that cannot be captured would spoil every try.
      if (++spoilt_in_a_row_ == most_spoilt) recorder_.reset();
      return nullptr;
    }
    spoilt_in_a_row_ = 0;
    CK_CHECK(cudaGraphInstantiateWithFlags, &graph, steps.get(), 0);
    Recording recording{arguments, {graph, {cuda_context_of(recorder_->handle)}}};
    if (recordings_.size() == remembered) recordings_.pop_back();
    recordings_.insert(recordings_.begin(), std::move(recording));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device_fault) throw;
    // If the fault is the step's own, launching it in the usual way will report it.
    recorder_.reset();
    return nullptr;
  }
  return graph;
}

}  // namespace cudnnkit::detail
