// What the builders' rarer operations and tensors mean, against values that are worked out here.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "backend/problems.hpp"
#include "ops/subgraph.hpp"
#include "support/answers.hpp"

namespace cudnnkit::test {
namespace {

using namespace backend;
constexpr DataType int8 = DataType::int8;
constexpr DataType int32 = DataType::int32;

std::vector<Answer> answers_of(const Operation& last, const Named& inputs) {
  return answers(detail::graph_of(graph_of(DeviceProfile::named("v100"), {last})), inputs);
}

void expect_result(const Operation& last, const Named& inputs, const Exacts& wanted,
                   Exact tolerance = 0) {
  for (const Answer& answer : answers_of(last, inputs)) answer.expect("y", wanted, tolerance);
}

Exacts counted(std::size_t count) {
  return listed(count, [](std::size_t i) { return i; });
}

TEST_CASE("a chain of builders makes its own intermediates, and is added by its last operation") {
  const Operation turned = TransposeBuilder(tensor("x", {2, 3, 2}), {1, 2, 0}).build();
  const Operation part = SliceBuilder(turned).along(0, 0, 3, 2).along(-1, 1, 2).build();
  const Operation rows = ReshapeBuilder(part, {1, 2, 2}).build();
  const Operation product = MatmulBuilder(rows, tensor("w", {1, 2, 1})).build();
  CHECK(product.result().dims() == Dims{1, 2, 1});
  CHECK(product.result().residence() == Residence::virtual_tensor);
  expect_result(PointwiseBuilder(PointwiseMode::floor_mod, {product, tensor("divisor", {1, 1, 1})},
                                 tensor("y", {1, 2, 1}))
                    .build(),
                {{"x", counted(12)}, {"w", {1, -10}}, {"divisor", {7}}},
                {6, 5});  // Of -64 and -100.
}

TEST_CASE("a softmax counts its sink, and gives its maxima, sums and statistics") {
  const auto row = [](const char* name) { return tensor(name, {1, 1, 2, 1}); };
  const Operation softmax = SoftmaxBuilder(tensor("x", {1, 1, 2, 2}), tensor("y", {1, 1, 2, 2}))
                                .sinks(tensor("sink", {1, 1, 1, 1}))
                                .maxima(row("maxima"))
                                .sums(row("sums"))
                                .statistics(row("statistics"))
                                .log_base(LogBase::two)
                                .build();
  for (const Answer& answer : answers_of(
           softmax, {{"x", {std::log(2), std::log(5), -infinite, -infinite}}, {"sink", {0}}})) {
    answer.expect("y", {0.25, 0.625, 0, 0}, 1e-6);
    answer.expect("maxima", {std::log(5), 0}, 1e-6);
    answer.expect("sums", {1.6, 1}, 1e-6);
    answer.expect("statistics", {3, 0}, 1e-6);
  }
}

TEST_CASE("a band mask hides one side of its diagonal") {
  const Tensor x = tensor("x", {1, 1, 2, 4});
  const Tensor y = tensor("y", x.dims());
  const Named ones{{"x", {1}}};
  expect_result(BandMaskBuilder::causal(x, 1, y).build(), ones,
                {1, 1, -infinite, -infinite, 1, 1, 1, -infinite});
  expect_result(BandMaskBuilder::window(x, 2, y).corner(Corner::bottom_right).fill(0).build(), ones,
                {0, 1, 1, 1, 0, 0, 1, 1});
  const auto totals = [](const char* name) { return tensor(name, {2, 1, 1, 1}, int32); };
  expect_result(
      BandMaskBuilder::causal(x, 0, y).lengths(totals("queries"), totals("keys")).fill(0).build(),
      {{"x", {1}}, {"queries", {0, 2}}, {"keys", {0, 3}}}, {1, 1, 0, 0, 1, 1, 1, 0});
}

TEST_CASE("RoPE turns each element of its first half with one of its second") {
  const Tensor x = tensor("x", {1, 1, 1, 6});
  const Tensor angles = tensor("angles", {1, 1, 1, 4});
  const Exact quarter = std::acos(0.0);
  const Named inputs{{"x", {1, 2, 3, 4, 5, 6}}, {"angles", {quarter, 0, quarter, 0}}};
  expect_result(RopeBuilder::forward(x, angles, tensor("y", x.dims())).scale(2).build(), inputs,
                {2, 4, -10, 8, 6, 12}, 1e-5);
  expect_result(RopeBuilder::backward(x, angles, tensor("y", x.dims())).build(), inputs,
                {1, 2, 5, 4, -3, 6}, 1e-5);
}

TEST_CASE("a compact band holds each row's diagonals") {
  expect_result(
      BandMatrixBuilder::contract(tensor("x", {1, 3, 3}), tensor("y", {1, 3, 2}), {1, 0}, 2)
          .fill(-1)
          .build(),
      {{"x", counted(9)}}, {-1, 0, 3, 4, 7, 8});
  expect_result(BandMatrixBuilder::expand(tensor("x", {1, 3, 2}), tensor("y", {1, 3, 3}), {0, 1}, 2)
                    .fill(-1)
                    .build(),
                {{"x", counted(6)}}, {0, 1, -1, -1, 2, 3, -1, -1, 4});
}

TEST_CASE("a max pooling's indices count through its padded window, and lead the gradient back") {
  const Pool pool = Pool(PoolMode::max, 3).stride(2).padding(1);
  const Tensor indices = tensor("indices", {1, 1, 2, 2}, int8);
  const Operation forward =
      PoolBuilder::forward(tensor("x", {1, 1, 3, 3}), tensor("y", {1, 1, 2, 2}), pool)
          .indices(indices)
          .build();
  for (const Answer& answer : answers_of(forward, {{"x", {1, 9, 2, 9, 3, 4, 5, 6, 7}}})) {
    answer.expect("y", {9, 9, 9, 7});
    answer.expect("indices", {5, 3, 1, 4});
  }
  const Operation backward =
      PoolBuilder::backward(tensor("dy", {1, 1, 2, 2}), tensor("y", {1, 1, 3, 3}), pool)
          .indices(indices)
          .build();
  expect_result(backward, {{"dy", {1, 2, 4, 8}}, {"indices", {5, 3, 1, 4}}},
                {0, 3, 0, 4, 0, 0, 0, 0, 8});
  expect_result(backward, {{"dy", {1, 2, 4, 8}}, {"indices", {0, 5, -1, 9}}}, {0});
}

TEST_CASE("resampling takes x at the middle of each window") {
  const Tensor small = tensor("x", {1, 1, 3});
  const Tensor large = tensor("y", {1, 1, 6});
  const Named x{{"x", {0, 4, 12}}};
  expect_result(ResampleBuilder::forward(ResampleMode::bilinear, small, large).build(), x,
                {0, 2, 4, 8, 12, 12});
  expect_result(ResampleBuilder::forward(ResampleMode::nearest, small, large).build(), x,
                {0, 0, 4, 4, 12, 12});
  // These paddings give PyTorch's half-pixel coordinates.
  expect_result(ResampleBuilder::forward(ResampleMode::bilinear, small, large)
                    .padding({3, 4}, {3, 4})
                    .build(),
                x, {0, 1, 3, 6, 10, 12});
  expect_result(ResampleBuilder::backward(ResampleMode::bilinear, tensor("dy", {1, 1, 6}),
                                          tensor("y", {1, 1, 3}))
                    .build(),
                {{"dy", {1, 2, 4, 8, 16, 32}}}, {2, 9, 52});
}

TEST_CASE("random numbers have their distribution, and follow the seed and the offset") {
  const Tensor y = tensor("y", {100, 200});
  const auto drawn = [](RandomBuilder builder, Exact offset) {
    const std::vector<Answer> all = answers_of(
        builder.offset(tensor("offset", {1, 1}, DataType::int64)).build(), {{"offset", {offset}}});
    for (const Answer& answer : all) answer.expect("y", all[0].tensors.at("y"), 1e-4);
    CHECK(all[0].report.text().find("the library's generator") != std::string::npos);
    return all[0].tensors.at("y");
  };
  const auto expect_moments = [](const Exacts& numbers, double mean, double variance) {
    const auto count = static_cast<Exact>(numbers.size());
    const Exact found = std::accumulate(numbers.begin(), numbers.end(), Exact{0}) / count;
    const Exact squares =
        std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), Exact{0}) / count;
    CHECK(std::fabs(found - mean) < 4 * std::sqrt(variance / count));
    CHECK(std::fabs(squares - found * found - variance) < 0.05 * variance);
  };
  const Exacts first = drawn(RandomBuilder::uniform(2, 8, y), 0);
  expect_moments(first, 5, 3);
  expect_moments(drawn(RandomBuilder::normal(-1, 3, y), 0), -1, 9);
  expect_moments(drawn(RandomBuilder::bernoulli(0.2, y), 0), 0.2, 0.16);
  CHECK(drawn(RandomBuilder::uniform(2, 8, y), 1) != first);
  CHECK(drawn(RandomBuilder::uniform(2, 8, y).seed(1), 0) != first);
}

