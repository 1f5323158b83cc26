#include <cudnnkit/backend/operations.hpp>
#include <map>
#include <string_view>
#include <utility>

#include "backend/enum_names.hpp"
#include "backend/tensor_state.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {

Tensor Operation::result() const {
  if (outputs_.empty()) {
    detail::fail(ErrorKind::invalid_use, "the operation ", detail::state_of(descriptor()).label,
                 " was given no outputs, so it has no result.");
  }
  Tensor tensor = outputs_.front();
  detail::TensorState state = detail::state_of(tensor);
  state.producer = *this;
  detail::Access::state(tensor) = std::make_shared<const detail::TensorState>(std::move(state));
  return tensor;
}

std::optional<OperationKind> Operation::kind() const {
  // By the middle of each name, since older headers lack some of the enumerators.
  constexpr std::pair<std::string_view, OperationKind> kinds[] = {
      {"MATMUL", OperationKind::matmul},
      {"CONVOLUTION_FORWARD", OperationKind::conv},
      {"CONVOLUTION_BACKWARD_DATA", OperationKind::dgrad},
      {"CONVOLUTION_BACKWARD_FILTER", OperationKind::wgrad},
      {"POINTWISE", OperationKind::pointwise},
      {"REDUCTION", OperationKind::reduce},
      {"RESAMPLE_FWD", OperationKind::pool},
      {"RESAMPLE_BWD", OperationKind::pool_backward},
      {"SDPA_FWD", OperationKind::attention},
      {"SDPA_BWD", OperationKind::attention_backward},
      {"NORM_FORWARD", OperationKind::norm},
      {"NORM_BACKWARD", OperationKind::norm_backward},
      {"GEN_STATS", OperationKind::channel_sums},
      {"BN_FINALIZE_STATISTICS", OperationKind::batch_norm_finalize},
      {"BN_BWD_WEIGHTS", OperationKind::batch_norm_weights},
      {"RNG", OperationKind::random},
      {"CONCAT", OperationKind::concat},
      {"RESHAPE", OperationKind::reshape},
      {"SIGNAL", OperationKind::signal},
      {"PAGED_CACHE_LOAD", OperationKind::paged_load},
      {"BLOCK_SCALE_QUANTIZE", OperationKind::quantize},
      {"BLOCK_SCALE_DEQUANTIZE", OperationKind::dequantize},
      {"EXPAND_BAND_MATRIX", OperationKind::expand_band},
      {"CONTRACT_BAND_MATRIX", OperationKind::contract_band},
      {"MOE_GROUPED_MATMUL", OperationKind::grouped_matmul},
      {"MOE_GROUPED_MATMUL_BWD", OperationKind::grouped_matmul_backward},
      {"SOFTMAX", OperationKind::softmax},
      {"TRANSPOSE", OperationKind::transpose},
      {"SLICE", OperationKind::slice},
      {"DIAGONAL_BAND_MASK", OperationKind::band_mask},
      {"ROPE_FWD", OperationKind::rope},
      {"ROPE_BWD", OperationKind::rope_backward},
  };
  // Never destroyed, so that static objects of the host program may use the library as they go.
  static const auto& by_type = *[&] {
    auto* found = new std::map<std::int64_t, OperationKind>;
    for (const std::string& name : detail::enum_names("cudnnBackendDescriptorType_t")) {
      for (const auto& [middle, kind] : kinds) {
        if (name == detail::cat("CUDNN_BACKEND_OPERATION_", middle, "_DESCRIPTOR"))
          found->emplace(detail::enum_value(name), kind);
      }
    }
    return found;
  }();
  const auto found = by_type.find(descriptor().type());
  return found != by_type.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace cudnnkit::backend
