#include "core/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

// A binary format of 8 or 16 bits: a sign, then exponent and mantissa bits.
struct Format {
  explicit Format(DataType type)
      : mantissa_bits(traits_of(type).mantissa_bits),
        bias((1 << (traits_of(type).exponent_bits - 1)) - 1),
        one(1 << mantissa_bits),
        sign(1 << (bits_of(type) - 1)),
        has_infinity(type != DataType::fp8_e4m3),
        largest(has_infinity ? sign - one - 1 : sign - 2),
        overflow(is_fp8(type) ? largest : largest + 1) {}

  int mantissa_bits;
  int bias;
  int one;
  int sign;
  bool has_infinity;
  int largest;   // The bits of the largest finite number. Those of infinity come next, then NaNs.
  int overflow;  // What a number beyond it becomes.
};

double decode(const Format& format, int bits) {
  const int magnitude = bits & (format.sign - 1);
  const bool infinite = format.has_infinity && magnitude == format.largest + 1;
  if (magnitude > format.largest && !infinite) return std::numeric_limits<double>::quiet_NaN();
  const int exponent = magnitude >> format.mantissa_bits;
  const int mantissa = magnitude % format.one + (exponent > 0 ? format.one : 0);
  const double value =
      infinite ? std::numeric_limits<double>::infinity()
               : std::ldexp(mantissa, std::max(exponent, 1) - format.bias - format.mantissa_bits);
  return (bits & format.sign) != 0 ? -value : value;
}

int encode(const Format& format, double number) {
  if (std::isnan(number)) return format.sign - 1;
  int magnitude = std::isinf(number) ? format.overflow : 0;
  if (std::isfinite(number) && number != 0) {
    const int exponent = std::max(std::ilogb(number), 1 - format.bias);
    const auto mantissa = static_cast<int>(
        std::nearbyint(std::ldexp(std::fabs(number), format.mantissa_bits - exponent)));
    // The mantissa's leading one, and any carry from rounding, add into the exponent.
    magnitude = std::min((exponent + format.bias - 1) * format.one + mantissa, format.overflow);
  }
  return magnitude | (std::signbit(number) ? format.sign : 0);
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

template <class Integer>
Integer saturated(Exact number) {
  using Limits = std::numeric_limits<Integer>;
  if (number >= static_cast<Exact>(Limits::max())) return Limits::max();
  if (number <= static_cast<Exact>(Limits::min())) return Limits::min();
  return std::isnan(number) ? 0 : static_cast<Integer>(std::nearbyint(number));
}

[[noreturn]] void refuse_conversion(DataType type) {
  invalid("a number cannot be converted to or from ", type, ", which only cuDNN's engines read.");
}

}  // namespace

double load_number(DataType type, const void* element) {
  // clang-format off
  switch (type) {
    case f16: case bf16: return decode(Format(type), read<std::uint16_t>(element));
    case f32: return read<float>(element);
    case f64: return read<double>(element);
    case DataType::int8: return read<std::int8_t>(element);
    case DataType::uint8: return read<std::uint8_t>(element);
    case DataType::int32: return read<std::int32_t>(element);
    case DataType::uint32: return read<std::uint32_t>(element);
    case DataType::int64: return static_cast<double>(read<std::int64_t>(element));
    case DataType::boolean: return read<std::uint8_t>(element) != 0 ? 1 : 0;
    case DataType::fp8_e4m3:
    case DataType::fp8_e5m2: return decode(Format(type), read<std::uint8_t>(element));
    default: refuse_conversion(type);
  }
  // clang-format on
}

Exact load_exactly(DataType type, const void* element) {
  if (type == DataType::int64) return static_cast<Exact>(read<std::int64_t>(element));
  return load_number(type, element);
}

void store_number(DataType type, Exact number, void* element) {
  // clang-format off
  switch (type) {
    case f16: case bf16: return write<std::uint16_t>(encode(Format(type), static_cast<double>(number)), element);
    case f32: return write(static_cast<float>(number), element);
    case f64: return write(static_cast<double>(number), element);
    case DataType::int8: return write(saturated<std::int8_t>(number), element);
    case DataType::uint8: return write(saturated<std::uint8_t>(number), element);
    case DataType::int32: return write(saturated<std::int32_t>(number), element);
    case DataType::uint32: return write(saturated<std::uint32_t>(number), element);
    case DataType::int64: return write(saturated<std::int64_t>(number), element);
    case DataType::boolean: return write<std::uint8_t>(number != 0 ? 1 : 0, element);
    case DataType::fp8_e4m3:
    case DataType::fp8_e5m2: return write<std::uint8_t>(encode(Format(type), static_cast<double>(number)), element);
    default: refuse_conversion(type);
  }
  // clang-format on
}

Exact rounded_exactly(DataType type, Exact number) {
  double element = 0;
  store_number(type, number, &element);
  return load_exactly(type, &element);
}

double rounded(DataType type, double number) {
  return static_cast<double>(rounded_exactly(type, number));
}

std::optional<double> bound_of(DataType type) {
  if (type == DataType::boolean) return 1;
  if (!is_integer(type)) return std::nullopt;
  const int sign_bits = traits_of(type).encoding == Encoding::signed_integer ? 1 : 0;
  return std::ldexp(1, static_cast<int>(bits_of(type)) - sign_bits) - (1 - sign_bits);
}

std::optional<double> bound_of(double number) {
  const bool is_whole = number == std::trunc(number) && number >= -0x1p63 && number < 0x1p63;
  return is_whole ? std::optional(std::fabs(number)) : std::nullopt;
}

}  // namespace cudnnkit::detail
