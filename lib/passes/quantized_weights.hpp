#pragma once

#include <optional>
#include <vector>

#include "ops/dequantize.hpp"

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
  explicit Origins(const Ir& ir);

  // Set if the matrix is codes that were dequantized, or converted, shifted and scaled by hand,
  // through any views.
  std::optional<QuantizedMatrix> quantized(const TensorView& matrix) const;
  // The positions of the nodes that make it wider than its codes, whatever else was done to it.
  std::vector<std::size_t> expansions(const TensorView& view) const;

 private:
  struct Trace;
  std::optional<QuantizedMatrix> follow(const TensorView& seen, Trace trace) const;

  const Nodes& nodes_;
  // For each temporary that one node writes.
  std::vector<std::optional<std::size_t>> writers_;
};

}  // namespace cudnnkit::detail
