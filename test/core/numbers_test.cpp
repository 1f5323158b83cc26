#include "core/numbers.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>

namespace cudnnkit::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::uint16_t bits_of(DataType type, double number) {
  std::uint16_t bits = 0;
  store_number(type, number, &bits);
  return bits;
}

double number_of(DataType type, std::uint16_t bits) { return load_number(type, &bits); }

TEST_CASE("16-bit numbers have the standard encodings") {
  CHECK(bits_of(f16, 1) == 0x3c00);
  CHECK(bits_of(f16, -2) == 0xc000);
  CHECK(bits_of(f16, 65504) == 0x7bff);
  CHECK(bits_of(f16, std::ldexp(1, -24)) == 0x0001);
  CHECK(bits_of(f16, -0.0) == 0x8000);
  CHECK(bits_of(f16, infinity) == 0x7c00);
  CHECK(bits_of(bf16, 1) == 0x3f80);
  CHECK(bits_of(bf16, 3.140625) == 0x4049);
  CHECK(bits_of(bf16, -infinity) == 0xff80);
}

TEST_CASE("every 16-bit number survives a round trip, and a tie goes to the even neighbour") {
  for (const DataType type : {f16, bf16}) {
    int wrong = 0;
    for (std::uint16_t bits = 0; bits + 1 < bits_of(type, infinity); ++bits) {
      const double number = number_of(type, bits);
      const double tie = (number + number_of(type, bits + 1)) / 2;
      wrong += bits_of(type, number) != bits;
      wrong += bits_of(type, -number) != (bits | 0x8000);
      wrong += bits_of(type, tie) != bits + bits % 2;
      wrong += bits_of(type, std::nextafter(tie, 0)) != bits;
      wrong += bits_of(type, std::nextafter(tie, infinity)) != bits + 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("rounding overflows to infinity, underflows to zero and keeps NaN") {
  CHECK(rounded(f16, 65519) == 65504);
  CHECK(rounded(f16, 65520) == infinity);
  CHECK(rounded(bf16, -1e300) == -infinity);
  CHECK(rounded(f16, 1e-300) == 0);
  CHECK(rounded(f32, 0.1) == static_cast<double>(0.1F));
  CHECK(rounded(f64, 0.1) == 0.1);
  for (const DataType type : {f16, bf16, f32, f64}) CHECK(std::isnan(rounded(type, std::nan(""))));
}

TEST_CASE("the common type holds both of its types") {
  CHECK(common_type(f16, f16) == f16);
  CHECK(common_type(f16, bf16) == f32);
  CHECK(common_type(bf16, f64) == f64);
}

}  // namespace
}  // namespace cudnnkit::detail
