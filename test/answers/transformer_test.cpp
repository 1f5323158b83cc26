// The spellings that transformers use, against numbers worked out by hand.
#include <doctest/doctest.h>

#include "support/answers.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

constexpr ErrorKind invalid = ErrorKind::invalid_problem;
constexpr DataType int32 = DataType::int32;

Exacts counted(std::size_t count) {
  return listed(count, [](std::size_t i) { return Exact(i + 1); });
}

TEST_CASE("split and expand show the right elements") {
  Graph g;
  const std::vector<Value> parts = g.split(g.input("x", {2, 4}), -1, {1, -1, 2});
  g.output("wide", g.expand(parts[1], {2, -1, 2}));
  g.output("product", g.matmul(g.expand(parts[0], {2, 2}), parts[2]));
  for (const Answer& answer : answers(g, {{"x", counted(8)}})) {
    answer.expect("wide", {2, 2, 6, 6});
    answer.expect("product", {10, 12, 50, 60});
  }
  const Value x = g.input("other", {2, 4});
  for (const std::vector<std::int64_t>& sizes :
       {std::vector<std::int64_t>{1, 2}, {3, 3}, {-1, -1}, {5, -1}, {6, -2}})
    expect_error(invalid, {"split", "add up to the 4", "other"},
                 [&] { return g.split(x, 1, sizes); });
  for (const Dims& sizes : {Dims{4}, Dims{3, 4}})
    expect_error(invalid, {"expand", "other", "only a 1"}, [&] { return g.expand(x, sizes); });
}

TEST_CASE("hardswish and silu have their usual values, and do not overflow on the way") {
  Graph g(f16);
  const Value x = g.input("x", {5});
  g.output("hard", g.hardswish(x));
  g.output("soft", g.silu(x));
  for (const Answer& answer : answers(g, {{"x", {-4, -1.5, 0, 1.5, 60000}}},
                                      Policy{}.intermediates(Intermediates::narrow))) {
    answer.expect("hard", {0, -0.375, 0, 1.125, 60000});
    answer.expect("soft", {-0.07194, -0.27364, 0, 1.22636, 60000}, 1e-3);
  }
}

TEST_CASE("a GELU keeps its relative accuracy far into the tail") {
  Graph g;
  const Value x = g.input("x", {1, 1536});
  g.output("y", g.div(g.gelu(x), g.input("wanted", {1, 1536})));
  const auto at = [](std::size_t i) { return (Exact(i) - 1023.5L) / 128; };
  const auto gelu = [&](std::size_t i) { return at(i) * std::erfc(-at(i) / std::sqrt(2.0L)) / 2; };
  expect_y(g, {{"x", listed(1536, at)}, {"wanted", listed(1536, gelu)}}, {1}, 5e-6);
}

TEST_CASE("rope turns the halves or the neighbours, and leaves the features after them") {
  for (const RopePairs pairs : {RopePairs::halves, RopePairs::neighbours}) {
    Graph g(f16);
    const Value cosines = g.input("cosines", {2}, f32);
    const Value y = g.rope(g.input("x", {1, 5}), cosines, g.input("sines", {2}, f32), pairs);
    CHECK(y.type() == f16);
    g.output("y", y);
    // The first pair turns by a quarter, and the second by a half.
    expect_y(g, {{"x", counted(5)}, {"cosines", {0, -1}}, {"sines", {1, 0}}},
             pairs == RopePairs::halves ? Exacts{-3, -2, 1, -4, 5} : Exacts{-2, 1, -3, -4, 5});
  }
  Graph g;
  const Value x = g.input("x", {3, 2, 8});
  const Value twice = g.input("twice", {2, 8});
  const Value by_head = g.input("by head", {3, 4});
  expect_error(invalid, {"twice", "from 1 to 4", "slice it"},
               [&] { return g.rope(x, twice, twice); });
  expect_error(invalid, {"by head", "does not broadcast"},
               [&] { return g.rope(x, by_head, by_head); });
}

