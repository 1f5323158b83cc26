#include "ops/f16_scaling.hpp"

#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Scaling) {
  static const auto& names = list_names("exponent high finite_high low restored");
  return names;
}

std::string F16Scaling::title(const Node& /*node*/) const {
  return scaling == Scaling::exponent   ? "exponent"
         : scaling == Scaling::restored ? "scale back"
                                        : "scale to f16";
}

Node scaling_node(Scaling scaling, TensorViews inputs, const TensorView& result) {
  for (TensorView& input : inputs) input = broadcast(input, result.dims);
  return {std::make_shared<F16Scaling>(scaling), std::move(inputs), {result}};
}

bool may_scale_to_f16(DataType type, const Policy& policy, ComputeCapability card) {
  if (!before_ampere(card) || sm_number(card) < traits_of(f16).tensor_cores_from ||
      policy.refuses(EngineNote::tensor_core))
    return false;
  if (policy.precision() == Precision::tf32) return type == f32 || type == bf16;
  return type == bf16 && policy.intermediates() == Intermediates::narrow;
}

}  // namespace cudnnkit::detail
