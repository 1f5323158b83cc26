#include "core/types.hpp"

#include <iterator>
#include <ostream>

#include "core/names.hpp"

namespace cudnnkit::detail {
namespace {

// In the order of DataType.
constexpr TypeTraits table[] = {
    {"f16", CUDNN_DATA_HALF, 5, 10, f32, 70, 2e-3, 0x1p-24},
    {"bf16", CUDNN_DATA_BFLOAT16, 8, 7, f32, 80, 1.5e-2, 0x1p-126},
    {"f32", CUDNN_DATA_FLOAT, 8, 23, f32, 0, 2e-5, 0x1p-126},
    {"f64", CUDNN_DATA_DOUBLE, 11, 52, f64, 0, 1e-12, 0x1p-1022},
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