TEST_CASE("a ragged tensor is read at its offsets, and as zeros past each length") {
  const Tensor x = TensorBuilder("x", f32, {2, 1, 3, 2})
                       .ragged(tensor("offsets", {3, 1, 1, 1}, int32), 2)
                       .build();
  expect_result(PointwiseBuilder(PointwiseMode::identity, {x}, tensor("y", x.dims())).build(),
                {{"x", counted(12)}, {"offsets", {1, 2, 4}}}, {2, 3, 0, 0, 0, 0, 4, 5, 6, 7, 0, 0});
}

TEST_CASE("pages are gathered in the order of their table") {
  const Operation load =
      PagedLoadBuilder(tensor("pages", {3, 1, 2, 1}), tensor("table", {1, 1, 3, 1}, int32),
                       tensor("lengths", {1, 1, 1, 1}, int32))
          .build();
  expect_result(
      PointwiseBuilder(PointwiseMode::identity, {load}, tensor("y", {1, 1, 6, 1})).build(),
      {{"pages", counted(6)}, {"table", {2, 1, -99}}, {"lengths", {3}}}, {4, 5, 2, 0, 0, 0});
}

TEST_CASE("a vectorized tensor has the channels of a vector side by side") {
  const auto vectors = [](const char* name, const Dims& dims) {
    return TensorBuilder(name, int8, dims).vectorized(1, 4).build();
  };
  // The filter takes channel 1 and twice channel 6.
  expect_result(ConvBuilder::forward(vectors("x", {1, 2, 1, 2}), vectors("w", {1, 2, 1, 1}),
                                     tensor("y", {1, 1, 1, 2}))
                    .build(),
                {{"x", counted(16)}, {"w", {0, 1, 0, 0, 0, 0, 2, 0}}}, {1 + 2 * 10, 5 + 2 * 14});
}

