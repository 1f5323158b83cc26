#pragma once

#include "ir/node.hpp"

// Showing the operands of elementwise nodes as their results are shown.
namespace cudnnkit::detail {

// `seen` is a view of an elementwise result, `made`, which is dense. This gives the view of
// `operand` that has the same elements of it, if strides can.
std::optional<TensorView> through(const TensorView& seen, const TensorView& made,
                                  const TensorView& operand);

// Elementwise nodes whose loops meet some memory as `from` shows it, made to meet it as `to` does.
// Empty unless both show all of the same elements once, and strides can show the other tensors so.
std::optional<Nodes> looping_as(Nodes nodes, TensorView from, TensorView to);

}  // namespace cudnnkit::detail
