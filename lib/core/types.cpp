#include "core/types.hpp"

#include <iterator>
#include <ostream>

#include "core/names.hpp"

namespace cudnnkit::detail {
namespace {

// In the order of DataType.
constexpr TypeTraits table[] = {
    {"f16", "CUDNN_DATA_HALF", 0, Encoding::real, f32, 5, 10, 70, 2e-3, 0x1p-24},
    {"bf16", "CUDNN_DATA_BFLOAT16", 0, Encoding::real, f32, 8, 7, 80, 1.5e-2, 0x1p-126},
    {"f32", "CUDNN_DATA_FLOAT", 0, Encoding::real, f32, 8, 23, 0, 2e-5, 0x1p-126},
    {"f64", "CUDNN_DATA_DOUBLE", 0, Encoding::real, f64, 11, 52, 0, 1e-12, 0x1p-1022},
    {"int8", "CUDNN_DATA_INT8", 0, Encoding::signed_integer, f32, 0, 0, 75},
    {"uint8", "CUDNN_DATA_UINT8", 0, Encoding::unsigned_integer},
    {"int32", "CUDNN_DATA_INT32", 0, Encoding::signed_integer, f64},
    {"uint32", "CUDNN_DATA_UINT32", 11, Encoding::unsigned_integer, f64},
    {"int64", "CUDNN_DATA_INT64", 0, Encoding::signed_integer, f64},
    {"boolean", "CUDNN_DATA_BOOLEAN", 0, Encoding::boolean},
    {"fp8_e4m3", "CUDNN_DATA_FP8_E4M3", 0, Encoding::fp8, f32, 4, 3, 89, 0x1p-3, 0x1p-9},
    {"fp8_e5m2", "CUDNN_DATA_FP8_E5M2", 0, Encoding::fp8, f32, 5, 2, 89, 0x1p-2, 0x1p-16},
    {"fp8_e8m0", "CUDNN_DATA_FP8_E8M0", 7, Encoding::coded, f32, 8, 0},
    {"fp4_e2m1", "CUDNN_DATA_FP4_E2M1", 7, Encoding::coded, f32, 2, 1, 100},
    {"int4", "CUDNN_DATA_INT4", 11, Encoding::coded},
    {"uint4", "CUDNN_DATA_UINT4", 11, Encoding::coded},
    {"bit", "CUDNN_DATA_BOOLEAN", 0, Encoding::opaque},
    {"int8x4", "CUDNN_DATA_INT8x4", 0, Encoding::opaque},
    {"uint8x4", "CUDNN_DATA_UINT8x4", 0, Encoding::opaque},
    {"int8x32", "CUDNN_DATA_INT8x32", 0, Encoding::opaque},
    {"complex_f32", "CUDNN_DATA_COMPLEX_FP32", 14, Encoding::opaque},
    {"complex_f64", "CUDNN_DATA_COMPLEX_FP64", 14, Encoding::opaque, f64},
    {"fast_f32_for_fp8", "CUDNN_DATA_FAST_FLOAT_FOR_FP8", 0, Encoding::opaque},
    {"fp8_e5m3", "CUDNN_DATA_FP8_E5M3", 26, Encoding::opaque},
};

bool holds(const TypeTraits& wide, const TypeTraits& narrow) {
  return wide.exponent_bits >= narrow.exponent_bits && wide.mantissa_bits >= narrow.mantissa_bits;
}

}  // namespace

const std::vector<std::string>& names_of(DataType) {
  // Never destroyed, so that static objects of the host program may use the library as they go.
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (const TypeTraits& traits : table) all->emplace_back(traits.name);
    return all;
  }();
  return names;
}

const TypeTraits& traits_of(DataType type) {
  const auto index = static_cast<std::size_t>(type);
  if (index >= std::size(table)) refuse_enumerator(static_cast<int>(type), names_of(type));
  return table[index];
}

DataType common_type(DataType a, DataType b) {
  if (!is_real(a)) a = compute_type(a);
  if (!is_real(b)) b = compute_type(b);
  std::size_t index = 0;
  while (!holds(traits_of(DataType(index)), traits_of(a)) ||
         !holds(traits_of(DataType(index)), traits_of(b))) {
    ++index;
  }
  return DataType(index);
}

}  // namespace cudnnkit::detail

std::string cudnnkit::to_string(DataType type) { return detail::name_of(type); }

std::ostream& cudnnkit::operator<<(std::ostream& out, DataType type) {
  return out << to_string(type);
}
