#include "backend/to_cudnn.hpp"

#include "backend/enum_names.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

cudnnDataType_t to_cudnn(DataType type) {
  return cudnn_value<cudnnDataType_t>(traits_of(type).cudnn_name);
}

Need need_of(DataType type) {
  return {cat("the type ", type), {9, traits_of(type).since_cudnn_9, 0}};
}

cudnnPointwiseMode_t to_cudnn(PointwiseMode mode) {
  // clang-format off
  switch (mode) {
    case PointwiseMode::identity: return CUDNN_POINTWISE_IDENTITY;
    case PointwiseMode::abs: return CUDNN_POINTWISE_ABS;
    case PointwiseMode::ceil: return CUDNN_POINTWISE_CEIL;
    case PointwiseMode::cos: return CUDNN_POINTWISE_COS;
    case PointwiseMode::erf: return CUDNN_POINTWISE_ERF;
    case PointwiseMode::exp: return CUDNN_POINTWISE_EXP;
    case PointwiseMode::floor: return CUDNN_POINTWISE_FLOOR;
    case PointwiseMode::log: return CUDNN_POINTWISE_LOG;
    case PointwiseMode::neg: return CUDNN_POINTWISE_NEG;
    case PointwiseMode::reciprocal: return CUDNN_POINTWISE_RECIPROCAL;
    case PointwiseMode::rsqrt: return CUDNN_POINTWISE_RSQRT;
    case PointwiseMode::sin: return CUDNN_POINTWISE_SIN;
    case PointwiseMode::sqrt: return CUDNN_POINTWISE_SQRT;
    case PointwiseMode::tan: return CUDNN_POINTWISE_TAN;
    case PointwiseMode::logical_not: return CUDNN_POINTWISE_LOGICAL_NOT;
    case PointwiseMode::index: return CUDNN_POINTWISE_GEN_INDEX;
    case PointwiseMode::relu: return CUDNN_POINTWISE_RELU_FWD;
    case PointwiseMode::tanh: return CUDNN_POINTWISE_TANH_FWD;
    case PointwiseMode::sigmoid: return CUDNN_POINTWISE_SIGMOID_FWD;
    case PointwiseMode::elu: return CUDNN_POINTWISE_ELU_FWD;
    case PointwiseMode::gelu: return CUDNN_POINTWISE_GELU_FWD;
    case PointwiseMode::gelu_tanh: return CUDNN_POINTWISE_GELU_APPROX_TANH_FWD;
    case PointwiseMode::softplus: return CUDNN_POINTWISE_SOFTPLUS_FWD;
    case PointwiseMode::swish: return CUDNN_POINTWISE_SWISH_FWD;
    case PointwiseMode::add: return CUDNN_POINTWISE_ADD;
    case PointwiseMode::add_square: return CUDNN_POINTWISE_ADD_SQUARE;
    case PointwiseMode::sub: return CUDNN_POINTWISE_SUB;
    case PointwiseMode::mul: return CUDNN_POINTWISE_MUL;
    case PointwiseMode::div: return CUDNN_POINTWISE_DIV;
    case PointwiseMode::mod: return CUDNN_POINTWISE_MOD;
    case PointwiseMode::pow: return CUDNN_POINTWISE_POW;
    case PointwiseMode::min: return CUDNN_POINTWISE_MIN;
    case PointwiseMode::max: return CUDNN_POINTWISE_MAX;
    case PointwiseMode::equal: return CUDNN_POINTWISE_CMP_EQ;
    case PointwiseMode::not_equal: return CUDNN_POINTWISE_CMP_NEQ;
    case PointwiseMode::greater: return CUDNN_POINTWISE_CMP_GT;
    case PointwiseMode::greater_equal: return CUDNN_POINTWISE_CMP_GE;
    case PointwiseMode::less: return CUDNN_POINTWISE_CMP_LT;
    case PointwiseMode::less_equal: return CUDNN_POINTWISE_CMP_LE;
    case PointwiseMode::logical_and: return CUDNN_POINTWISE_LOGICAL_AND;
    case PointwiseMode::logical_or: return CUDNN_POINTWISE_LOGICAL_OR;
    case PointwiseMode::relu_backward: return CUDNN_POINTWISE_RELU_BWD;
    case PointwiseMode::tanh_backward: return CUDNN_POINTWISE_TANH_BWD;
    case PointwiseMode::sigmoid_backward: return CUDNN_POINTWISE_SIGMOID_BWD;
    case PointwiseMode::elu_backward: return CUDNN_POINTWISE_ELU_BWD;
    case PointwiseMode::gelu_backward: return CUDNN_POINTWISE_GELU_BWD;
    case PointwiseMode::gelu_tanh_backward: return CUDNN_POINTWISE_GELU_APPROX_TANH_BWD;
    case PointwiseMode::softplus_backward: return CUDNN_POINTWISE_SOFTPLUS_BWD;
    case PointwiseMode::swish_backward: return CUDNN_POINTWISE_SWISH_BWD;
    case PointwiseMode::select: return CUDNN_POINTWISE_BINARY_SELECT;
    case PointwiseMode::atan2: return CUDNN_POINTWISE_ATAN2;
    case PointwiseMode::floor_mod: return cudnn_value<cudnnPointwiseMode_t>("CUDNN_POINTWISE_FLOOR_MOD");
  }
  // clang-format on
  refuse_enumerator(static_cast<int>(mode), names_of(mode));
}

cudnnReduceTensorOp_t to_cudnn(ReduceMode mode) {
  // In the order of ReduceMode.
  constexpr cudnnReduceTensorOp_t modes[] = {
      CUDNN_REDUCE_TENSOR_ADD,   CUDNN_REDUCE_TENSOR_AVG,   CUDNN_REDUCE_TENSOR_MIN,
      CUDNN_REDUCE_TENSOR_MAX,   CUDNN_REDUCE_TENSOR_MUL,   CUDNN_REDUCE_TENSOR_AMAX,
      CUDNN_REDUCE_TENSOR_NORM1, CUDNN_REDUCE_TENSOR_NORM2, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS};
  check_enumerator(mode);
  return modes[static_cast<std::size_t>(mode)];
}

cudnnResampleMode_t to_cudnn(PoolMode mode) {
  if (mode == PoolMode::max) return CUDNN_RESAMPLE_MAXPOOL;
  return mode == PoolMode::average ? CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING
                                   : CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING;
}

}  // namespace cudnnkit::detail
