#pragma once

#include <cudnnkit/conv.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// What keeps a NaN in one group of a convolution out of the others.
enum class Isolation {
  own,             // Its own kernel must.
  repaired_later,  // A repair follows it.
  repair,          // It computes again only those results that are NaN.
};
const std::vector<std::string>& names_of(Isolation);

// Operands (x, w) forward, (dy, w) for dgrad and (x, dy) for wgrad.
struct Convolution final : OperatorOf<Convolution, Family::product> {
  static constexpr const char* stored_name = "conv";

  OperationKind direction = OperationKind::conv;  // Or dgrad, or wgrad.
  Conv geometry;                                  // With one value for each spatial dimension.
  // It stores alpha * the product + beta * the old result, which is not read if beta is 0.
  double alpha = 1;
  double beta = 0;
  Isolation isolation = Isolation::own;

  Convolution() = default;
  Convolution(OperationKind kind, const Conv& conv) : direction(kind), geometry(conv) {}

  void fields(FieldVisitor& field) override;
  std::string title(const Node& /*node*/) const override {
    return (isolation == Isolation::repair ? "repair of " : "") + name_of(direction);
  }
  std::optional<Layout> preferred_layout(const Node& node, ComputeCapability card) const override;
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return direction; }
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  // Only for a region that a rewrite has given to glue.
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

inline Isolation isolation_of(const Region& region) {
  const auto* const conv = region.head().as<Convolution>();
  return conv != nullptr ? conv->isolation : Isolation::own;
}

// Lists the settings of a geometry among those of an operator.
void geometry_fields(FieldVisitor& field, Conv& geometry);

}  // namespace cudnnkit::detail
