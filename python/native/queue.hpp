#pragma once

#include <cudnnkit/context.hpp>
#include <list>
#include <vector>

#include "driver/driver.hpp"
#include "driver/event.hpp"
#include "tensors.hpp"

namespace cudnnkit::python {

// A context that keeps alive the tensors of the runs that it has queued, since Python would free
// them as soon as their names go. Its functions are called with the GIL held.
class Queue {
 public:
  // `stream` is None, a handle as an integer, or an object with `__cuda_stream__`.
  Queue(const nanobind::object& stream, const std::optional<PlanCache>& cache);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  Context& context() { return context_; }

  // Holds the arrays until the work that is now queued has ended, and lets go of those of earlier
  // work that has. Inside a capture it holds nothing, as the CUDA graph's owner then must.
  void hold(std::vector<ReadOnlyArray> arrays);
  void synchronize();

 private:
  struct Run {
    detail::Event ended{detail::Event::Use::ordering};
    std::vector<ReadOnlyArray> arrays;
  };

  void release_ended_runs();

  nanobind::object stream_;
  Context context_;
  CUcontext cuda_context_;
  std::list<Run> queued_;
  std::list<Run> spare_;  // Their events are used again.
};

}  // namespace cudnnkit::python
