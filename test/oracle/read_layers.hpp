#pragma once

#include "core/names.hpp"
#include "oracle/read_problem.hpp"

namespace cudnnkit::test {

inline Dims dims_of(const nlohmann::json& list) { return list.get<std::vector<std::int64_t>>(); }

template <class Enum>
Enum named(const nlohmann::json& name) {
  return detail::find_named<Enum>(name.get<std::string>()).value();
}

// Each adds the layer, and returns the one result that the node names.
Value add_norm(Graph& graph, const nlohmann::json& node, const std::vector<Value>& operands);
Value add_attention(Graph& graph, const nlohmann::json& node, const std::vector<Value>& operands);

}  // namespace cudnnkit::test
