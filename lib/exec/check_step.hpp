#pragma once

#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/context.hpp>

#include "check/verdict.hpp"
#include "exec/linked_step.hpp"
#include "graph/graph_data.hpp"

// The self-check of a step that glue or cuBLASLt runs.
namespace cudnnkit::detail {

// A step alone, on tensors of its own, with a graph that computes the same.
struct IsolatedStep {
  GraphData graph;
  Step step;  // On the graph's buffers.
  CheckOptions options;
};

// Why random inputs cannot show whether the step is right; empty if they can.
Refusal obstacle_to_checking(const Region& region);

// For a step with no such obstacle.
IsolatedStep isolate(const Step& step, const Buffers& buffers);

// Runs it once on scratch tensors, and judges what it wrote. Empty if the check cannot be made now:
// the stream is capturing, or the tensors do not fit.
std::optional<Verdict> check_step(const Step& step, const Buffers& buffers,
                                  const backend::Handle& handle,
                                  const std::shared_ptr<Allocator>& allocator, GlueLoader& loader);

}  // namespace cudnnkit::detail
