#pragma once

#include <cudnnkit/graph.hpp>
#include <cudnnkit/pointwise.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Any pointwise mode, with the operands that the mode names.
struct Elementwise final : OperatorOf<Elementwise, Family::elementwise> {
  static constexpr const char* stored_name = "pointwise";

  Pointwise function = PointwiseMode::identity;
  Numbers computes = Numbers::real;

  Elementwise() = default;
  explicit Elementwise(const Pointwise& pointwise, Numbers kind = Numbers::real)
      : function(pointwise), computes(kind) {}

  void fields(FieldVisitor& field) override;
  std::string title(const Node& node) const override;
  Numbers numbers() const override { return computes; }
  std::size_t data_operands(std::size_t operands) const override {
    return function.mode() == PointwiseMode::select ? 2 : operands;
  }
  bool commutes_with_rounding(DataType type) const override;
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::pointwise; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  ElementFunction element_function() const override;
};

// Whether the node is this mode, with every parameter at its default.
bool is_plain(const Node& node, PointwiseMode mode);

// Graph::pointwise, for any number of operands.
Value add_pointwise(Graph& graph, Pointwise function, std::vector<Value> operands);

// The numbers first, first + step, ... as a vector, in int64 if `first` is known to be whole.
Value counting(Graph& graph, const Value& first, std::int64_t step, std::int64_t count);
// The most values that it adds to the graph.
inline constexpr std::size_t counting_values = 10;

// A node with its inputs broadcast to the output, and numbers given the type of the arithmetic.
// A copy of a wide integer, or of a number to one, is exact whatever `numbers` says.
Node pointwise_node(const Pointwise& function, TensorViews inputs, const TensorView& output,
                    Numbers numbers = Numbers::real);
inline Node copy_node(const TensorView& from, const TensorView& to) {
  return pointwise_node(PointwiseMode::identity, {from}, to);
}
inline Region copy_region(const TensorView& from, const TensorView& to) {
  return {{copy_node(from, to)}};
}

}  // namespace cudnnkit::detail