TEST_CASE("reordered scales lie in tiles of 128 by 4") {
  const Tensor scales = TensorBuilder("scales", DataType::fp8_e8m0, {1, 128, 8})
                            .reordering(Reordering::f8_128x4)
                            .build();
  const Tensor x = tensor("x", {1, 100, 160}, DataType::fp8_e4m3);
  const Exacts exponents = listed(1024, [](std::size_t i) { return 100 + i % 53; });
  for (const Answer& answer :
       answers_of(BlockScaleBuilder::dequantize(x, scales, {32}, tensor("y", x.dims())).build(),
                  {{"x", {1}}, {"scales", exponents}})) {
    answer.expect_each("y", [&](std::size_t i) {
      const std::size_t row = i / 160, block = i % 160 / 32;
      return std::exp2(exponents[block / 4 * 512 + row % 32 * 16 + row / 32 * 4 + block % 4] - 127);
    });
  }
}

TEST_CASE("a grouped matmul gathers its tokens, or scatters its results") {
  const auto list = [](const char* name) { return tensor(name, {1, 4, 1}, int32); };
  const auto builder = [](std::int64_t tokens) {
    return GroupedMatmulBuilder(tensor("x", {1, tokens, 1}), tensor("w", {2, 1, 1}),
                                tensor("starts", {2, 1, 1}, int32), tensor("y", {1, 4, 1}));
  };
  Named inputs{{"x", {1, 2, 3, 4}}, {"w", {1, 10}}, {"starts", {0, 2}}, {"order", {1, 0, 0, 1}}};
  expect_result(builder(2).gather(list("order")).build(), inputs, {2, 1, 10, 20});
  inputs["ranks"] = {0, 1, 0, 1};
  expect_result(builder(4).scatter(list("order"), list("ranks"), 2).build(), inputs,
                {30, 2, 1, 40});
}

