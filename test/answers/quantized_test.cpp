// Quantized numbers and mixtures of experts, against values that are worked out here.
#include <doctest/doctest.h>

#include <cmath>

#include "support/answers.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

constexpr DataType int4 = DataType::int4;

TEST_CASE("each code of a coded type reads as its number, the low half of a byte first") {
  const Exacts all_codes{0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe};
  const auto expect = [](DataType type, std::int64_t count, const Exacts& bytes,
                         const Exacts& wanted) {
    Graph g;
    g.output("y", g.input("x", {count}, type));
    expect_y(g, {{"x", bytes}}, wanted);
  };
  expect(int4, 16, all_codes, {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1});
  expect(DataType::uint4, 16, all_codes, listed(16, [](std::size_t i) { return i; }));
  expect(DataType::fp4_e2m1, 16, all_codes,
         {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6});
  expect(DataType::fp8_e8m0, 5, {0, 126, 127, 254, 255}, {0x1p-127, 0.5, 1, 0x1p127, not_a_number});
}

TEST_CASE("a number is stored as the nearest code, ties to even, and saturates") {
  const auto expect = [](DataType type, const Exacts& numbers, const Exacts& bytes) {
    Graph g;
    g.output("y", g.input("x", {static_cast<std::int64_t>(numbers.size())}), type);
    expect_y(g, {{"x", numbers}}, bytes);
  };
  expect(int4, {0.5, 1.5, -2.5, 6.6, 99, -infinite, not_a_number, -0.6}, {0x20, 0x7e, 0x87, 0xf0});
  expect(DataType::uint4, {-3, 14.5, 15.5, 2.5}, {0xe0, 0x2f});
  expect(DataType::fp4_e2m1, {0.25, 0.75, 2.5, 5, 5.1, -1.25, -infinite, -0.3},
         {0x20, 0x64, 0xa7, 0x9f});
  expect(DataType::fp8_e8m0, {0, 1, 1.49, 1.5, infinite, not_a_number},
         {0, 127, 127, 128, 254, 255});
}

TEST_CASE("quantize rounds each scale up, and dequantize undoes it") {
  Graph g;
  const Quantized made = g.quantize(g.input("x", {10}), {4}, int4, DataType::fp8_e8m0);
  g.output("codes", made.codes);
  g.output("scales", made.scales);
  g.output("y", g.dequantize(made.codes, made.scales, {4}));
  for (const Answer& answer : answers(g, {{"x", {7, -3.2, 0.4, 1, 7.5, -3, 1, 5, 0, 0}}})) {
    answer.expect("scales", {1, 2, 0x1p-127});
    answer.expect("codes", {7, -3, 0, 1, 4, -2, 0, 2, 0, 0});
    answer.expect("y", {7, -3, 0, 1, 8, -4, 0, 4, 0, 0});
  }

  Graph fine;
  // The nearest to 1.01 is 1, and the least above 0 is 2^-9.
  fine.output("y", fine.quantize(fine.input("x", {3, 1}), {1}, int4, DataType::fp8_e4m3).scales);
  expect_y(fine, {{"x", {7.07, 1e-6, -14}}}, {1.125, 0x1p-9, 2});
}