TEST_CASE("each sample's slice is written at its own position") {
  for (const OutOfRange rule : {OutOfRange::from_end, OutOfRange::zeros}) {
    Graph g;
    const Value cache = g.input("cache", {3, 4});
    const Value slice = g.mul(g.input("new", {3, 2}), g.literal(10));
    g.update(cache, g.write_slice(cache, slice, 1, g.input("at", {3}, int32), rule));
    const bool clips = rule == OutOfRange::zeros;
    for (const Answer& answer : answers(g, {{"cache", {0}},
                                            {"new", counted(6)},
                                            {"at", clips ? Exacts{-1, 3, 1} : Exacts{0, -2, 1}}})) {
      answer.expect("cache", clips ? Exacts{20, 0, 0, 0, 0, 0, 0, 30, 0, 50, 60, 0}
                                   : Exacts{10, 20, 0, 0, 0, 0, 30, 40, 0, 50, 60, 0});
    }
  }
}

TEST_CASE("a slice is written across pages, and with zeros a missing page is passed over") {
  Graph g;
  const Value pages = g.input("pages", {4, 2});
  const Value slice = g.input("new", {2, 3});
  const Value table = g.input("table", {2, 2}, int32);
  const Value at = g.input("at", {2}, int32);
  g.update(pages, g.write_slice(pages, slice, 1, at, table, OutOfRange::zeros));
  for (const Answer& answer :
       answers(g, {{"pages", {9}}, {"new", counted(6)}, {"table", {3, 0, -1, 2}}, {"at", {1, 0}}}))
    answer.expect("pages", {2, 3, 9, 9, 6, 9, 9, 1});
  expect_error(invalid, {"axis 0", "counts its pages"},
               [&] { return g.write_slice(pages, slice, 0, at, table); });
  expect_error(invalid, {"at", "a row of page numbers"},
               [&] { return g.write_slice(pages, slice, 1, at, at); });
  expect_error(invalid, {"table", "one for each of the 2"},
               [&] { return g.write_slice(pages, slice, 1, table, table); });
  expect_error(invalid, {"from 0 to 1"},
               [&] { return g.write_slice(pages, slice, 1, g.literal(2), table); });
}

TEST_CASE("a few rows take their gate in the matmul, at any depth and for either half") {
  // The depths fit a block's registers with 8 warps, with 16, and not at all.
  for (const std::int64_t depth : {72, 2056, 8200}) {
    for (const DataType type : {f16, DataType::int8}) {
      Graph g(f16);
      const std::int64_t terms = type == f16 ? depth : 2 * depth;
      const Value given = g.constant("w", {42, terms}, type);
      const Value product = g.matmul(g.input("x", {3, terms}), g.transpose(g.cast(given, f16)));
      const std::vector<Value> halves = g.split(product, 1, {21, 21});
      const std::size_t gated = depth == 72 ? 0 : 1;
      g.output("y", g.mul(halves[1 - gated], g.relu(halves[gated])), f32);
      const auto x = [&](std::size_t i) { return Exact(i % 7) - 3; };
      const auto w = [&](std::size_t i) { return Exact(i % 11) - 5; };
      const auto sum = [&](std::size_t i, std::size_t half) {
        Exact total = 0;
        for (std::int64_t k = 0; k < terms; ++k)
          total += x(i / 21 * terms + k) * w((half * 21 + i % 21) * terms + k);
        return total;
      };
      for (const Answer& answer : answers(g, {{"x", listed(7, x)}, {"w", listed(11, w)}})) {
        expect_words(answer.report.steps.back().operations, {"matmul", "relu + mul"});
        answer.expect_each("y", [&](std::size_t i) {
          return sum(i, 1 - gated) * std::max<Exact>(sum(i, gated), 0);
        });
      }
    }
  }
}

TEST_CASE("updates that share a launch each read the old contents") {
  Graph g;
  const Value a = g.input("a", {2});
  const Value b = g.input("b", {3});
  const Value c = g.input("c", {2, 2}, transposed);
  g.update(a, g.add(a, g.slice(b, 0, 0, 2)));
  g.update(b, g.mul(b, g.slice(a, 0, 1, 2)));
  g.update(c, g.sub(c, g.input("d", {2, 2})));
  for (const Answer& answer :
       answers(g, {{"a", {1, 2}}, {"b", {3, 4, 5}}, {"c", {0}}, {"d", counted(4)}})) {
    answer.expect("a", {4, 6});
    answer.expect("b", {6, 8, 10});
    answer.expect("c", {-1, -3, -2, -4});
  }
}

}  // namespace
}  // namespace cudnnkit::test
