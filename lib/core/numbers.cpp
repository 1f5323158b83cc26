#include "core/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/names.hpp"

namespace cudnnkit::detail {
namespace {

// A 16-bit binary format: a sign, then exponent and mantissa bits.
struct Format {
  int mantissa_bits;

  int bias() const { return (1 << (14 - mantissa_bits)) - 1; }
  int one() const { return 1 << mantissa_bits; }
  int infinity() const { return 0x8000 - one(); }
};

Format format_of(DataType type) { return {traits_of(type).mantissa_bits}; }

double decode(Format format, std::uint16_t bits) {
  const int magnitude = bits & 0x7fff;
  if (magnitude > format.infinity()) return std::numeric_limits<double>::quiet_NaN();
  const int exponent = magnitude >> format.mantissa_bits;
  const int mantissa = magnitude % format.one() + (exponent > 0 ? format.one() : 0);
  const double value =
      magnitude == format.infinity()
          ? std::numeric_limits<double>::infinity()
          : std::ldexp(mantissa, std::max(exponent, 1) - format.bias() - format.mantissa_bits);
  return (bits & 0x8000) != 0 ? -value : value;
}

std::uint16_t encode(Format format, double number) {
  if (std::isnan(number)) return 0x7fff;
  int magnitude = std::isinf(number) ? format.infinity() : 0;
  if (std::isfinite(number) && number != 0) {
    const int exponent = std::max(std::ilogb(number), 1 - format.bias());
    const auto mantissa = static_cast<int>(
        std::nearbyint(std::ldexp(std::fabs(number), format.mantissa_bits - exponent)));
    // The mantissa's leading one, and any carry from rounding, add into the exponent.
    magnitude =
        std::min((exponent + format.bias() - 1) * format.one() + mantissa, format.infinity());
  }
  return static_cast<std::uint16_t>(magnitude | (std::signbit(number) ? 0x8000 : 0));
}

template <class T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(T value, void* element) {
  std::memcpy(element, &value, sizeof value);
}

}  // namespace

double load_number(DataType type, const void* element) {
  switch (type) {
    case f16:
    case bf16:
      return decode(format_of(type), read<std::uint16_t>(element));
    case f32:
      return read<float>(element);
    case f64:
      return read<double>(element);
  }
  refuse_enumerator(static_cast<int>(type), names_of(type));
}

void store_number(DataType type, double number, void* element) {
  switch (type) {
    case f16:
    case bf16:
      return write(encode(format_of(type), number), element);
    case f32:
      return write(static_cast<float>(number), element);
    case f64:
      return write(number, element);
  }
  refuse_enumerator(static_cast<int>(type), names_of(type));
}

double rounded(DataType type, double number) {
  double element = 0;
  store_number(type, number, &element);
  return load_number(type, &element);
}

}  // namespace cudnnkit::detail
