#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "support/runner.hpp"

namespace cudnnkit::backend {
namespace {

using test::input_like;

Tensor tensor(const std::string& name, const Dims& dims) {
  return test::tensor(name, dims, f32, channels_last);
}

// cuDNN's extremes are inexact for infinities, which these inputs lack.
void check_if_offered(const std::string& name, const Operation& operation, const Graph& twin) {
  INFO(name);
  test::expect_right(test::graph_of(Handle(), {operation}), twin,
                     Policy{}.allow(EngineNote::inexact));
}

TEST_CASE("reductions to one value for each channel") {
  const Tensor x = tensor("x", {8, 32, 8, 8});
  const Tensor y = tensor("y", {1, 32, 1, 1});
  for (const auto mode : {ReduceMode::sum, ReduceMode::min, ReduceMode::max}) {
    Graph twin;
    test::output_like(twin, y, twin.reduce(mode, input_like(twin, x), {0, 2, 3}));
    check_if_offered("reduce " + detail::name_of(mode), ReduceBuilder(mode, x, y).build(), twin);
  }
}

TEST_CASE("pooling") {
  const Tensor x = tensor("x", {2, 16, 12, 12});
  const Tensor y = tensor("y", {2, 16, 6, 6});
  for (const auto mode : {PoolMode::max, PoolMode::average, PoolMode::average_without_padding}) {
    const Pool pool = Pool(mode, 3).stride(2).padding(1);
    Graph twin;
    test::output_like(twin, y, twin.pool(input_like(twin, x), pool));
    check_if_offered("pool " + detail::name_of(mode), PoolBuilder::forward(x, y, pool).build(),
                     twin);
  }
}

TEST_CASE("the gradient of average pooling") {
  const Tensor dy = tensor("dy", {2, 16, 6, 6});
  const Tensor dx = tensor("dx", {2, 16, 12, 12});
  const Pool pool = Pool(PoolMode::average, 3).stride(2).padding(1);
  Graph twin;
  const Value x = twin.input("x", dx.dims());
  test::output_like(twin, dx, twin.pool_backward(input_like(twin, dy), x, pool));
  check_if_offered("average pool_backward", PoolBuilder::backward(dy, dx, pool).build(), twin);
}

}  // namespace
}  // namespace cudnnkit::backend
