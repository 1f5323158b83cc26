#include "holds.hpp"

#include <algorithm>
#include <cudnnkit/error.hpp>

#include "core/text.hpp"
#include "driver/capture.hpp"
#include "driver/device.hpp"

namespace cudnnkit::python {
namespace {

namespace nb = nanobind;

cudaStream_t handle_of(const nb::object& stream) {
  const nb::object handle =
      nb::hasattr(stream, "__cuda_stream__") ? stream.attr("__cuda_stream__")()[1] : stream;
  std::uintptr_t address = 0;
  if (!stream.is_none() && !nb::try_cast(handle, address)) {
    detail::fail(ErrorKind::invalid_use, "the stream is a ", nb::inst_name(stream).c_str(),
                 ". Give its handle as an integer, such as PyTorch's `stream.cuda_stream`.");
  }
  detail::require_gpu();
  return reinterpret_cast<cudaStream_t>(address);
}

bool are_same(const Held& a, const Held& b) {
  const auto is_object = [](const nb::object& x, const nb::object& y) { return x.is(y); };
  const auto is_memory = [](const ReadOnlyArray& x, const ReadOnlyArray& y) {
    return x.data() == y.data();
  };
  return std::equal(a.objects.begin(), a.objects.end(), b.objects.begin(), b.objects.end(),
                    is_object) &&
         std::equal(a.arrays.begin(), a.arrays.end(), b.arrays.begin(), b.arrays.end(), is_memory);
}

ContextOptions options_of(cudaStream_t stream, const std::optional<PlanCache>& cache) {
  ContextOptions options = ContextOptions().stream(stream);
  return cache ? options.cache(*cache) : options;
}

}  // namespace

HoldingStream::HoldingStream(const nb::object& stream)
    : owner_(stream), raw_(handle_of(stream)), cuda_context_(detail::CudaContext::current()) {}

HoldingStream::~HoldingStream() {
  if (queued_.empty() || cuda_context_.has_ended()) return;
  const detail::DeviceScope scope(cuda_context_, std::nothrow);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  static_cast<void>(cudaStreamIsCapturing(raw_, &capture));
  const nb::gil_scoped_release release;
  // After a fault nothing runs any more, so the tensors may go either way.
  if (capture == cudaStreamCaptureStatusNone) {
    static_cast<void>(cudaStreamSynchronize(raw_));
  } else {
    // Waiting would spoil the capture, so they are kept for good.
    static auto& kept = *new std::list<Run>;  // NOLINT(bugprone-unhandled-exception-at-new)
    const nb::gil_scoped_acquire acquired;
    kept.splice(kept.end(), queued_);
  }
}

void HoldingStream::hold(Held held) {
  if (!queued_.empty() && are_same(queued_.back().held, held)) {
    queued_.back().has_repeated = true;
    return;
  }
  const detail::DeviceScope scope(cuda_context_);
  if (detail::capture_of(raw_)) return;
  const detail::RelaxedCapture relaxed;
  if (!queued_.empty() && std::exchange(queued_.back().has_repeated, false))
    queued_.back().ended.record(raw_);
  if (spare_.empty()) spare_.emplace_back();
  spare_.front().held = std::move(held);
  queued_.splice(queued_.end(), spare_, spare_.begin());
  queued_.back().ended.record(raw_);
  release_ended_runs();
}

void HoldingStream::release_ended_runs() {
  while (queued_.size() > 1) {
    if (cudaEventQuery(queued_.front().ended.raw()) != cudaSuccess) {
      static_cast<void>(cudaGetLastError());  // The host program would take it for its own.
      return;
    }
    // Freeing a tensor can run Python code, so it waits until the lists are in order.
    const Held ended = std::exchange(queued_.front().held, {});
    spare_.splice(spare_.end(), queued_, queued_.begin());
  }
}

HoldingContext::HoldingContext(const nb::object& given, const std::optional<PlanCache>& cache)
    : stream(given), context(options_of(stream.raw(), cache)) {}

}  // namespace cudnnkit::python
