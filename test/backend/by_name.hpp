// Runs a plan of the builders on chosen numbers, where random ones would not be valid.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cudnnkit/backend.hpp>
#include <map>

#include "backend/graph_state.hpp"
#include "backend/tensor_state.hpp"
#include "check/random.hpp"
#include "core/hash.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "ops/subgraph.hpp"
#include "reference/evaluation.hpp"
#include "support/device_buffer.hpp"

namespace cudnnkit::test {

using Numbers = std::vector<double>;
// The memory of each tensor, by name.
using Contents = std::map<std::string, Numbers>;

inline std::size_t span_of(const backend::Tensor& tensor) {
  return detail::span(tensor.dims(), tensor.strides()) * detail::state_of(tensor).vector_count;
}

// Adds random numbers for each input that has none.
inline Contents completed(const backend::OperationGraph& graph, Contents inputs) {
  for (const backend::Tensor& tensor : graph.bound_tensors()) {
    if (inputs.count(tensor.name()) > 0 || detail::is_written(graph.operations(), tensor)) continue;
    detail::Random random(detail::stable_hash(tensor.name()));
    Numbers& numbers = inputs[tensor.name()] = Numbers(span_of(tensor));
    for (double& number : numbers) number = detail::rounded(tensor.type(), 2 * random.unit() - 1);
  }
  return inputs;
}

// Device memory for a plan's tensors, in which the outputs start as NaN.
class Launch {
 public:
  Launch(const backend::ExecutionPlan& plan, const Contents& inputs)
      : plan_(plan), workspace_(plan.workspace_size()) {
    for (const backend::Tensor& tensor : graph().bound_tensors()) {
      const std::size_t size = size_of(tensor.type());
      std::vector<unsigned char> bytes(span_of(tensor) * size, 0xff);
      if (const auto given = inputs.find(tensor.name()); given != inputs.end()) {
        for (std::size_t i = 0; i < given->second.size(); ++i)
          detail::store_number(tensor.type(), given->second[i], &bytes.at(i * size));
      }
      memory_.emplace_back(bytes);
    }
  }

  backend::VariantPack pack() const {
    backend::VariantPackBuilder builder(plan_);
    for (std::size_t i = 0; i < memory_.size(); ++i)
      builder.bind(graph().bound_tensors()[i], memory_[i].data());
    return builder.workspace(workspace_.data(), workspace_.bytes()).build();
  }

  Contents read() const {
    Contents contents;
    for (std::size_t i = 0; i < memory_.size(); ++i) {
      const backend::Tensor& tensor = graph().bound_tensors()[i];
      const std::vector<unsigned char> bytes = memory_[i].read();
      for (std::size_t at = 0; at < bytes.size(); at += size_of(tensor.type()))
        contents[tensor.name()].push_back(detail::load_number(tensor.type(), &bytes[at]));
    }
    return contents;
  }

  Contents run() const {
    backend::execute(graph().target().handle().value(), pack());
    return read();
  }

 private:
  const backend::OperationGraph& graph() const { return plan_.config().graph(); }

  backend::ExecutionPlan plan_;
  DeviceBuffer<char> workspace_;
  std::vector<DeviceBuffer<unsigned char>> memory_;
};

// What the CPU gives for each output of a Graph, in logical order.
inline Contents reference_of(const Graph& graph, const Contents& inputs) {
  const detail::GraphData& data = detail::data_of(graph);
  std::vector<detail::Operand> operands(data.values.size());
  const std::map<std::string, detail::Elements> elements(inputs.begin(), inputs.end());
  for (detail::BufferId id = 0; id < operands.size(); ++id) {
    const detail::TensorView& view = data.values[id].view;
    if (data.values[id].kind == detail::ValueKind::input)
      operands[id] = detail::operand_over(elements.at(data.name_of(id)), view.dims, view.strides);
  }
  const detail::Evaluation evaluation(data, operands, {}, detail::Evaluation::Mode::dense);
  Contents outputs;
  for (detail::BufferId id = 0; id < operands.size(); ++id) {
    if (data.values[id].kind != detail::ValueKind::output) continue;
    for (std::int64_t i = 0; i < element_count(data.dims_of(id)); ++i)
      outputs[data.name_of(id)].push_back(evaluation.at(id, i).value);
  }
  return outputs;
}

inline Contents reference_of(const backend::OperationGraph& graph, const Contents& inputs) {
  return reference_of(detail::graph_of(graph), inputs);
}

// In the L2 norm. It is NaN if an element is.
inline double relative_error(const Numbers& got, const Numbers& expected) {
  REQUIRE(got.size() == expected.size());
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    errors += (got[i] - expected[i]) * (got[i] - expected[i]);
    squares += expected[i] * expected[i];
  }
  return std::sqrt(errors / squares);
}

}  // namespace cudnnkit::test
