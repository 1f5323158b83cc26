// Quantized weights stay as small as they were given.
#include <doctest/doctest.h>

#include <functional>
#include <set>

#include "backend/problems.hpp"
#include "ops/packed_matmul.hpp"
#include "ops/subgraph.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::int64_t size = 8192;

Route route_of(const Graph& graph, const char* card, const Policy& policy = {}) {
  Route route = plan_route(DeviceProfile::named(card), data_of(graph), policy);
  REQUIRE_MESSAGE(!route.report.failure, route.report.text());
  return route;
}

// Of the constants that each run reads, in the form in which it reads them.
std::size_t kept_bytes(const Route& route) {
  std::set<BufferId> kept;
  for (const Step& step : route.steps) {
    if (step.frequency == Frequency::once) continue;
    for (const TensorView& view : reads_of(step.region)) {
      if (view.role == Role::constant || view.role == Role::cached) kept.insert(view.buffer);
    }
  }
  std::size_t bytes = 0;
  for (const BufferId buffer : kept) bytes += route.buffers[buffer].bytes;
  return bytes;
}

bool reads_codes(const Route& route) {
  return std::any_of(route.steps.begin(), route.steps.end(), [](const Step& step) {
    return step.region.head().as<PackedMatmul>() != nullptr;
  });
}

TEST_CASE("a matmul keeps no wider copy of quantized weights, and a few rows read their codes") {
  using Spelling = std::function<Value(Graph&, const Value& x, const Value& codes)>;
  const std::vector<Spelling> spellings{
      [](Graph& g, const Value& x, const Value& codes) {
        return g.matmul(x, g.dequantize(codes, g.constant("s", {64, size}), {128, 1}));
      },
      [](Graph& g, const Value& x, const Value& codes) {
        return g.matmul(x, g.transpose(g.dequantize(codes, g.constant("s", {size, 64}), {128})));
      },
      [](Graph& g, const Value& x, const Value& codes) {
        return g.matmul(x, g.scale(g.cast(codes, f16), g.constant("s", {size})));
      },
      [](Graph& g, const Value& x, const Value& codes) {
        return g.scale(g.matmul(x, codes), g.constant("s", {size}));
      },
      [](Graph& g, const Value& x, const Value& codes) {
        const Value scaled =
            g.mul(g.constant("s", {size, 64, 1}), g.reshape(codes, {size, 64, 128}));
        return g.matmul(x, g.transpose(g.reshape(scaled, {size, size})));
      },
      [](Graph& g, const Value& x, const Value& codes) {
        return g.matmul(g.dequantize(codes, g.constant("s", {size, 64}), {128}), g.transpose(x));
      }};
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    for (const DataType type : {DataType::int4, DataType::int8}) {
      for (const std::int64_t rows : {4, 512}) {
        INFO("spelling ", i, " of ", to_string(type), " with ", rows, " rows");
        Graph g(f16);
        const Value x = g.input("x", {rows, size});
        g.output("y", spellings[i](g, x, g.constant("codes", {size, size}, type)));
        const Route route = route_of(g, "v100", Policy{}.intermediates(Intermediates::narrow));
        CHECK(kept_bytes(route) <= size * size * bits_of(type) / 8 + 2 * 64 * size);
        CHECK(reads_codes(route) == (rows == 4));
      }
    }
  }
}

TEST_CASE("many rows expand the weights in pieces that keep a cap") {
  const Case problem = parse_case(
      "matmul a=512x8192 b=8192x8192 dtype=f16 b.dtype=int4 b.layout=transposed block=128x1");
  constexpr std::size_t cap = 20 << 20;
  CHECK(route_of(problem.graph, "t4", Policy{}.max_workspace(cap)).report.workspace <= cap);
  CHECK(route_of(problem.graph, "t4").report.workspace < size * size * size_of(f16));
}

TEST_CASE("the builders' dequantize and matmul are one kernel on each old card") {
  using namespace backend;
  const Operation weights =
      BlockScaleBuilder::dequantize(test::tensor("w", {1, 256, 64}, DataType::int4, transposed),
                                    test::tensor("s", {1, 2, 64}, f16), {128, 1}, f16)
          .build();
  const Operation product = MatmulBuilder(test::tensor("x", {1, 2, 256}, f16), weights,
                                          test::tensor("y", {1, 2, 64}, f16))
                                .build();
  const Graph graph = graph_of(test::graph_of(DeviceProfile::named("v100"), {product}));
  for (const char* card : {"p100", "v100", "t4"}) {
    const Route route = test::replayed(graph, {}, card);
    CHECK(route.steps.size() == 1);
    CHECK(reads_codes(route));
  }
}

}  // namespace
}  // namespace cudnnkit::detail
