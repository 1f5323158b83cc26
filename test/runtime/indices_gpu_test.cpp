// Indices that are out of range, and scalars that must be whole.

#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <set>

#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"

namespace cudnnkit {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using Indices = test::DeviceBuffer<std::int64_t>;
using test::expect_error;

constexpr ErrorKind invalid_binding = ErrorKind::invalid_binding;

TEST_CASE(
    "an index on the device that is out of range is reported by the next call, with no wait") {
  for (const bool is_gradient : {false, true}) {
    Graph g;
    const Value x = g.input("x", {3});
    const Value tokens = g.input("tokens", {3}, DataType::int64);
    g.output("y", is_gradient ? g.gather_backward(x, tokens, {3}) : g.gather(x, tokens));
    Context context;
    const Plan plan = compile(context, g);
    const Buffer table{Floats{1, 2, 3}};
    const Buffer y{3};
    const Indices indices{3};
    const auto run = [&] {
      plan.run(context, {{x, table.data()}, {tokens, indices.data()}, {"y", y.data()}});
    };

    indices.write({0, 3, 1});
    {
      const test::CallLog log;
      run();
      CHECK(log.count("cudaStreamSynchronize") == 0);
    }
    expect_error(invalid_binding, {"tokens", "from 0 to 2", "was 3", "OutOfRange"},
                 [&] { context.synchronize(); });
    indices.write({0, -1, 1});
    run();
    indices.write({2, 1, 0});
    expect_error(invalid_binding, {"tokens", "was -1"}, run);
    run();
    context.synchronize();
    CHECK(y.read() == Floats{3, 2, 1});
  }
}

TEST_CASE(
    "a slice that does not fit is refused whole: at once for a scalar, and later for a tensor") {
  for (const bool is_scalar : {true, false}) {
    Graph g;
    const Value cache = g.input("cache", {4});
    const Value position =
        is_scalar ? g.scalar("position") : g.input("position", {}, DataType::int64);
    g.update(cache, g.write_slice(cache, g.input("new", {2}), 0, position));
    Context context;
    const Plan plan = compile(context, g);
    const Buffer contents{Floats{1, 2, 3, 4}};
    const Buffer fresh{Floats{8, 9}};
    const auto write_at = [&](std::int64_t place) {
      const Indices on_device{std::vector{place}};
      plan.run(context,
               {{cache, contents.data()},
                {"new", fresh.data()},
                is_scalar ? Binding(position, place) : Binding(position, on_device.data())});
      if (!is_scalar) context.synchronize();
    };
    for (const std::int64_t place : {3, -1})
      expect_error(invalid_binding, {"position", "from 0 to 2"}, [&] { write_at(place); });
    CHECK(contents.read() == Floats{1, 2, 3, 4});
    write_at(2);
    CHECK(contents.read() == Floats{1, 2, 8, 9});
  }
}

TEST_CASE("writes that share a launch each report their own index, and spare the other samples") {
  Graph g;
  const Value cache = g.input("cache", {2, 2});
  const Value pages = g.input("pages", {3, 1, 1});
  const Value at = g.input("at", {2}, DataType::int64);
  const Value table = g.input("table", {2, 1}, DataType::int64);
  const Value fresh = g.input("new", {2, 1});
  g.update(cache, g.write_slice(cache, fresh, 1, at));
  g.update(pages, g.write_slice(pages, g.reshape(fresh, {2, 1, 1}), 1,
                                g.input("row", {2}, DataType::int64), table));
  Context context;
  const Plan plan = compile(context, g);
  REQUIRE(plan.report().steps.back().shares_launch);
  const Buffer contents{Floats{1, 2, 3, 4}};
  const Buffer paged{Floats{5, 6, 7}};
  const Buffer slices{Floats{8, 9}};
  const Indices rows{std::vector<std::int64_t>{0, 0}};
  const auto write = [&](const std::vector<std::int64_t>& positions,
                         const std::vector<std::int64_t>& numbers) {
    const Indices first{positions};
    const Indices second{numbers};
    plan.run(context, {{cache, contents.data()},
                       {pages, paged.data()},
                       {fresh, slices.data()},
                       {at, first.data()},
                       {table, second.data()},
                       {"row", rows.data()}});
    context.synchronize();
  };
  expect_error(invalid_binding, {"from at", "from 0 to 1", "was 2"}, [&] {
    write({2, 1}, {0, 1});
  });
  CHECK(contents.read() == Floats{1, 2, 3, 9});
  expect_error(invalid_binding, {"page number from table", "from 0 to 2", "was 3"}, [&] {
    write({0, 0}, {2, 3});
  });
  CHECK(paged.read() == Floats{8, 9, 8});
}

TEST_CASE(
    "a scalar keeps all 64 bits where it is a seed or meets an int64, and must be whole there") {
  Graph g;
  const Value number = g.scalar("number");
  g.output("kept", g.dropout(g.input("x", {256}), 0.5, g.scalar("seed")));
  g.output("rest", g.sub(g.input("whole", {1}, DataType::int64), number), DataType::int64);
  Context context;
  const Plan plan = compile(context, g);
  const Buffer ones{Floats(256, 1)};
  const Buffer kept{256};
  const Indices whole{std::vector{std::int64_t{1} << 62}};
  const Indices rest{1};
  const auto run = [&](std::uint64_t seed, auto subtracted) {
    plan.run(context, {{"x", ones.data()},
                       {"kept", kept.data()},
                       {"whole", whole.data()},
                       {"rest", rest.data()},
                       {"seed", seed},
                       {number, subtracted}});
    return kept.read();
  };
  std::set<Floats> masks;
  for (const std::uint64_t seed :
       {1ULL << 60, (1ULL << 60) + 1, 1ULL << 63, (1ULL << 63) + 1, ~0ULL})
    masks.insert(run(seed, (std::int64_t{1} << 62) - 1));
  CHECK(masks.size() == 5);
  CHECK(rest.read()[0] == 1);
  expect_error(invalid_binding, {"number", "whole number", "0.5"}, [&] { return run(1, 0.5); });
}

}  // namespace
}  // namespace cudnnkit
