#pragma once

#include <cudnnkit/allocator.hpp>
#include <cudnnkit/backend/execution_plan.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "check/verdict.hpp"

namespace cudnnkit::detail {

// Whether a product also runs on NaNs, on infinities and on sums near the largest f16.
enum class Extremes { tried, untried };

struct EngineCheck {
  backend::Handle handle;
  Precision precision = Precision::exact;
  Extremes extremes = Extremes::tried;
  std::shared_ptr<Allocator> allocator{};
  // For each bound tensor, its number if it is passed by value and that is known. May be empty.
  std::vector<std::optional<double>> numbers{};
};

// Runs the plan on scratch tensors, and judges what it wrote. A launch that cuDNN refuses is a
// failure. Empty if the check cannot be made now: the stream is capturing, or the tensors do not
// fit. Throws device_fault with the engine's name.
std::optional<Verdict> check_engine(const backend::ExecutionPlan& plan, const EngineCheck& check);

}  // namespace cudnnkit::detail
