#pragma once

#include "check/tensors.hpp"
#include "check/verdict.hpp"

namespace cudnnkit::detail {

inline Verdict failure(std::string message) {
  return {Verdict::Outcome::failed, 0, 0, std::move(message)};
}

// The verdict on what a run has left in the tensors.
Verdict judge(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options);

}  // namespace cudnnkit::detail
