#pragma once

#include "exec/linked_step.hpp"

namespace cudnnkit::detail {

// A route that is ready to launch on one device. It never changes, so anything may share it.
struct Program {
  // Loads the route's glue on the target's device, which must be current. The route may be one that
  // failed.
  Program(Route planned, const backend::Target& target, GlueLoader& loader);

  // Whether `output` may be bound to the very memory of `input`: every element of the input has
  // been read for the last time when that element of the output is first written.
  bool allows_in_place(BufferId output, BufferId input) const;

  Route route;
  int device = 0;
  std::optional<CudaContext> cuda_context;  // Empty if the target is a device profile.
  std::vector<LinkedStep> steps;
};

}  // namespace cudnnkit::detail
