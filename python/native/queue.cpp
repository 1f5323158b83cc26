#include "queue.hpp"

#include <cudnnkit/error.hpp>

#include "core/text.hpp"
#include "driver/capture.hpp"

namespace cudnnkit::python {
namespace {

namespace nb = nanobind;

ContextOptions options_of(const nb::object& stream, const std::optional<PlanCache>& cache) {
  const nb::object handle =
      nb::hasattr(stream, "__cuda_stream__") ? stream.attr("__cuda_stream__")()[1] : stream;
  std::uintptr_t address = 0;
  if (!stream.is_none() && !nb::try_cast(handle, address)) {
    detail::fail(ErrorKind::invalid_use, "the stream is a ", nb::inst_name(stream).c_str(),
                 ". Give its handle as an integer, such as PyTorch's `stream.cuda_stream`.");
  }
  ContextOptions options = ContextOptions().stream(reinterpret_cast<cudaStream_t>(address));
  if (cache) options.cache(*cache);
  return options;
}

}  // namespace

Queue::Queue(const nb::object& stream, const std::optional<PlanCache>& cache)
    : stream_(stream),
      context_(options_of(stream, cache)),
      cuda_context_(detail::current_cuda_context()) {}

Queue::~Queue() {
  if (queued_.empty()) return;
  const detail::RelaxedCapture relaxed;
  const nb::gil_scoped_release release;
  // After a fault nothing runs any more, so the arrays may go either way.
  static_cast<void>(cudaEventSynchronize(queued_.back().ended.raw()));
}

void Queue::hold(std::vector<ReadOnlyArray> arrays) {
  const detail::DeviceScope scope(cuda_context_);
  if (detail::capture_of(context_.stream())) return;
  const detail::RelaxedCapture relaxed;
  if (spare_.empty()) spare_.emplace_back();
  spare_.front().arrays = std::move(arrays);
  queued_.splice(queued_.end(), spare_, spare_.begin());
  queued_.back().ended.record(context_.stream());
  release_ended_runs();
}

void Queue::synchronize() {
  {
    const nb::gil_scoped_release release;
    context_.synchronize();
  }
  const detail::RelaxedCapture relaxed;
  release_ended_runs();
}

void Queue::release_ended_runs() {
  while (!queued_.empty()) {
    if (cudaEventQuery(queued_.front().ended.raw()) != cudaSuccess) {
      static_cast<void>(cudaGetLastError());  // The host program would take it for its own.
      return;
    }
    // Freeing a tensor can run Python code, so it waits until the lists are in order.
    const std::vector<ReadOnlyArray> ended = std::move(queued_.front().arrays);
    spare_.splice(spare_.end(), queued_, queued_.begin());
  }
}

}  // namespace cudnnkit::python
