#pragma once

#include <cudnnkit/plan.hpp>

#include "runtime/executable.hpp"
#include "runtime/overlaps.hpp"
#include "runtime/packed_constants.hpp"
#include "runtime/recorded_runs.hpp"
#include "runtime/step_timer.hpp"

namespace cudnnkit::detail {

// Where and with what one run is queued.
struct Queue {
  cudnnHandle_t handle;
  cudaStream_t stream;
  char* workspace;
  // Looked up only for a plan that has a workspace, packed constants or recordings.
  std::optional<Capture> capture;
  StepTimer* timer = nullptr;
};

// One plan's state on one context: its last pointers, variant packs and packed constants.
// Everything is allocated here, so that a run allocates nothing unless it is recorded.
class BoundPlan {
 public:
  // With a recorder, runs that repeat are recorded there.
  BoundPlan(const std::shared_ptr<Executable>& executable, MemorySource memory,
            std::shared_ptr<const Recorder> recorder);

  bool abandoned() const { return owner_.expired(); }

  // Takes the bindings of the graph with this id, checking that each slot gets one of its kind.
  void bind(const Binding* bindings, std::size_t count, std::uint64_t graph);
  bool records() const { return recorded_.has_value(); }
  // For callers that fill every slot themselves.
  void set_pointer(std::size_t slot, const void* pointer);
  void set_number(std::size_t slot, double number);

  // Checks the pointers that have changed, then queues the steps.
  void run(const Queue& queue);

 private:
  void check_pointers(const Queue& queue) const;
  void check_overlaps();
  void check_overlap(const Slot& output, const Slot& other) const;
  void point_steps(const Queue& queue);
  void check_bindings(const Queue& queue);
  // Brings `run_arguments_` up to date, and returns their recording if they have one.
  cudaGraphExec_t recording_for(const Queue& queue);
  // `from` is Frequency::once to pack the constants too.
  void launch_steps(const Queue& queue, Frequency from);

  std::weak_ptr<Executable> owner_;
  const Executable& executable_;
  Frame frame_;
  std::vector<LinkedStep::Arguments> arguments_;
  PackedConstants constants_;
  const char* bound_constants_ = nullptr;  // Where the steps take the packed constants to be.
  std::vector<Extent> extents_;
  std::vector<char> given_;      // By slot: bound in this call.
  std::vector<char> unchecked_;  // By slot.
  bool steps_current_ = false;
  std::optional<RecordedRuns> recorded_;
  // The pointer or number of each slot, then the workspace and the packed constants.
  RecordedRuns::Arguments run_arguments_;
};

}  // namespace cudnnkit::detail
