#pragma once

#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/context.hpp>
#include <list>
#include <vector>

#include "driver/cuda_context.hpp"
#include "driver/event.hpp"
#include "tensors.hpp"

namespace cudnnkit::python {

// What queued work reads or writes.
struct Held {
  std::vector<nanobind::object> objects;
  std::vector<ReadOnlyArray> arrays;
};

// A stream that keeps alive the tensors of its queued work, since Python would free them as soon as
// their names go. Its functions are called with the GIL held.
class HoldingStream {
 public:
  // `stream` is None, a handle as an integer, or an object with `__cuda_stream__`.
  explicit HoldingStream(const nanobind::object& stream);
  HoldingStream(const HoldingStream&) = delete;
  HoldingStream& operator=(const HoldingStream&) = delete;
  ~HoldingStream();

  cudaStream_t raw() const { return raw_; }

  // Holds these until the work that is now queued has ended, and lets go of those of earlier work
  // that has. Inside a capture it holds nothing, as the CUDA graph's owner then must.
  void hold(Held held);
  // `wait` must wait for the stream. It is called without the GIL.
  template <class Wait>
  void release_after(const Wait& wait) {
    // Other threads may queue more meanwhile, which is not waited for.
    std::list<Run> waited = std::exchange(queued_, {});
    try {
      const nanobind::gil_scoped_release release;
      wait();
    } catch (...) {
      for (Run& run : waited) hold(std::move(run.held));
      throw;
    }
  }

 private:
  struct Run {
    detail::Event ended{detail::Event::Use::ordering};
    Held held;
    // A loop over the same tensors needs no event for each run, so `ended` may be too early.
    bool has_repeated = false;
  };

  void release_ended_runs();

  nanobind::object owner_;
  cudaStream_t raw_;
  detail::CudaContext cuda_context_;
  std::list<Run> queued_;
  std::list<Run> spare_;  // Their events are used again.
};

struct HoldingContext {
  HoldingContext(const nanobind::object& given, const std::optional<PlanCache>& cache);

  HoldingStream stream;
  Context context;
};

struct HoldingHandle {
  explicit HoldingHandle(const nanobind::object& given) : stream(given), handle(stream.raw()) {}
  operator backend::Target() const { return handle; }

  HoldingStream stream;
  backend::Handle handle;
};

}  // namespace cudnnkit::python
