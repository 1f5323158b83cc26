#include <doctest/doctest.h>

#include <cudnnkit/plan.hpp>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "graph/graph_data.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

using test::expect_error;
constexpr ErrorKind invalid_problem = ErrorKind::invalid_problem;

TEST_CASE("sizes are inferred") {
  Graph g;
  const Value x = g.input("x", {2, 6, 9, 8});
  const Value y = g.conv(x, g.input("w", {4, 3, 3, 3}), Conv{}.groups(2).padding({1, 0}).stride(2));
  CHECK(y.dims() == Dims{2, 4, 5, 3});
  CHECK(g.matmul(x, g.input("b", {6, 8, 5})).dims() == Dims{2, 6, 9, 5});
  CHECK(g.add(g.input("column", std::vector<int>{9, 1}), x).dims() == x.dims());
  CHECK(g.reduce(ReduceMode::mean, x, {0, -1}).dims() == Dims{1, 6, 9, 1});
  CHECK(g.pool(x, {PoolMode::max, 2}).dims() == Dims{2, 6, 4, 4});
  CHECK(g.transpose(x, {0, 2, 3, 1}).dims() == Dims{2, 9, 8, 6});
  CHECK(g.slice(x, 2, 1, 9, 3).dims() == Dims{2, 6, 3, 8});
}

TEST_CASE("a bias runs along the columns of a matmul and the channels of anything else") {
  Graph g;
  const Value x = g.input("x", {2, 3, 4});
  const Value product = g.relu(g.matmul(x, g.input("b", {4, 5})));
  const Value three = g.input("three", {3});
  CHECK(g.bias(x, three).dims() == x.dims());
  CHECK(g.bias(product, g.input("five", {5})).dims() == product.dims());
  CHECK(g.bias(product, three, 1).dims() == product.dims());
  expect_error(invalid_problem, {"bias", "three [3]", "[5]"},
               [&] { return g.bias(product, three); });
}

TEST_CASE("a mistake names the tensors, and leaves the graph as it was") {
  Graph g;
  const Value x = g.input("x", {2, 3});
  const Value k = g.constant("k", {2, 3});
  const Value wide = g.input("wide", {2, 4});
  const Value repeated = g.input("repeated", {2, 3}, Layout::strided({0, 1}));
  const std::string before = key_of(data_of(g));
  expect_error(invalid_problem, {"x [2,3]", "wide [2,4]", "broadcast"},
               [&] { return g.add(x, wide); });
  expect_error(invalid_problem, {"already", "x"}, [&] { return g.input("x", {1}); });
  expect_error(invalid_problem, {"name"}, [&] { return g.input("", {1}); });
  expect_error(invalid_problem, {"6", "[4]"}, [&] { return g.reshape(x, {4}); });
  expect_error(invalid_problem, {"[0,0]", "once"}, [&] { return g.transpose(x, {0, 0}); });
  expect_error(invalid_problem, {"slice", "<= 3"}, [&] { return g.slice(x, 1, 0, 4); });
  expect_error(invalid_problem, {"axis 2"}, [&] { return g.softmax(x, 2); });
  expect_error(invalid_problem, {"2 operand"}, [&] { return g.pointwise(PointwiseMode::add, x); });
  expect_error(invalid_problem, {"y [2,3]", "overlap"}, [&] {
    return g.output("y", x, Layout::strided({1, 1}));
  });
  expect_error(invalid_problem, {"k [2,3]", "input"}, [&] { g.update(k, x); });
  expect_error(invalid_problem, {"overlap"}, [&] { g.update(repeated, x); });
  expect_error(invalid_problem, {"x [2,3]", "[2,4]"}, [&] { g.accumulate(x, wide, 2, 3); });
  CHECK(key_of(data_of(g)) == before);

  g.update(x, k);
  expect_error(invalid_problem, {"already updated"}, [&] { g.update(x, k); });
}

TEST_CASE("values and graphs that do not belong together are refused") {
  Graph g;
  Graph other;
  const Value x = g.input("x", {4});
  expect_error(ErrorKind::invalid_use, {"another graph", "[4]"}, [&] { return other.relu(x); });
  expect_error(ErrorKind::invalid_use, {"never assigned"}, [&] { return g.relu(Value{}); });
  expect_error(invalid_problem, {"output"},
               [&] { return explain(DeviceProfile::named("v100"), g); });
  Graph moved = std::move(g);
  CHECK(moved.relu(x).dims() == Dims{4});
  // NOLINTNEXTLINE(bugprone-use-after-move)
  expect_error(ErrorKind::invalid_use, {"moved"}, [&] { return g.relu(x); });
}

