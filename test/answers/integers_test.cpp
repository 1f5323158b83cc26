// Integers and booleans: exact arithmetic, and no say in the type of real numbers.

#include <doctest/doctest.h>

#include <cmath>

#include "support/answers.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

using Mode = PointwiseMode;

constexpr DataType int64 = DataType::int64;
constexpr Exact big = 0x1p53L;

TEST_CASE("int64 keeps every bit through arithmetic, choices, reductions and movement") {
  Graph g;
  const auto output = [&](const char* name, const Value& value) {
    g.output(name, value, value.type());
  };
  const Value a = g.input("a", {2}, int64);
  const Value b = g.input("b", {2}, int64);
  output("difference", g.sub(a, b));
  output("product", g.mul(a, g.literal(3)));
  output("rest", g.pointwise(Mode::mod, a, g.literal(10)));
  output("shifted", g.sub(a, g.literal((std::int64_t{1} << 53) + 1)));
  output("greater", g.pointwise(Mode::greater, a, b));
  output("larger", g.pointwise(Mode::max, a, b));
  output("sum", g.reduce(ReduceMode::sum, a));
  output("least", g.reduce(ReduceMode::min, a));
  const Value joined = g.concat({b, a}, 0);
  output("joined", joined);
  output("place", g.argmax(joined, 0));
  output("padded", g.pad(g.slice(a, 0, 1, -1, -1), {1}, {0}));
  for (const Answer& answer : answers(g, {{"a", {big + 1, -big - 3}}, {"b", {big, -big - 2}}})) {
    answer.expect("difference", {1, -1});
    answer.expect("product", {3 * big + 3, -3 * big - 9});
    answer.expect("rest", {3, -5});
    answer.expect("shifted", {0, -2 * big - 4});
    answer.expect("greater", {1, 0});
    answer.expect("larger", {big + 1, -big - 2});
    answer.expect("sum", {-2});
    answer.expect("least", {-big - 3});
    answer.expect("joined", {big, -big - 2, big + 1, -big - 3});
    answer.expect("place", {2});
    answer.expect("padded", {0, -big - 3, big + 1});
  }
}

TEST_CASE("whole numbers past 2^24 are exact, whatever the graph's type") {
  constexpr std::int64_t count = (1 << 24) + 4;
  Graph g(f16);
  const Value index =
      g.pointwise(Pointwise(Mode::index).axis(0), g.input("x", {count}, Layout::strided({0})));
  g.output("y", g.slice(index, 0, count - 3, count), DataType::int32);
  expect_y(g, {}, {count - 3, count - 2, count - 1});

  Graph sums(f16);
  sums.output("y", sums.reduce(ReduceMode::sum, sums.input("x", {200'001}, DataType::int8)),
              DataType::int32);
  expect_y(sums, {{"x", {127}}}, {127 * 200'001});
}

TEST_CASE("a long sum of int8 products does not wrap") {
  Graph g;
  const Storage bytes(DataType::int8, channels_last);
  const Value x = g.input("x", {1, 16384, 3, 3}, bytes);
  g.output("y", g.conv(x, g.input("w", {4, 16384, 3, 3}, bytes)));
  expect_y(g, {{"x", {-128}}, {"w", {-128}}}, {147456.0L * 128 * 128});
}

TEST_CASE("a comparison gives a boolean, and neither it nor an integer widens a 16-bit network") {
  Graph g(f16);
  const Value x = g.input("x", {8, 8});
  const Value positions = g.input("positions", {8}, DataType::int32);
  const Value early = g.pointwise(Mode::less, positions, g.input("length", {}, DataType::int32));
  const Value kept = g.pointwise(Mode::select, x, g.literal(0), early);
  CHECK(early.type() == DataType::boolean);
  CHECK(kept.type() == f16);
  CHECK(g.pointwise(Mode::select, x, x, g.input("condition", {}, f64)).type() == f16);
  CHECK(g.mul(x, positions).type() == f16);
  g.output("y", g.matmul(kept, x));
  const Named inputs{{"x", {2}},
                     {"positions", listed(8, [](std::size_t i) { return (1 << 30) + i; })},
                     {"length", {(1 << 30) + 3}}};
  for (const Answer& answer : answers(g, inputs)) {
    answer.expect("y", {12});
    CHECK(answer.report.text().find("f64") == std::string::npos);
  }
}

TEST_CASE("a condition is true however small it is") {
  Graph g(f16);
  g.output("y", g.pointwise(Mode::select, g.input("a", {3}), g.literal(0),
                            g.input("condition", {3}, f64)));
  expect_y(g, {{"a", {5}}, {"condition", {1e-300, 0.25, 0}}}, {5, 5, 0});
}

TEST_CASE("the maximum of no booleans is false, and their minimum is true") {
  Graph g;
  const Value none = g.input("x", {2, 0, 4}, DataType::boolean);
  g.output("any", g.reduce(ReduceMode::max, none, {1}), DataType::boolean);
  g.output("all", g.reduce(ReduceMode::min, none, {1}), DataType::boolean);
  for (const Answer& answer : answers(g, {})) {
    answer.expect("any", {0});
    answer.expect("all", {1});
  }
}

TEST_CASE("zeros, or counting from the end, are asked for by name") {
  Graph g;
  const Value x = g.input("x", {3});
  const Value wild = g.input("wild", {3}, int64);
  const Value negative = g.input("negative", {3}, DataType::int32);
  g.output("zeros", g.gather(x, wild, 0, OutOfRange::zeros));
  g.output("from end", g.gather(x, negative, 0, OutOfRange::from_end));
  g.output("sums", g.gather_backward(x, negative, {3}, 0, OutOfRange::from_end));
  g.output("some sums", g.gather_backward(x, wild, {3}, 0, OutOfRange::zeros));
  const Value two = g.slice(x, 0, 0, 2);
  g.output("cut", g.write_slice(x, two, 0, g.literal(-1), OutOfRange::zeros));
  g.output("at end", g.write_slice(x, two, 0, g.literal(-2), OutOfRange::from_end));
  for (const Answer& answer :
       answers(g, {{"x", {1, 2, 4}}, {"wild", {-1, 1, 0x1p32L}}, {"negative", {-1, 2, -3}}})) {
    answer.expect("zeros", {0, 2, 0});
    answer.expect("from end", {4, 4, 1});
    answer.expect("sums", {4, 0, 3});
    answer.expect("some sums", {0, 2, 0});
    answer.expect("cut", {2, 2, 4});
    answer.expect("at end", {1, 1, 2});
  }
  constexpr ErrorKind invalid = ErrorKind::invalid_problem;
  expect_error(invalid, {"x [3]", "from 0 to 2", "not 3"},
               [&] { return g.gather(x, g.literal(3)); });
  expect_error(invalid, {"from 0 to 1", "not 2"},
               [&] { return g.write_slice(x, two, 0, g.literal(2)); });
  expect_error(invalid, {"3 do not fit"}, [&] { return g.write_slice(two, x, 0, g.scalar("at")); });
}

}  // namespace
}  // namespace cudnnkit::test
