#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph_data.hpp"

// A graph as one would hand it to cuDNN, with no rewriting: what the baselines are built from.
namespace cudnnkit::bench {

struct PlainTensor {
  std::string name;
  DataType type = f32;
  Dims dims;
  Dims strides;
  std::size_t alignment = 16;
  std::optional<detail::BufferId> node;  // Empty if it is virtual.
};

// Tensors are named by their positions.
struct PlainOperation {
  std::shared_ptr<const detail::Operator> op;
  std::vector<std::size_t> inputs;
  std::size_t output = 0;
};

struct Problem {
  std::vector<PlainTensor> tensors;
  std::vector<PlainOperation> operations;

  const PlainOperation& head() const { return operations.front(); }
  const PlainTensor& operand(std::size_t i) const { return tensors[head().inputs[i]]; }
  const PlainTensor& result() const { return tensors[operations.back().output]; }
};

// Empty unless the graph has only matmuls, convolutions and pointwise operations on tensors.
std::optional<Problem> plain_problem(const detail::GraphData& graph);

}  // namespace cudnnkit::bench
