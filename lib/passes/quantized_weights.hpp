#pragma once

#include <optional>
#include <vector>

#include "ops/dequantize.hpp"
#include "passes/dataflow.hpp"

namespace cudnnkit::detail {

// A matrix [K, N] as the operator and the operands that give it.
struct QuantizedMatrix {
  Dequantize op;
  TensorViews operands;
};

// Finds out how the operands of matmuls were made, among lowered nodes.
class Origins {
 public:
  // The nodes must outlive it.
  explicit Origins(const Ir& ir) : nodes_(ir.nodes), flow_(ir.nodes) {}

  // Set if the matrix is codes that were dequantized, or converted, shifted and scaled by hand,
  // through any views.
  std::optional<QuantizedMatrix> quantized(const TensorView& matrix) const;
  // The positions of the nodes that make it wider than its codes, whatever else was done to it.
  std::vector<std::size_t> expansions(const TensorView& view) const;
  // Whether it is a constant, or several that were joined.
  bool is_constant(const TensorView& view) const;

 private:
  struct Trace;
  std::optional<QuantizedMatrix> follow(const TensorView& seen, Trace trace) const;
  // The one node that writes its buffer, if that leaves no gaps.
  std::optional<std::size_t> maker_of(const TensorView& view) const;

  const Nodes& nodes_;
  Dataflow flow_;
};

}  // namespace cudnnkit::detail
