#pragma once

#include <cudnn.h>

#include <cstdint>
#include <type_traits>

namespace cudnnkit::detail {

template <class T>
inline constexpr bool no_attribute_type = false;

// cuDNN's tag for a C++ type.
template <class T>
constexpr cudnnBackendAttributeType_t attribute_type() {
  // clang-format off
  if constexpr (std::is_same_v<T, bool>) return CUDNN_TYPE_BOOLEAN;
  else if constexpr (std::is_same_v<T, char>) return CUDNN_TYPE_CHAR;
  else if constexpr (std::is_same_v<T, std::int32_t>) return CUDNN_TYPE_INT32;
  else if constexpr (std::is_same_v<T, std::int64_t>) return CUDNN_TYPE_INT64;
  else if constexpr (std::is_same_v<T, float>) return CUDNN_TYPE_FLOAT;
  else if constexpr (std::is_same_v<T, double>) return CUDNN_TYPE_DOUBLE;
  else if constexpr (std::is_same_v<T, cudnnHandle_t>) return CUDNN_TYPE_HANDLE;
  else if constexpr (std::is_pointer_v<T>) return CUDNN_TYPE_VOID_PTR;
  else if constexpr (std::is_same_v<T, cudnnDataType_t>) return CUDNN_TYPE_DATA_TYPE;
  else if constexpr (std::is_same_v<T, cudnnConvolutionMode_t>) return CUDNN_TYPE_CONVOLUTION_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendHeurMode_t>) return CUDNN_TYPE_HEUR_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendKnobType_t>) return CUDNN_TYPE_KNOB_TYPE;
  else if constexpr (std::is_same_v<T, cudnnNanPropagation_t>) return CUDNN_TYPE_NAN_PROPOGATION;
  else if constexpr (std::is_same_v<T, cudnnBackendNumericalNote_t>) return CUDNN_TYPE_NUMERICAL_NOTE;
  else if constexpr (std::is_same_v<T, cudnnBackendBehaviorNote_t>) return CUDNN_TYPE_BEHAVIOR_NOTE;
  else if constexpr (std::is_same_v<T, cudnnBackendLayoutType_t>) return CUDNN_TYPE_LAYOUT_TYPE;
  else if constexpr (std::is_same_v<T, cudnnBackendAttributeName_t>) return CUDNN_TYPE_ATTRIB_NAME;
  else if constexpr (std::is_same_v<T, cudnnPointwiseMode_t>) return CUDNN_TYPE_POINTWISE_MODE;
  else if constexpr (std::is_same_v<T, cudnnGenStatsMode_t>) return CUDNN_TYPE_GENSTATS_MODE;
  else if constexpr (std::is_same_v<T, cudnnBnFinalizeStatsMode_t>) return CUDNN_TYPE_BN_FINALIZE_STATS_MODE;
  else if constexpr (std::is_same_v<T, cudnnReduceTensorOp_t>) return CUDNN_TYPE_REDUCTION_OPERATOR_TYPE;
  else if constexpr (std::is_same_v<T, cudnnBackendTensorReordering_t>) return CUDNN_TYPE_TENSOR_REORDERING_MODE;
  else if constexpr (std::is_same_v<T, cudnnResampleMode_t>) return CUDNN_TYPE_RESAMPLE_MODE;
  else if constexpr (std::is_same_v<T, cudnnPaddingMode_t>) return CUDNN_TYPE_PADDING_MODE;
  else if constexpr (std::is_same_v<T, cudnnSignalMode_t>) return CUDNN_TYPE_SIGNAL_MODE;
  else if constexpr (std::is_same_v<T, cudnnFraction_t>) return CUDNN_TYPE_FRACTION;
  else if constexpr (std::is_same_v<T, cudnnBackendNormMode_t>) return CUDNN_TYPE_NORM_MODE;
  else if constexpr (std::is_same_v<T, cudnnBackendNormFwdPhase_t>) return CUDNN_TYPE_NORM_FWD_PHASE;
  else if constexpr (std::is_same_v<T, cudnnRngDistribution_t>) return CUDNN_TYPE_RNG_DISTRIBUTION;
  else static_assert(no_attribute_type<T>, "no cuDNN tag is known for this type: use set_raw or get_raw");
  // clang-format on
}

}  // namespace cudnnkit::detail
