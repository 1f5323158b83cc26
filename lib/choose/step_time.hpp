#pragma once

#include "choose/candidates.hpp"

// The roofline, applied to regions and steps. Times are in microseconds, and what runs once is
// free.
namespace cudnnkit::detail {

// Of one launch that wastes nothing.
double ideal_time(const Region& region, ComputeCapability card);
// Whether that launch would wait for memory, and not for arithmetic.
bool is_bound_by_memory(const Region& region, ComputeCapability card);

// Of a launch that reads these tensors and writes as much.
double pass_time(const TensorViews& tensors, ComputeCapability card);
// How long glue's kernel for this matmul takes beyond its launch and its traffic with memory.
double fused_matmul_delay(const Region& matmul, ComputeCapability card);

double likely_time(const Step& step, ComputeCapability card);
double likely_time(const Solution& solution, ComputeCapability card);

// With the best kind of engine that each step could get.
double likely_time(const Candidate& candidate, ComputeCapability card);

}  // namespace cudnnkit::detail
