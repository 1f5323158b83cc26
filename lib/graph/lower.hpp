#pragma once

#include <cudnnkit/policy.hpp>
#include <vector>

#include "graph/graph_data.hpp"
#include "graph/task.hpp"

// From a graph to tasks: operations on memory, then groups of them, then room for what passes
// between the groups.
namespace cudnnkit::detail {

struct Operations {
  Buffers buffers;
  // In an order that can run. Those that overwrite an input come last, and read only temporaries.
  std::vector<Op> ops;
};
// Gives every value a layout and a type, and drops what no output needs.
Operations lower_to_operations(const GraphData& graph, const Policy& policy);

// Joins operations that could share one launch, and marks results that need no memory.
std::vector<Task> group_into_tasks(const std::vector<Op>& ops);

// Places the temporaries that tasks store; those whose lives do not overlap share memory.
// Returns, for each task, the offset from which the workspace is free while it runs.
std::vector<std::size_t> place_temporaries(const std::vector<Task>& tasks, Buffers& buffers);

// The types that a matmul or convolution of these operands may write.
inline bool is_result_type(DataType operands, DataType result) {
  return result == operands || (size_of(operands) == 2 && result == f32);
}

}  // namespace cudnnkit::detail
