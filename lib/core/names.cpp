#include "core/names.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {

using Names = std::vector<std::string>;

const Names& list_names(std::string_view words) {
  auto* names = new Names(1);
  for (const char c : words) {
    if (c == ' ') {
      names->emplace_back();
    } else {
      names->back() += c;
    }
  }
  return *names;
}

const Names& names_of(PointwiseMode) {
  static const Names& names = list_names(
      "identity abs ceil cos erf exp floor log neg reciprocal rsqrt sin sqrt tan logical_not index "
      "relu tanh sigmoid elu gelu gelu_tanh softplus swish add add_square sub mul div mod pow min "
      "max atan2 equal not_equal greater greater_equal less less_equal logical_and logical_or "
      "relu_backward tanh_backward sigmoid_backward elu_backward gelu_backward gelu_tanh_backward "
      "softplus_backward swish_backward select floor_mod");
  return names;
}

const Names& names_of(ReduceMode) {
  static const Names& names =
      list_names("sum mean min max product abs_max norm1 norm2 product_of_nonzeros");
  return names;
}

const Names& names_of(PoolMode) {
  static const Names& names = list_names("max average average_without_padding");
  return names;
}

const Names& names_of(OperationKind) {
  static const Names& names = list_names(
      "matmul conv dgrad wgrad pointwise reduce pool pool_backward attention attention_backward "
      "norm norm_backward channel_sums batch_norm_finalize batch_norm_weights random concat "
      "reshape signal paged_load quantize dequantize expand_band contract_band grouped_matmul "
      "grouped_matmul_backward softmax transpose slice band_mask rope rope_backward");
  return names;
}

const Names& names_of(Precision) {
  static const Names& names = list_names("exact tf32 tf32x3");
  return names;
}

const Names& names_of(Determinism) {
  static const Names& names = list_names("any required");
  return names;
}

const Names& names_of(Intermediates) {
  static const Names& names = list_names("wide narrow");
  return names;
}

const Names& names_of(EngineNote) {
  static const Names& names = list_names("fft winograd tensor_core hidden_keys inexact");
  return names;
}

const Names& names_of(OutOfRange) {
  static const Names& names = list_names("error zeros from_end");
  return names;
}

const Names& names_of(PoolRounding) {
  static const Names& names = list_names("floor ceil");
  return names;
}

const Names& names_of(ConvMode) {
  static const Names& names = list_names("cross_correlation convolution");
  return names;
}

const Names& names_of(NormMode) {
  static const Names& names = list_names("layer rms instance batch group adaptive_layer");
  return names;
}

const std::vector<std::string>& names_of(Corner) {
  static const auto& names = list_names("top_left bottom_right");
  return names;
}

const std::vector<std::string>& names_of(Feature) {
  static const auto& names = list_names("runtime_compilation glue rewriting cublas");
  return names;
}

const std::vector<std::string>& names_of(ErrorKind) {
  static const auto& names = list_names(
      "invalid_problem invalid_binding invalid_use no_route out_of_memory no_device "
      "broken_installation device_fault library_call non_finite");
  return names;
}

const std::vector<std::string>& names_of(Sizes) {
  static const auto& names = list_names("fixed changing");
  return names;
}

const std::vector<std::string>& names_of(NonFinite) {
  static const auto& names = list_names("ignored located");
  return names;
}

const std::vector<std::string>& names_of(Launching) {
  static const auto& names = list_names("each_step cuda_graph");
  return names;
}

const std::vector<std::string>& names_of(Report::Runner) {
  static const auto& names = list_names("cuDNN glue cuBLASLt");
  return names;
}

const std::vector<std::string>& names_of(SelfCheck) {
  static const auto& names = list_names("where_untested always never");
  return names;
}

const std::vector<std::string>& names_of(ResizeMode) {
  static const auto& names = list_names("nearest linear");
  return names;
}

const std::vector<std::string>& names_of(Coordinates) {
  static const auto& names = list_names("half_pixel align_corners asymmetric pytorch_half_pixel");
  return names;
}

const std::vector<std::string>& names_of(NearestMode) {
  static const auto& names = list_names("floor ceil round_prefer_floor round_prefer_ceil");
  return names;
}

void refuse_enumerator(int value, const Names& names) {
  invalid("the number ", value, " was cast to an enum that has only the values 0 to ",
          names.size() - 1, ". Use one of ", join(names), ".");
}

}  // namespace cudnnkit::detail
