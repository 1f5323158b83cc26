#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cudnnkit/backend.hpp>
#include <cudnnkit/graph.hpp>

#include "check/check.hpp"
#include "support/device_buffer.hpp"

namespace cudnnkit::test {

// Runs a plan of the builders, and compares it with the f64 reference of `twin`: a Graph that says
// the same, and gives its tensors the same names.
inline detail::Verdict verdict_of(const backend::ExecutionPlan& plan, const Graph& twin,
                                  Precision precision = Precision::exact) {
  const backend::OperationGraph& graph = plan.config().graph();
  const std::vector<detail::Node>& nodes = detail::data_of(twin).nodes;
  const DeviceBuffer<char> workspace(plan.workspace_size());
  const auto launch = [&](const std::vector<void*>& pointers, const std::vector<double>& scalars) {
    backend::VariantPackBuilder pack(plan);
    for (const backend::Tensor& tensor : graph.bound_tensors()) {
      const auto same = [&](const detail::Node& node) { return node.name == tensor.name(); };
      const std::size_t node = std::find_if(nodes.begin(), nodes.end(), same) - nodes.begin();
      if (tensor.residence() == backend::Residence::by_value) {
        pack.value(tensor, scalars.at(node));
      } else {
        pack.bind(tensor, pointers.at(node));
      }
    }
    pack.workspace(workspace.data(), workspace.bytes());
    backend::execute(graph.target().handle().value(), pack.build());
  };
  return detail::check_on_device(detail::data_of(twin), launch, {precision});
}

inline void expect_right(const backend::ExecutionPlan& plan, const Graph& twin,
                         Precision precision = Precision::exact) {
  const detail::Verdict verdict = verdict_of(plan, twin, precision);
  CHECK_MESSAGE(verdict.passed(), "engine ", plan.config().engine().index(), ": ", verdict.message);
}

inline void expect_right(const backend::OperationGraph& graph, const Graph& twin,
                         Precision precision = Precision::exact) {
  CHECK_NOTHROW(
      expect_right(backend::first_plan(graph, Policy{}.precision(precision)), twin, precision));
}

// Adds a tensor of the builders to the twin, as an input.
inline Value input_like(Graph& twin, const backend::Tensor& tensor) {
  return twin.input(tensor.name(), tensor.dims(),
                    Storage(Layout::strided(tensor.strides())).type(tensor.type()));
}

inline void output_like(Graph& twin, const backend::Tensor& tensor, const Value& value) {
  twin.output(tensor.name(), value, Storage(Layout::strided(tensor.strides())).type(tensor.type()));
}

inline bool has_ampere(const backend::Target& target) {
  return target.compute_capability().major >= 8;
}

}  // namespace cudnnkit::test