TEST_CASE(
    "a matmul by quantized weights is exact on small whole numbers, however they are spelled") {
  constexpr std::int64_t depth = 96, columns = 6, group = 32;
  const auto code = [](std::size_t term, std::size_t column) {
    return (5 * term + 3 * column + term / 7) % 16;
  };
  const Exacts bytes = listed(depth * columns / 2, [&](std::size_t i) {
    return code(2 * i % depth, 2 * i / depth) + 16 * code(2 * i % depth + 1, 2 * i / depth);
  });
  const Exacts scales = listed(depth / group * columns, [](std::size_t i) {
    return std::ldexp(1, static_cast<int>(i % 4) - 2);
  });
  const Exacts zeros = listed(scales.size(), [](std::size_t i) { return 3 + i % 7; });
  for (const std::int64_t rows : {1, 11, 70}) {
    const Exacts x =
        listed(rows * depth, [](std::size_t i) { return static_cast<int>(i * i % 11) - 5; });
    const Exacts wanted = listed(rows * columns, [&](std::size_t i) {
      Exact sum = 0;
      for (std::size_t term = 0; term < depth; ++term) {
        const std::size_t block = term / group * columns + i % columns;
        sum += x[i / columns * depth + term] * (code(term, i % columns) - zeros[block]) *
               scales[block];
      }
      return sum;
    });
    for (const bool by_hand : {false, true}) {
      Graph g(f16);
      const Value codes = g.constant("codes", {depth, columns}, {DataType::uint4, transposed});
      const Dims blocks = by_hand ? Dims{depth / group, 1, columns} : Dims{depth / group, columns};
      const Value scale = g.constant("scales", blocks);
      const Value zero = g.constant("zeros", blocks, DataType::uint8);
      const Value weights =
          by_hand
              ? g.reshape(
                    g.mul(g.sub(g.cast(g.reshape(codes, {-1, group, columns}), f16), zero), scale),
                    {depth, -1})
              : g.dequantize(codes, scale, {group, 1}, zero);
      g.output("y", g.matmul(g.input("x", {rows, depth}), weights), f32);
      expect_y(g, {{"x", x}, {"codes", bytes}, {"scales", scales}, {"zeros", zeros}}, wanted);
    }
  }
}

TEST_CASE("each token meets its expert, whatever the starts are") {
  Graph g(f16);
  const Value tokens = g.input("tokens", {6, 2});
  const Value starts = g.input("starts", {4}, DataType::int32);
  g.output("y", g.grouped_matmul(tokens, g.input("weights", {4, 2, 1}), starts));
  g.output("dw", g.grouped_matmul_backward(g.input("dy", {6, 1}), tokens, starts));
  Named inputs{{"tokens", {1, 0, 2, 1, 3, 0, 4, 1, 5, 0, 6, 1}},
               {"weights", {1, 10, 2, 20, 3, 30, 4, 40}},
               {"dy", {1, 1, 1, 2, 2, 2}}};
  inputs["starts"] = {0, 2, 2, 5};
  for (const Answer& answer : answers(g, inputs)) {
    answer.expect("y", {1, 12, 9, 42, 15, 64});
    answer.expect("dw", {3, 1, 0, 0, 21, 2, 12, 2});
  }
  inputs["starts"] = {1, 3, -7, 2e9};
  inputs["tokens"][0] = not_a_number;
  for (const Answer& answer : answers(g, inputs)) {
    answer.expect("y", {0, 12, 3, 42, 15, 48});
    answer.expect("dw", {5, 1, 0, 0, 30, 4, 0, 0});
  }
}

TEST_CASE("mistakes with quantized numbers and experts say what to change") {
  Graph g(f16);
  const Value codes = g.input("codes", {64, 8}, int4);
  const Value x = g.input("x", {4, 64});
  const auto refused = [](std::initializer_list<std::string> words, const auto& call) {
    expect_error(ErrorKind::invalid_problem, words, call);
  };
  refused({"odd [4,7]", "even size"}, [&] { return g.input("odd", {4, 7}, int4); });
  refused({"[2,8] blocks", "x [4,64]"}, [&] { return g.dequantize(codes, x, {32, 1}); });
  refused({"x [4,64] is f16", "int4"}, [&] { return g.dequantize(x, x, {1}); });
  refused({"the block [0]"}, [&] { return g.quantize(x, {0}, int4, f16); });
  refused({"scales cannot be int8"}, [&] { return g.quantize(x, {8}, int4, DataType::int8); });
  refused({"cannot be overwritten"}, [&] { g.update(codes, codes); });
  refused({"integer for each expert"}, [&] { return g.grouped_matmul(x, x, x); });
  const Value starts = g.input("starts", {3}, DataType::int32);
  refused({"[3,64,8]"}, [&] { return g.grouped_matmul(x, codes, starts); });
}

}  // namespace
}  // namespace cudnnkit::test
