// What only real kernels and real loads can get wrong in a matmul or a convolution.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>

#include "core/strides.hpp"
#include "support/answers.hpp"

namespace cudnnkit::test {
namespace {

TEST_CASE("one wild input reaches only the results that it is a term of") {
  struct Layer {
    DataType type;
    std::int64_t window;
    std::int64_t groups;
  };
  constexpr std::int64_t channels = 64;
  const Dims dims{16, channels, 28, 28};
  const Dims wild{1, 2, 7, 8};
  for (const Layer& layer :
       {Layer{f32, 5, 1}, {f32, 3, 1}, {f16, 3, 8}, {f16, 3, 16}, {f16, 3, channels}}) {
    for (const bool is_forward : {true, false}) {
      const Layout layout = layer.type == f16 ? channels_last : packed;
      const std::int64_t each = channels / layer.groups;
      Graph g(layer.type);
      const Value x = g.input("x", dims, layout);
      const Value w = g.input("w", {channels, each, layer.window, layer.window}, layout);
      const Conv conv = Conv{}.padding(layer.window / 2).groups(layer.groups);
      g.output("y", is_forward ? g.conv(x, w, conv) : g.dgrad(x, w, dims, conv));
      const auto is_reached = [&](std::size_t i) {
        const Dims at = detail::index_at(static_cast<std::int64_t>(i), dims);
        return at[0] == wild[0] && at[1] / each == wild[1] / each &&
               std::max(std::abs(at[2] - wild[2]), std::abs(at[3] - wild[3])) <= layer.window / 2;
      };
      for (const Exact number : {layer.type == f32 ? 1e8L : infinite, not_a_number}) {
        Exacts numbers(element_count(dims));
        numbers[detail::offset_of(wild, layout.strides(dims))] = number;
        for (const Answer& answer : answers(g, {{"x", numbers}, {"w", {1}}}))
          answer.expect_each("y", [&](std::size_t i) { return is_reached(i) ? number : 0; });
      }
    }
  }
}

TEST_CASE("a NaN in one group stays out of the weight gradients of the others") {
  for (const std::int64_t each : {1, 4, 8}) {
    Graph g(f16);
    const Value x = g.input("x", {8, 64, 14, 14}, channels_last);
    g.output("y", g.wgrad(x, g.input("dy", x.dims(), channels_last), {64, each, 3, 3},
                          Conv{}.groups(64 / each).padding(1)));
    const Exacts numbers = listed(
        64, [&](std::size_t i) { return i < static_cast<std::size_t>(each) ? not_a_number : 0; });
    for (const Answer& answer : answers(g, {{"x", numbers}, {"dy", {1}}}))
      answer.expect_each("y", [&](std::size_t i) {
        return i < static_cast<std::size_t>(each * each * 9) ? not_a_number : 0;
      });
  }
}

// The suite also runs it with NVIDIA_TF32_OVERRIDE=1.
TEST_CASE("an exact f32 product keeps the bits that TF32 lacks") {
  constexpr Exact fine = 1 + 0x1p-12;
  Graph matmul;
  const Value a = matmul.input("a", {512, 512});
  matmul.output("y", matmul.matmul(a, matmul.input("b", {512, 512})));
  expect_y(matmul, {{"a", {fine}}, {"b", {1}}}, {512 * fine});
  expect_y(matmul, {{"a", {fine}}, {"b", {1}}}, {512 * fine}, 0, Policy{}.forbid(Feature::glue));
  for (const std::int64_t window : {1, 3}) {
    Graph conv;
    const Value x = conv.input("a", {8, 64, 16, 16}, channels_last);
    conv.output("y", conv.conv(x, conv.input("b", {64, 64, window, window}, channels_last)));
    expect_y(conv, {{"a", {fine}}, {"b", {1}}}, {64 * window * window * fine});
  }
}

TEST_CASE("a scale is not folded into f16 weights that it would make overflow or vanish") {
  for (const auto& [x, w, scale] :
       {std::tuple{0x1p-10L, 256.0L, 316.0L}, {1024.0L, 0x1p-8L, 0x1p-20L}, {1.0L, 0.5L, 3.0L}}) {
    Graph g(f16);
    const Value input = g.input("x", {2, 8, 4, 4}, channels_last);
    const Value sum = g.conv(input, g.constant("w", {8, 8, 1, 1}, channels_last));
    g.output("y", g.scale(sum, g.constant("scale", {8}, f32)));
    expect_y(g, {{"x", {x}}, {"w", {w}}, {"scale", {scale}}}, {8 * x * w * scale}, 0,
             Policy{}.intermediates(Intermediates::narrow));
  }
}

TEST_CASE("more matrices or heads than a grid has blocks still run") {
  constexpr std::int64_t many = 65536;
  Graph g(f16);
  const Value a = g.input("a", {many, 16, 10});
  g.output("y", g.matmul(a, g.input("b", {many, 10, 16})));
  expect_y(g, {{"a", {1}}, {"b", {2}}}, {20}, 0, Policy{}.intermediates(Intermediates::narrow));

  Graph heads(f16);
  const Value q = heads.input("q", {1, many, 2, 8});
  heads.output("y", heads.attention_backward(q, q, q, q, heads.attention(q, q, q)).dv);
  expect_y(heads, {{"q", {1}}}, {1}, 1e-3, Policy{}.self_check(SelfCheck::never));
}

}  // namespace
}  // namespace cudnnkit::test
