#include <doctest/doctest.h>

#include "backend/engine_rules.hpp"
#include "backend/problems.hpp"

namespace cudnnkit::backend {
namespace {

using detail::EngineFacts;

Tensor last(const std::string& name, const Dims& dims, DataType type = f32) {
  return test::tensor(name, dims, type, channels_last);
}

EngineFacts precompiled() { return {1, {}, {}, {}}; }
EngineFacts compiled() {
  return {1, {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, {}};
}

bool trusts(const EngineFacts& engine, const std::vector<Operation>& operations,
            const char* card = "h200") {
  const OperationGraph graph = test::graph_of(DeviceProfile::named(card), operations);
  return !detail::objection(detail::facts_of(graph), engine, {});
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

TEST_CASE("the cuBLASLt engine does not answer for a profile") {
  const auto matrix = [](const char* name) { return test::tensor(name, {1, 16, 16}, f16); };
  const Operation product = MatmulBuilder(matrix("a"), matrix("b"), matrix("c")).build();
  CHECK_FALSE(trusts(precompiled(), {product}, "v100"));
  CHECK(trusts(compiled(), {product}, "v100"));
}

}  // namespace
}  // namespace cudnnkit::backend