TEST_CASE("SDPA applies a modifier, a block mask and FP8 scales to its scores") {
  const auto sdpa = [](DataType type, std::int64_t keys) {
    return SdpaBuilder::forward(tensor("q", {1, 1, 1, 1}, type), tensor("k", {1, 1, keys, 1}, type),
                                tensor("v", {1, 1, keys, 1}, type), tensor("y", {1, 1, 1, 1}))
        .scale(1);
  };
  const auto logarithm = [](const Tensor& scores) {
    return PointwiseBuilder(PointwiseMode::log, {scores}).build();
  };
  expect_result(sdpa(f32, 2).modify_scores(logarithm).build(),
                {{"q", {1}}, {"k", {1, 3}}, {"v", {4, 8}}}, {7}, 1e-5);
  expect_result(sdpa(f32, 131).block_mask(tensor("blocks", {1, 1, 1, 2}, int8)).build(),
                {{"q", {0}}, {"v", counted(131)}, {"blocks", {0, 1}}}, {129}, 1e-4);

  const auto one = [](const char* name) { return tensor(name, {1, 1, 1, 1}); };
  const Operation scaled =
      sdpa(DataType::fp8_e4m3, 2)
          .scaling({one("of q"), one("of k"), one("of v"), one("up"), one("down"), one("of o"),
                    one("largest o"), one("largest weight")})
          .build();
  for (const Answer& answer : answers_of(scaled, {{"q", {1}},
                                                  {"k", {0, 2}},
                                                  {"v", {-4, -8}},
                                                  {"of q", {0.5}},
                                                  {"of k", {std::log(3)}},
                                                  {"of v", {2}},
                                                  {"up", {64}},
                                                  {"down", {1.0 / 64}},
                                                  {"of o", {0.5}}})) {
    answer.expect("y", {-7}, 1e-5);
    answer.expect("largest o", {14}, 1e-5);
    answer.expect("largest weight", {0.75}, 1e-6);
  }
}

TEST_CASE("both passes of attention drop the weights that its stored mask names") {
  constexpr std::size_t keys = 64;
  const auto heads = [](const char* name, std::int64_t length) {
    return tensor(name, {1, 1, length, 8}, f16);
  };
  const auto graph_with = [](AttentionBuilder builder) {
    const auto number = [](const char* name) {
      return tensor(name, {1, 1, 1, 1}, DataType::int64);
    };
    return detail::graph_of(
        graph_of(DeviceProfile::named("v100"),
                 builder.dropout(0.5, number("seed"), number("offset")).build()));
  };
  const Tensor q = heads("q", 1), k = heads("k", keys), v = heads("v", keys), o = heads("o", 1);
  Named inputs{{"q", {0}}, {"v", {1}}, {"seed", {5}}, {"offset", {3}}};
  const std::vector<Answer> forward = answers(
      graph_with(
          AttentionBuilder::forward(q, k, v, o).dropout_mask(tensor("mask", {1, 1, 1, keys}))),
      inputs);
  const Exacts mask = forward[0].tensors.at("mask");
  const Exact kept = std::accumulate(mask.begin(), mask.end(), Exact{0});
  CHECK(std::fabs(kept - 32) < 16);
  for (const Answer& answer : forward) answer.expect("o", {2 * kept / keys}, 2e-3);
  inputs.insert({{"d_o", {1}}, {"statistics", {std::log(keys)}}});
  const AttentionBuilder backward = AttentionBuilder::backward(
      q, k, v, o, tensor("statistics", {1, 1, 1, 1}),
      {heads("d_o", 1), heads("dq", 1), heads("dk", keys), heads("dv", keys)});
  for (const Answer& answer : answers(graph_with(backward), inputs))
    answer.expect_each(
        "dv", [&](std::size_t i) { return 2 * mask[i / 8] / keys; }, 1e-4);
}

}  // namespace
}  // namespace cudnnkit::test
