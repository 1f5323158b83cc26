#pragma once

#include <cudnnkit/reduce.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Reduces x over the axes along which the result has size 1. The modes after `product` are not
// among its own: `Graph::reduce` makes them from the others.
struct Reduction final : OperatorOf<Reduction, Family::reduction> {
  static constexpr const char* stored_name = "reduce";

  ReduceMode mode = ReduceMode::sum;
  Numbers computes = Numbers::real;

  Reduction() = default;
  explicit Reduction(ReduceMode how, Numbers kind = Numbers::real) : mode(how), computes(kind) {}

  void fields(FieldVisitor& field) override { field("mode", mode).added("numbers", computes); }
  Numbers numbers() const override { return computes; }
  std::string title(const Node& /*node*/) const override { return name_of(mode) + " reduce"; }
  bool commutes_with_rounding(DataType /*type*/) const override {
    return mode == ReduceMode::min || mode == ReduceMode::max;
  }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::reduce; }
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  ElementFunction element_function() const override;
};

inline Node reduce_node(ReduceMode mode, const TensorView& x, const TensorView& result,
                        Numbers numbers = Numbers::real) {
  return {std::make_shared<Reduction>(mode, numbers), {x}, {result}};
}

}  // namespace cudnnkit::detail
