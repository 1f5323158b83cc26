#pragma once

#include "ir/region.hpp"
#include "ops/norm.hpp"

namespace cudnnkit::detail {

// Operands (dy, x, [scale], inverse variance, [mean]), with sizes as in a Normalization. Results
// (dx, dscale, dbias); a lowered node may lack the last. Those two are `parameters` under any
// sizes.
struct NormGradient final : OperatorOf<NormGradient, Family::normalization> {
  static constexpr const char* stored_name = "norm_backward";
  enum Result : std::size_t { dx, dscale, dbias };

  Centring centring = Centring::mean;
  Presence scale = Presence::absent;
  Dims parameters;  // The sizes of the scale, with the rank of x.

  void fields(FieldVisitor& field) override {
    field("centring", centring)("scale", scale)("parameters", parameters);
  }
  std::string title(const Node& /*node*/) const override {
    return centring == Centring::mean ? "norm_backward" : "rms norm_backward";
  }
  // The inverse variance is the operand after these.
  std::size_t data_operands(std::size_t /*operands*/) const override {
    return scale == Presence::given ? 3 : 2;
  }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::norm_backward; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
};

// Adds the node with no checks. The scale has the sizes `parameters`, and the last two gradients
// have `shown`.
Norm::Gradients add_norm_backward(Graph& graph, const Value& dy, const Value& x,
                                  const Norm::Statistics& statistics,
                                  const std::optional<Value>& scale, const Dims& parameters,
                                  const Dims& shown);

}  // namespace cudnnkit::detail
