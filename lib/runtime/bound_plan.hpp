#pragma once

#include <cudnnkit/plan.hpp>

#include "driver/capture.hpp"
#include "runtime/constants.hpp"
#include "runtime/executable.hpp"
#include "runtime/index_faults.hpp"
#include "runtime/overlaps.hpp"
#include "runtime/recorded_runs.hpp"
#include "runtime/step_timer.hpp"

namespace cudnnkit::detail {

// Where and with what one run is queued.
struct Queue {
  cudnnHandle_t handle;
  cudaStream_t stream;
  char* workspace;
  char* staging;  // For what is derived from constants in this very run.
  std::optional<Capture> capture;
  StepTimer* timer = nullptr;
};

// The slot that a binding is for. `number` counts the bindings from 1, and `call` starts an error.
std::size_t slot_for(const Executable& executable, const Binding& binding, std::size_t number,
                     std::uint64_t graph, const char* call);

// One plan's state on one context: its last pointers and variant packs.
// Everything is allocated here, so that a run allocates nothing unless it is recorded.
class BoundPlan {
 public:
  // With a recorder, runs that repeat are recorded there.
  BoundPlan(const std::shared_ptr<Executable>& executable, IndexFaults& faults,
            std::shared_ptr<const Recorder> recorder);

  bool abandoned() const { return owner_.expired(); }
  const Executable& executable() const { return executable_; }
  std::shared_ptr<const void> owner() const { return owner_.lock(); }

  // Takes the bindings of the graph with this id, checking that each slot gets one of its kind.
  // The constants that have no binding come from `loaded`, which may be null. If that leaves a fold
  // unchecked, it returns the plan to bind and run in place of this one, and else null.
  const std::shared_ptr<Executable>& bind(const Binding* bindings, std::size_t count,
                                          std::uint64_t graph, const LoadedConstants* loaded,
                                          ContextState& state);
  // For callers that fill every slot themselves.
  void set_pointer(std::size_t slot, const void* pointer);
  void set_number(std::size_t slot, Exact number);

  bool needs_staging() const { return needs_staging_; }
  // Checks the pointers that have changed, then queues the steps.
  void run(const Queue& queue);

 private:
  // Finds which steps must derive what `loaded` lacks, or what depends on a constant that is bound.
  void choose_forms(const LoadedConstants* loaded, ContextState& state);
  void check_pointers(const Queue& queue) const;
  void check_overlaps();
  void check_overlap(const Slot& output, const Slot& other) const;
  void point_steps(const Queue& queue);
  void check_bindings(const Queue& queue);
  // Brings `run_arguments_` up to date, and returns their recording if they have one.
  cudaGraphExec_t recording_for(const Queue& queue);
  void launch_steps(const Queue& queue);

  std::weak_ptr<Executable> owner_;
  Executable& executable_;
  Frame frame_;
  std::vector<LinkedStep::Arguments> arguments_;
  std::vector<Extent> extents_;
  std::vector<char> given_;      // By slot: bound in this call.
  std::vector<char> unchecked_;  // By slot.
  bool steps_current_ = false;

  // What `choose_forms` was last given: the id of the loaded constants or 0, and the slots bound.
  std::optional<std::uint64_t> chosen_for_;
  std::vector<char> chosen_with_;
  std::shared_ptr<Executable> variant_;
  std::vector<char> launches_;  // By step.
  BufferFlags is_form_;         // Whether a buffer is read from the loaded constants.
  BufferFlags derived_;
  BufferFlags needed_;
  bool needs_staging_ = false;
  const char* bound_staging_ = nullptr;  // Where the steps take the staging memory to be.

  std::optional<RecordedRuns> recorded_;
  // Two words for each slot, then the workspace, the staging memory and the loaded constants.
  RecordedRuns::Arguments run_arguments_;
};

}  // namespace cudnnkit::detail
