#pragma once

#include <cudnnkit/plan.hpp>

#include "runtime/executable.hpp"
#include "runtime/overlaps.hpp"
#include "runtime/packed_constants.hpp"
#include "runtime/step_timer.hpp"

namespace cudnnkit::detail {

// Where and with what one run is queued.
struct Queue {
  cudnnHandle_t handle;
  cudaStream_t stream;
  char* workspace;
  // Looked up only for a plan that has a workspace or packed constants.
  std::optional<Capture> capture;
  StepTimer* timer = nullptr;
};

// One plan's state on one context: its last pointers, variant packs and packed constants.
// Everything is allocated here, so that a run allocates nothing.
class BoundPlan {
 public:
  BoundPlan(const std::shared_ptr<Executable>& executable, MemorySource memory);

  bool abandoned() const { return owner_.expired(); }

  // Takes the bindings of the graph with this id, checking that each slot gets one of its kind.
  void bind(const Binding* bindings, std::size_t count, std::uint64_t graph);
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
};

}  // namespace cudnnkit::detail
