// Norms, attention and the operations that move data, as far as no GPU is needed.
#include <doctest/doctest.h>

#include <cudnnkit/plan.hpp>

#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {

namespace {

template <class Work>
void refused(std::initializer_list<std::string> words, Work&& work, int line = __builtin_LINE()) {
  test::expect_error(ErrorKind::invalid_problem, words, work, __FILE__, line);
}

TEST_CASE("a mistake in a norm names the tensor and the change") {
  Graph g;
  const Value x = g.input("images", {2, 6, 4, 4});
  const Value six = g.input("six", {6});
  const Value five = g.input("five", {5});
  const std::size_t values = data_of(g).values.size();
  refused({"images", "Norm::groups"}, [&] { return g.norm(x, NormMode::group); });
  refused({"6 channels", "4 equal groups"},
          [&] { return g.norm(x, Norm(NormMode::group).groups(4)); });
  refused({"five", "[6]"}, [&] { return g.norm(x, NormMode::batch, {five}); });
  refused({"axis 3 twice"}, [&] { return g.norm(x, Norm(NormMode::layer).axes({3, -1})); });
  refused({"epsilon", "-1"}, [&] { return g.norm(x, Norm(NormMode::rms).epsilon(-1)); });
  refused({"two inputs"}, [&] { return g.batch_norm_training(x, {six, six}); });
  refused({"five"}, [&] { return g.batch_norm(x, {six, five}); });
  CHECK(data_of(g).values.size() == values);
  const Norm::Statistics without_mean = g.norm(x, NormMode::rms).statistics;
  refused({"needs the mean"}, [&] { return g.norm_backward(x, x, NormMode::layer, without_mean); });
}

TEST_CASE("a mistake in attention names the tensor and the change") {
  Graph g(f16);
  const Value q = g.input("queries", {2, 6, 16, 32});
  const Value k = g.input("keys", {2, 3, 20, 32});
  const Value odd = g.input("odd", {2, 4, 20, 32});
  const Value three = g.input("three", {3}, DataType::int32);
  const std::size_t values = data_of(g).values.size();
  refused({"odd", "heads"}, [&] { return g.attention(q, odd, odd); });
  refused({"keys", "queries"}, [&] { return g.attention(q, k, q); });
  refused({"three"}, [&] { return g.attention(three, k, k); });
  refused({"window", "causal"}, [&] { return g.attention(q, k, k, Attention{}.window(4)); });
  refused({"three", "20"}, [&] { return g.attention(q, k, k, Attention{}.bias(three)); });
  refused({"three", "2 samples"},
          [&] { return g.attention(q, k, k, Attention{}.key_lengths(three)); });
  refused({"three", "seed"}, [&] { return g.attention(q, k, k, Attention{}.dropout(0.5, three)); });
  CHECK(data_of(g).values.size() == values);
  CHECK(g.attention(q, k, k).statistics.dims() == Dims{2, 6, 16, 1});
}

TEST_CASE("a mistake in moving data names the tensor and the change") {
  Graph g;
  const Value x = g.input("table", {2, 3, 4});
  const Value other = g.input("other", {2, 5, 6});
  const Value seed = g.scalar("seed");
  refused({"table", "other"}, [&] { return g.concat({x, other}, 1); });
  refused({"concat"}, [&] { return g.concat({}, 0); });
  refused({"3 axes", "table"}, [&] { return g.pad(x, {1}, {1}); });
  refused({"use slice"}, [&] { return g.pad(x, {0, 0, -1}, {0, 0, 0}); });
  refused({"other", "axis 1"}, [&] { return g.write_slice(x, other, 1, seed); });
  refused({"position", "one number"}, [&] { return g.write_slice(x, x, 1, other); });
  refused({"table", "spatial"}, [&] { return g.resize(x, {4, 4}, ResizeMode::linear); });
  refused({"less than 1"}, [&] { return g.dropout(x, 1, seed); });
  refused({"axis", "table"}, [&] { return g.argmax(x, 3); });
}

TEST_CASE("a write to a cache touches only its slice") {
  Graph g(f16);
  const Value cache = g.input("cache", {1, 4, 256, 16});
  g.update(cache, g.write_slice(cache, g.input("step", {1, 4, 1, 16}), 2, g.scalar("position")));
  const Route route = test::replayed(g);
  CHECK(route.report.workspace < 1024);
  CHECK(route.steps.size() <= 2);
}

TEST_CASE("with narrow, a batch norm for inference folds into its convolution") {
  Graph g(f16);
  const Value y = g.conv(g.input("x", {2, 16, 8, 8}, channels_last),
                         g.constant("w", {16, 16, 3, 3}, channels_last), Conv{}.padding(1));
  const auto vector = [&](const char* name) { return g.constant(name, {16}, f32); };
  const Norm::Running running{vector("mean"), g.pointwise(PointwiseMode::abs, vector("variance"))};
  g.output("y", g.relu(g.batch_norm(y, running, {vector("scale"), vector("bias")})), channels_last);
  std::vector<std::string> every_run;
  for (const Step& step : test::replayed(g, Policy{}.intermediates(Intermediates::narrow)).steps) {
    if (step.frequency == Frequency::every_run) every_run.push_back(title_of(step.region));
  }
  CHECK(every_run == std::vector<std::string>{"conv + add + relu"});
}

}  // namespace

}  // namespace cudnnkit::detail
