#include <doctest/doctest.h>

#include "backend/problems.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::backend {
namespace {

using detail::EngineFacts;

Tensor last(const std::string& name, const Dims& dims, DataType type = f32) {
  return test::tensor(name, dims, type, channels_last);
}

EngineFacts precompiled() { return {1, {}, {}, {}}; }
EngineFacts tensor_core() { return {1, {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {}, {}}; }
EngineFacts compiled() {
  return {1, {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, {}};
}

bool trusts(const EngineFacts& engine, const std::vector<Operation>& operations,
            const char* card = "h200") {
  const OperationGraph graph = test::graph_of(DeviceProfile::named(card), operations);
  return !detail::objection(detail::facts_of(graph), engine, Policy{}.allow(EngineNote::winograd));
}

Operation sum_of(const Tensor& x, const Dims& other, const Layout& layout) {
  return PointwiseBuilder(PointwiseMode::add, {x, test::tensor("b", other, x.type(), layout)},
                          test::tensor("y", x.dims(), x.type(), layout))
      .build();
}

TEST_CASE("a lone pointwise engine is trusted on whole rows, with no broadcast but by channel") {
  const auto trusted = [](const Dims& x, const Dims& other, const Layout& layout) {
    return trusts(compiled(), {sum_of(test::tensor("x", x, f32, layout), other, layout)});
  };
  CHECK(trusted({8, 16, 32}, {8, 16, 32}, packed));
  CHECK(trusted({1, 16, 32}, {1, 1, 32}, packed));
  CHECK(trusted({4, 16, 8, 8}, {1, 16, 1, 1}, channels_last));
  CHECK_FALSE(trusted({8, 16, 31}, {8, 16, 31}, packed));
  CHECK_FALSE(trusted({8, 16, 32}, {1, 1, 32}, packed));
  CHECK_FALSE(trusted({4, 16, 8, 8}, {1, 1, 1, 8}, channels_last));
  CHECK_FALSE(trusted({4, 16, 8, 8}, {4, 16, 8, 8}, packed));
}

TEST_CASE("a convolution is fused with a vector only along its channels") {
  const auto trusted = [](const Dims& vector) {
    const Tensor y =
        TensorBuilder("product", f16, {8, 16, 1, 16}).layout(channels_last).make_virtual().build();
    const Operation conv =
        ConvBuilder::forward(last("x", {8, 8, 1, 16}, f16), last("w", {16, 8, 1, 1}, f16), y, {})
            .build();
    return trusts(compiled(), {conv, sum_of(y, vector, channels_last)});
  };
  CHECK(trusted({1, 16, 1, 1}));
  CHECK(trusted({8, 16, 1, 16}));
  CHECK_FALSE(trusted({1, 1, 1, 16}));
}

TEST_CASE("a convolution that is scaled but not blended is kept from the fast engines") {
  for (const DataType type : {f32, f64}) {
    const test::SmallConv c(type);
    for (const ConvBuilder& plain : {ConvBuilder::forward(c.x, c.w, c.y, c.geometry),
                                     ConvBuilder::dgrad(c.y, c.w, c.x, c.geometry),
                                     ConvBuilder::wgrad(c.x, c.y, c.w, c.geometry)}) {
      CHECK(trusts(precompiled(), {plain.build()}));
      CHECK(trusts(precompiled(), {ConvBuilder(plain).alpha(-2).beta(1).build()}));
      CHECK_FALSE(trusts(precompiled(), {ConvBuilder(plain).alpha(-2).build()}));
    }
  }
}

TEST_CASE("the weight gradient's engine 17 is kept from filters wider than 3") {
  const auto trusted = [](std::int64_t engine, std::int64_t width) {
    const Operation wgrad =
        ConvBuilder::wgrad(last("x", {8, 8, 5, 5}), last("dy", {8, 16, 6 - width, 6 - width}),
                           last("dw", {16, 4, width, width}), Conv{}.groups(2))
            .build();
    return trusts({engine, {}, {}, {}}, {wgrad});
  };
  CHECK(trusted(17, 3));
  CHECK(trusted(20, 5));
  CHECK_FALSE(trusted(17, 5));
}

TEST_CASE("a true convolution is kept from engines that compile at run time") {
  const auto conv = [](ConvMode mode) {
    return ConvBuilder::forward(last("x", {2, 8, 3, 3}, f16), last("w", {8, 8, 3, 3}, f16),
                                last("y", {2, 8, 1, 1}, f16), Conv{}.mode(mode))
        .build();
  };
  CHECK(trusts(compiled(), {conv(ConvMode::cross_correlation)}));
  CHECK(trusts(tensor_core(), {conv(ConvMode::convolution)}));
  CHECK_FALSE(trusts(compiled(), {conv(ConvMode::convolution)}));
}

// Of an input that gives one output, with a 3x3 filter.
Operation dgrad_with(const Conv& conv) {
  const std::int64_t size = 2 * conv.dilation()[0] + 1;
  return ConvBuilder::dgrad(last("dy", {2, 8, 1, 1}, f16), last("w", {8, 8, 3, 3}, f16),
                            last("dx", {2, 8, size, size}, f16), conv)
      .build();
}

TEST_CASE("a flipped data gradient whose stride exceeds its filter is kept from tensor cores") {
  const Conv flipped = Conv{}.dilation(1).mode(ConvMode::convolution);
  CHECK(trusts(tensor_core(), {dgrad_with(Conv(flipped).stride(3))}));
  CHECK(trusts(tensor_core(), {dgrad_with(Conv{}.dilation(1).stride({1, 4}))}));
  CHECK(trusts(precompiled(), {dgrad_with(Conv(flipped).stride({1, 4}))}));
  CHECK_FALSE(trusts(tensor_core(), {dgrad_with(Conv(flipped).stride({1, 4}))}));
}

TEST_CASE("a stride and a dilation with a common factor are a hazard on Hopper before 9.19") {
  const auto facts = [](const char* card, std::int64_t stride) {
    return detail::facts_of(test::graph_of(DeviceProfile::named(card),
                                           {dgrad_with(Conv{}.dilation(2).stride(stride))}));
  };
  constexpr detail::Version old{9, 14, 0};
  constexpr detail::Version mended{9, 19, 0};
  CHECK(detail::heuristics_fault(facts("h200", 4), old));
  CHECK_FALSE(detail::heuristics_fault(facts("h200", 3), old));
  CHECK_FALSE(detail::heuristics_fault(facts("a100", 4), old));
  CHECK_FALSE(detail::heuristics_fault(facts("h200", 4), mended));
  CHECK(detail::known_fault(facts("h200", 4), tensor_core(), old));
  CHECK_FALSE(detail::known_fault(facts("h200", 4), precompiled(), old));
  CHECK_FALSE(detail::known_fault(facts("h200", 4), tensor_core(), mended));
}

TEST_CASE("first_plan needs no heuristics that would crash, and their builder refuses") {
  const OperationGraph graph = test::graph_of(
      DeviceProfile::named("h200"),
      {ConvBuilder::dgrad(last("dy", {2, 16, 4, 3, 4}), last("w", {16, 64, 1, 1, 1}),
                          last("dx", {2, 64, 7, 7, 7}), Conv{}.stride({2, 3, 2}).dilation(3))
           .build()});
  CHECK(first_plan(graph).config().engine().index() >= 0);
  if (detail::cudnn_version() < detail::Version{9, 19, 0}) {
    CHECK_THROWS_WITH(static_cast<void>(HeuristicsBuilder(graph).build()),
                      doctest::Contains("first_plan"));
  } else {
    CHECK_FALSE(HeuristicsBuilder(graph).build().configs().empty());
  }
}

std::vector<Operation> activated_conv(PointwiseMode mode, std::int64_t channels) {
  const Tensor sum =
      TensorBuilder("sum", f16, {2, 8, 2, 2}).layout(channels_last).make_virtual().build();
  return {ConvBuilder::forward(last("x", {2, channels, 4, 4}, f16),
                               last("w", {8, channels, 3, 3}, f16), sum, {})
              .build(),
          PointwiseBuilder(mode, {sum}, last("y", sum.dims(), f16)).build()};
}

TEST_CASE("tanh is fused only by engines that compile at run time") {
  CHECK(trusts(precompiled(), activated_conv(PointwiseMode::sigmoid, 8)));
  CHECK(trusts(compiled(), activated_conv(PointwiseMode::tanh, 8)));
  CHECK_FALSE(trusts(precompiled(), activated_conv(PointwiseMode::tanh, 8)));
}

TEST_CASE("the fused convolution's engine 8 is kept from large filters") {
  EngineFacts eight = compiled();
  eight.index = 8;
  CHECK(trusts(eight, activated_conv(PointwiseMode::gelu, 16)));
  CHECK(trusts(compiled(), activated_conv(PointwiseMode::gelu, 4096)));
  CHECK_FALSE(trusts(eight, activated_conv(PointwiseMode::gelu, 4096)));
}

TEST_CASE("a reduction engine is trusted only for one result a channel") {
  const auto trusted = [](const Dims& y) {
    return trusts(
        compiled(),
        {ReduceBuilder(ReduceMode::max, last("x", {8, 16, 4, 16}), last("y", y)).build()});
  };
  CHECK(trusted({1, 16, 1, 1}));
  CHECK_FALSE(trusted({1, 16, 4, 16}));
  CHECK_FALSE(trusted({1, 1, 1, 16}));
}

TEST_CASE("pooling engines are kept from one dimension, unequal padding and a bare gradient") {
  const Pool pool(PoolMode::average, 2);
  const Tensor x = last("x", {2, 16, 8, 8});
  const Tensor y = last("y", {2, 16, 4, 4});
  for (const EngineFacts& engine : {precompiled(), compiled()}) {
    CHECK(trusts(engine, {PoolBuilder::forward(x, y, pool).build()}));
    CHECK_FALSE(trusts(engine, {PoolBuilder::forward(x, y, Pool(pool).post_padding(1)).build()}));
    CHECK_FALSE(
        trusts(engine,
               {PoolBuilder::forward(last("x", {2, 16, 8}), last("y", {2, 16, 4}), pool).build()}));
  }
  CHECK(trusts(compiled(), {PoolBuilder::backward(y, x, pool).build()}));
  CHECK_FALSE(trusts(precompiled(), {PoolBuilder::backward(y, x, pool).build()}));
}

// Whether the cuBLASLt engine is free of known faults on a batch of products and what follows.
bool library_fuses(DataType operands, PointwiseMode mode, DataType result,
                   const Dims& addend = {}) {
  const Dims dims{3, 16, 16};
  const Tensor product =
      TensorBuilder("product", operands == f64 ? f64 : f32, dims).make_virtual().build();
  std::vector<Tensor> inputs{product};
  if (!addend.empty()) inputs.push_back(test::tensor("addend", addend, operands));
  const OperationGraph graph = test::graph_of(
      DeviceProfile::named("h200"),
      {MatmulBuilder(test::tensor("a", dims, operands), test::tensor("b", dims, operands), product)
           .build(),
       PointwiseBuilder(mode, inputs, test::tensor("c", dims, result)).build()});
  return !detail::known_fault(detail::facts_of(graph), precompiled(), {9, 19, 0});
}

TEST_CASE("the cuBLASLt engine is kept from the epilogues that it gets wrong") {
  CHECK(library_fuses(f32, PointwiseMode::relu, f32));
  CHECK(library_fuses(f16, PointwiseMode::relu, f32));
  CHECK_FALSE(library_fuses(f32, PointwiseMode::relu, bf16));
  CHECK_FALSE(library_fuses(f32, PointwiseMode::relu, f64));

  CHECK(library_fuses(f16, PointwiseMode::gelu, f16));
  CHECK_FALSE(library_fuses(f32, PointwiseMode::gelu, f32));
  CHECK_FALSE(library_fuses(f64, PointwiseMode::gelu, f64));

  CHECK(library_fuses(f16, PointwiseMode::add, f16, {1, 1, 16}));
  CHECK_FALSE(library_fuses(f16, PointwiseMode::add, f16, {3, 1, 16}));
}

TEST_CASE("the heuristics are not asked about a deep matmul for a Hopper profile before 9.19") {
  const auto crashes = [](const char* card, std::int64_t depth, detail::Version cudnn) {
    const Operation product = MatmulBuilder(test::tensor("a", {1, 512, depth}, f16),
                                            test::tensor("b", {1, depth, 512}, f16),
                                            test::tensor("c", {1, 512, 512}, f16))
                                  .build();
    const OperationGraph graph = test::graph_of(DeviceProfile::named(card), {product});
    return detail::heuristics_fault(detail::facts_of(graph), cudnn).has_value();
  };
  CHECK(crashes("h200", 1024, {9, 10, 2}));
  CHECK_FALSE(crashes("h200", 1016, {9, 10, 2}));
  CHECK_FALSE(crashes("a100", 1024, {9, 10, 2}));
  CHECK_FALSE(crashes("h200", 1024, {9, 19, 0}));
}

TEST_CASE("the cuBLASLt engine does not answer for a profile") {
  const auto matrix = [](const char* name) { return test::tensor(name, {1, 16, 16}, f16); };
  const Operation product = MatmulBuilder(matrix("a"), matrix("b"), matrix("c")).build();
  CHECK_FALSE(trusts(precompiled(), {product}, "v100"));
  CHECK(trusts(compiled(), {product}, "v100"));
}

}  // namespace
}  // namespace cudnnkit::backend
