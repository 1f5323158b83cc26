#include "backend/enum_names.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

struct Enumerator {
  std::string_view type;
  std::int64_t value;
  std::string_view name;
};

constexpr Enumerator enumerators[] = {
#include "backend/enum_names.inc"
};

struct TypeTag {
  cudnnBackendAttributeType_t tag;
  std::string_view c_type;
};

constexpr TypeTag type_tags[] = {
    {CUDNN_TYPE_HANDLE, "cudnnHandle_t"},
    {CUDNN_TYPE_DATA_TYPE, "cudnnDataType_t"},
    {CUDNN_TYPE_BOOLEAN, "bool"},
    {CUDNN_TYPE_INT64, "int64_t"},
    {CUDNN_TYPE_FLOAT, "float"},
    {CUDNN_TYPE_DOUBLE, "double"},
    {CUDNN_TYPE_VOID_PTR, "void*"},
    {CUDNN_TYPE_CONVOLUTION_MODE, "cudnnConvolutionMode_t"},
    {CUDNN_TYPE_HEUR_MODE, "cudnnBackendHeurMode_t"},
    {CUDNN_TYPE_KNOB_TYPE, "cudnnBackendKnobType_t"},
    {CUDNN_TYPE_NAN_PROPOGATION, "cudnnNanPropagation_t"},
    {CUDNN_TYPE_POINTWISE_MODE, "cudnnPointwiseMode_t"},
    {CUDNN_TYPE_BACKEND_DESCRIPTOR, "cudnnBackendDescriptor_t"},
    {CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, "cudnnReduceTensorOp_t"},
    {CUDNN_TYPE_RESAMPLE_MODE, "cudnnResampleMode_t"},
    {CUDNN_TYPE_PADDING_MODE, "cudnnPaddingMode_t"},
    {CUDNN_TYPE_CHAR, "char"},
    {CUDNN_TYPE_FRACTION, "cudnnFraction_t"},
    {CUDNN_TYPE_NORM_MODE, "cudnnBackendNormMode_t"},
    {CUDNN_TYPE_NORM_FWD_PHASE, "cudnnBackendNormFwdPhase_t"},
    {CUDNN_TYPE_RNG_DISTRIBUTION, "cudnnRngDistribution_t"},
    {CUDNN_TYPE_SIGNAL_MODE, "cudnnSignalMode_t"},
    {CUDNN_TYPE_TENSOR_REORDERING_MODE, "cudnnBackendTensorReordering_t"},
};

std::string shortened(std::string_view enum_type, std::string_view prefix, std::int64_t value) {
  const std::string name = enum_name(enum_type, value);
  return name.rfind(prefix, 0) == 0 ? lower_case(name.substr(prefix.size())) : name;
}

}  // namespace

std::string enum_name(std::string_view enum_type, std::int64_t value) {
  for (const Enumerator& enumerator : enumerators) {
    if (enumerator.value == value && enumerator.type == enum_type) return cat(enumerator.name);
  }
  return cat(value);
}

std::int64_t enum_value(std::string_view name) {
  for (const Enumerator& enumerator : enumerators) {
    if (enumerator.name == name) return enumerator.value;
  }
  fail(ErrorKind::invalid_use, "cuDNN has no enumerator ", name, ".");
}

std::vector<std::string> enum_names(std::string_view enum_type) {
  std::vector<std::string> names;
  for (const Enumerator& enumerator : enumerators) {
    if (enumerator.type == enum_type) names.emplace_back(enumerator.name);
  }
  return names;
}

std::string_view c_type_of(cudnnBackendAttributeType_t type) {
  for (const TypeTag& entry : type_tags) {
    if (entry.tag == type) return entry.c_type;
  }
  return "int32_t";
}

std::string cudnn_name(cudnnBackendAttributeName_t value) {
  return enum_name("cudnnBackendAttributeName_t", value);
}

std::string cudnn_name(cudnnBackendAttributeType_t value) {
  return enum_name("cudnnBackendAttributeType_t", value);
}

std::string cudnn_name(cudnnBackendDescriptorType_t value) {
  return enum_name("cudnnBackendDescriptorType_t", value);
}

std::string short_name(cudnnBackendNumericalNote_t value) {
  return shortened("cudnnBackendNumericalNote_t", "CUDNN_NUMERICAL_NOTE_", value);
}

std::string short_name(cudnnBackendBehaviorNote_t value) {
  return shortened("cudnnBackendBehaviorNote_t", "CUDNN_BEHAVIOR_NOTE_", value);
}

std::string short_name(cudnnBackendKnobType_t value) {
  return shortened("cudnnBackendKnobType_t", "CUDNN_KNOB_TYPE_", value);
}

}  // namespace cudnnkit::detail
