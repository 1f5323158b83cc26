#pragma once

#include "check/tensors.hpp"
#include "check/verdict.hpp"

namespace cudnnkit::detail {

inline Verdict failure(std::string message) {
  return {Verdict::Outcome::failed, 0, 0, std::move(message)};
}

// The verdict on what a run has left in the tensors.
Verdict judge(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options);

// For the self-check. Every byte is still inspected, but only some hundred results are worked out
// on the CPU.
CheckOptions quick_options(Allowance allowance);

}  // namespace cudnnkit::detail
