#pragma once

#include "graph/node_draft.hpp"

// Keeps arithmetic on whole numbers exact. A graph knows a bound on each value that is whole. While
// f32 holds that, the value is treated as any other, and beyond it the value is an int64.
namespace cudnnkit::detail {

// Of the first `count` operands of the draft; empty unless all are whole.
std::optional<std::vector<double>> bounds_of(const NodeDraft& draft, std::size_t count);

// A result within this bound, from the first `count` operands of the draft.
ResultSpec whole_result(const NodeDraft& draft, std::size_t count, const Dims& dims, double bound);
// A result that only holds elements of all the operands, and perhaps the number `other`.
ResultSpec chosen_result(const NodeDraft& draft, const Dims& dims, double other = 0);

// The bound on a pointwise result, given those of its data operands; empty if it need not be whole.
std::optional<double> pointwise_bound(const Pointwise& function, const std::vector<double>& bounds);

// If the value comes from scalars and literals alone, this is the same value computed with no loss
// to f32; any other is returned as it is. With a rule it is computed in int64 if its operations
// allow, and each scalar must then keep that rule. Otherwise it is computed in f64.
Value without_loss(Graph& graph, const Value& value, const std::optional<ScalarRule>& rule);

// The value, in a form that loses nothing on its way to a tensor of this type.
Value for_storing(Graph& graph, const Value& value, DataType type);

}  // namespace cudnnkit::detail
