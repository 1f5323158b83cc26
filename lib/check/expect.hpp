#pragma once

#include <optional>

#include "check/compare.hpp"
#include "reference/evaluation.hpp"

namespace cudnnkit::detail {

// The reference's results for a graph: all of them, or for a large graph a sample.
class Expectations {
 public:
  Expectations(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options);

  // For an output or update. A sample has the first and last elements, and those in `wanted`.
  // It is empty if even one element would cost too much.
  Expected of(BufferId node, const std::vector<std::int64_t>& wanted) const;

 private:
  Expected sample(BufferId node, const std::vector<std::int64_t>& wanted) const;

  const GraphData& graph_;
  const TestTensors& tensors_;
  CheckOptions options_;
  std::optional<Evaluation> dense_;
};

}  // namespace cudnnkit::detail
