#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cudnnkit/backend.hpp>
#include <cudnnkit/graph.hpp>
#include <future>

#include "driver/device.hpp"
#include "exec/self_check.hpp"
#include "route_check/check.hpp"
#include "support/device_buffer.hpp"
#include "support/runner.hpp"

namespace cudnnkit::test {

// Runs a plan of the builders, and compares it with the f64 reference of `twin`: a Graph that says
// the same, and gives its tensors the same names.
inline detail::Verdict verdict_of(const backend::ExecutionPlan& plan, const Graph& twin,
                                  const detail::CheckOptions& options = {}) {
  const backend::OperationGraph& graph = plan.config().graph();
  const detail::Buffers& buffers = detail::data_of(twin).ir.buffers;
  const DeviceBuffer<char> workspace(plan.workspace_size());
  const auto launch = [&](const std::vector<void*>& pointers, const std::vector<double>& scalars) {
    backend::VariantPackBuilder pack(plan);
    for (const backend::Tensor& tensor : graph.bound_tensors()) {
      const auto same = [&](const detail::Buffer& each) { return each.name == tensor.name(); };
      const std::size_t node = std::find_if(buffers.begin(), buffers.end(), same) - buffers.begin();
      if (tensor.residence() == backend::Residence::by_value) {
        pack.value(tensor, scalars.at(node));
      } else {
        pack.bind(tensor, pointers.at(node));
      }
    }
    pack.workspace(workspace.data(), workspace.bytes());
    backend::execute(graph.target().handle().value(), pack.build());
  };
  return detail::check_on_device(detail::data_of(twin), launch, options);
}

inline void expect_right(const backend::ExecutionPlan& plan, const Graph& twin,
                         Precision precision = Precision::exact) {
  const detail::Verdict verdict = verdict_of(plan, twin, {precision});
  CHECK_MESSAGE(verdict.passed(), "engine ", plan.config().engine().index(), ": ", verdict.message);
}

// Which engines a card has is up to cuDNN. Only where the tests have been run is a refusal a
// failure.
inline bool excuses_refusal(const Error& error, const std::string& what) {
  if (error.kind() != ErrorKind::no_route ||
      detail::is_tested(detail::current_card().capability, detail::cudnn_version()))
    return false;
  report_skipped(what + ": " + error.what());
  return true;
}

// Checks `first_plan` under the policy, if the card has an engine.
inline void expect_right(const backend::OperationGraph& graph, const Graph& twin,
                         const Policy& policy = {}) {
  try {
    expect_right(backend::first_plan(graph, policy), twin, policy.precision());
  } catch (const Error& error) {
    if (!excuses_refusal(error, "first_plan")) FAIL_CHECK(std::string(error.what()));
  }
}

// Adds a tensor of the builders to the twin, as an input.
inline Value input_like(Graph& twin, const backend::Tensor& tensor) {
  return twin.input(tensor.name(), tensor.dims(),
                    Storage(Layout::strided(tensor.strides())).type(tensor.type()));
}

inline void output_like(Graph& twin, const backend::Tensor& tensor, const Value& value) {
  twin.output(tensor.name(), value, Storage(Layout::strided(tensor.strides())).type(tensor.type()));
}

inline Value pointwise_of(Graph& twin, const Pointwise& op, const std::vector<Value>& v) {
  if (v.size() == 1) return twin.pointwise(op, v[0]);
  return v.size() == 2 ? twin.pointwise(op, v[0], v[1]) : twin.pointwise(op, v[0], v[1], v[2]);
}

// Calls `plan(handle)` on each trial from several threads, since each compiles a kernel.
template <class Trial>
void plan_side_by_side(std::vector<Trial>& trials) {
  constexpr std::size_t threads = 8;
  std::vector<std::future<void>> workers;
  for (std::size_t first = 0; first < threads; ++first) {
    workers.push_back(std::async(std::launch::async, [&trials, first] {
      const backend::Handle handle;
      for (std::size_t i = first; i < trials.size(); i += threads) trials[i].plan(handle);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

inline bool has_ampere(const backend::Target& target) {
  return target.compute_capability().major >= 8;
}

}  // namespace cudnnkit::test
