#pragma once

#include <doctest/doctest.h>

#include <vector>

#include "core/access.hpp"
#include "reference/evaluation.hpp"

namespace cudnnkit::test {

using Numbers = std::vector<double>;

// `memory` has the contents of each input, in the order of their declaration.
inline std::vector<detail::Estimate> estimate(const Graph& graph, const Value& value,
                                              const std::vector<Numbers>& memory) {
  const detail::GraphData& data = detail::data_of(graph);
  REQUIRE(detail::Access::graph(value) == data.id);
  std::vector<detail::Operand> inputs(data.values.size());
  const std::vector<detail::Elements> elements(memory.begin(), memory.end());
  std::size_t next = 0;
  for (detail::BufferId id = 0; id < data.values.size(); ++id) {
    const detail::GraphValue& each = data.values[id];
    if (each.kind != detail::ValueKind::input) continue;
    inputs[id] = detail::operand_over(elements.at(next++), each.view.dims, each.view.strides);
  }
  const detail::Evaluation evaluation(data, inputs, Precision::exact,
                                      detail::Evaluation::Mode::dense);
  std::vector<detail::Estimate> estimates;
  for (std::int64_t i = 0; i < element_count(value.dims()); ++i) {
    estimates.push_back(evaluation.at(detail::Access::id(value), i));
  }
  return estimates;
}

inline Numbers evaluate(const Graph& graph, const Value& value,
                        const std::vector<Numbers>& memory) {
  Numbers values;
  for (const detail::Estimate& each : estimate(graph, value, memory)) values.push_back(each.value);
  return values;
}

}  // namespace cudnnkit::test
