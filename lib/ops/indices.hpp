#pragma once

#include "graph/node_draft.hpp"

// What the operations that take indices ask of them.
namespace cudnnkit::detail {

// The indices at which `extent` elements fit into an axis of `size`.
struct IndexRange {
  OutOfRange rule = OutOfRange::error;
  std::int64_t size = 0;
  std::int64_t extent = 1;

  std::int64_t lowest() const { return rule == OutOfRange::from_end ? -size : 0; }
  std::int64_t highest() const { return size - extent; }
};

// For Operator::index_subject. `name` is empty for indices that come from no tensor of the user's.
std::string index_subject(std::string_view operation, const std::string& name,
                          const IndexRange& range);

// Checks what is known of the draft's last operand while the graph is built, and returns the rule
// that it must keep if it is a scalar. `x` is the tensor that it points into.
std::optional<ScalarRule> check_indices(NodeDraft& draft, const Named& x, const IndexRange& range);

// The value in an integer type. It also adds the rule, if there is one, to the graph.
Value as_indices(Graph& graph, const Value& value, const std::optional<ScalarRule>& rule);

}  // namespace cudnnkit::detail
