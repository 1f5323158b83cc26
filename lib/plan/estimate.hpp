#pragma once

#include "engines/product_time.hpp"
#include "plan/route.hpp"

// How long each run of a part of a route should take, in microseconds.
namespace cudnnkit::detail {

double estimated_time(const Step& step, ComputeCapability card);
double estimated_time(const std::vector<Step>& steps, ComputeCapability card);

// What no route for the region beats.
double least_time(const Region& region, ComputeCapability card);
// What no engine beats on the region as it is.
double least_engine_time(const Region& region, ComputeCapability card);

// Method::winograd or Method::fft, if it should be clearly the fastest. cuDNN's heuristics seldom
// list those engines.
std::optional<Method> preferred_transform(const Region& region, ComputeCapability card);
inline EngineNote note_of(Method transform) {
  return transform == Method::fft ? EngineNote::fft : EngineNote::winograd;
}

// Whether a product is large enough, in work or in data, for its route to matter beside a launch.
bool is_worth_comparing(const Node& node);

}  // namespace cudnnkit::detail