TEST_CASE("limits on rank, size and operations are errors") {
  Graph g;
  expect_error(invalid_problem, {"12"}, [] { return Dims(std::vector<std::int64_t>(13, 1)); });
  const Value tall = g.input("tall", {std::int64_t{1} << 40, 1});
  expect_error(invalid_problem, {"large"}, [&] { return g.add(tall, g.transpose(tall)); });
  while (data_of(g).values.size() < max_graph_nodes) g.literal(1);
  expect_error(invalid_problem, {"100000"}, [&] { return g.literal(1); });
}

TEST_CASE("the key tells apart whatever changes the plan") {
  const auto key = [](const Storage& storage, double factor) {
    Graph g;
    g.output("y", g.mul(g.input("x", {4, 4}, storage), g.literal(factor)));
    return key_of(data_of(g));
  };
  const std::string plain = key({}, 2);
  CHECK(plain == key(packed, 2));
  CHECK(plain != key({}, 3));
  CHECK(plain != key(transposed, 2));
  CHECK(plain != key(Storage{}.alignment(4), 2));
  CHECK(plain != key(f16, 2));
}

TEST_CASE("a default axis that could be either of two is an error") {
  Graph g;
  const Value x = g.input("x", {2, 8, 8});
  const Value vector = g.input("vector", {8});
  const Value product = g.matmul(x, x);
  const Value image = g.conv(x, g.input("w", {8, 8, 1}));
  for (const Value& unclear : {x, g.reshape(product, x.dims()), g.add(image, product)})
    expect_error(invalid_problem, {"scale", "vector [8]", "Pass the axis"},
                 [&] { return g.scale(unclear, vector); });

  // Here the operation, the sizes or the caller decide.
  const auto shown_as = [&](const Value& biased) {
    return data_of(g).producer_of(Access::id(biased)).inputs[1].dims;
  };
  CHECK(shown_as(g.bias(x, vector, 1)) == Dims{1, 8, 1});
  CHECK(shown_as(g.bias(g.relu(g.add(x, product)), vector)) == Dims{1, 1, 8});
  CHECK(shown_as(g.bias(g.add(image, x), vector)) == Dims{1, 8, 1});
  CHECK(shown_as(g.bias(g.input("column", {2, 8, 1}), vector)) == Dims{1, 8, 1});
}

TEST_CASE("a parameter that the mode ignores is an error, and so is a reduction over no axes") {
  Graph g;
  const Value x = g.input("x", {4});
  expect_error(invalid_problem, {"relu", "alpha", "slope"},
               [&] { return g.pointwise(Pointwise(PointwiseMode::relu).alpha(0.1), x); });
  expect_error(invalid_problem, {"reduce", "x [4]", "axes"},
               [&] { return g.reduce(ReduceMode::sum, x, {}); });
  CHECK(g.reduce(ReduceMode::sum, x).dims() == Dims{1});
}

TEST_CASE("a number that is no enumerator is an invalid problem") {
  Graph g;
  const Value x = g.input("x", {1, 1, 4});
  expect_error(invalid_problem, {"99", "bf16"}, [&] { return g.input("y", {1}, DataType{99}); });
  expect_error(invalid_problem, {"99", "relu"}, [&] { return g.pointwise(PointwiseMode{99}, x); });
  expect_error(invalid_problem, {"-1", "mean"}, [&] { return g.reduce(ReduceMode{-1}, x, {0}); });
  expect_error(invalid_problem, {"average"}, [&] { return g.pool(x, {PoolMode{3}, 2}); });
  expect_error(invalid_problem, {"convolution"},
               [&] { return g.conv(x, x, Conv{}.mode(ConvMode{2})); });
  g.output("y", x);
  expect_error(invalid_problem, {"tf32x3"}, [&] {
    return explain(DeviceProfile::named("a100"), g, Policy{}.precision(Precision{3}));
  });
}

// A setter that returned a reference to a temporary would leave `const auto& c = ...` dangling.
static_assert(std::is_same_v<decltype(Conv{}.padding(1)), Conv>);
static_assert(std::is_same_v<decltype(Policy{}.forbid(Feature::glue)), Policy>);
static_assert(std::is_same_v<decltype(std::declval<Conv&>().padding(1)), Conv&>);

TEST_CASE("options that were set on a temporary outlive the statement") {
  const auto& conv = Conv{}.padding(1).stride(2);
  const auto& attention = Attention{}.causal().window(3);
  CHECK(conv.stride() == Dims{2});
  CHECK(attention.window() == 3);
}

}  // namespace
}  // namespace cudnnkit::detail
