// bf16 and f32 on f16 tensor cores, with the numbers that f16 alone could not hold.
#include <doctest/doctest.h>

#include <cmath>

#include "check/random.hpp"
#include "support/cards.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::int64_t depth = 192;

struct Kind {
  const char* name;
  // From a number in [-1, 1] and its place.
  double (*number)(double usual, std::int64_t row, std::int64_t column);
};

constexpr Kind kinds[] = {
    {"past 65504", [](double x, std::int64_t, std::int64_t) { return x * 1e30; }},
    {"subnormal", [](double x, std::int64_t, std::int64_t) { return x * 1e-38; }},
    {"outliers",
     [](double x, std::int64_t, std::int64_t column) { return x * (column == 5 ? 1e5 : 1e-2); }},
    {"zero rows", [](double x, std::int64_t row, std::int64_t) { return row % 3 == 0 ? 0 : x; }},
    {"not finite",
     [](double x, std::int64_t row, std::int64_t column) {
       const double odd[] = {HUGE_VAL, -HUGE_VAL, std::nan("")};
       return row < 3 && column == row ? odd[row] : x * 1e6;
     }},
};

Value input_of(Graph& graph, const char* name, const Dims& dims, const Kind& kind) {
  Random random(1, static_cast<std::uint64_t>(name[0]));
  std::vector<double> sample;
  for (std::int64_t i = 0; i < element_count(dims); ++i)
    sample.push_back(
        kind.number(2 * random.unit() - 1, i / dims[dims.size() - 1], i % dims[dims.size() - 1]));
  return with_sample(graph, graph.input(name, dims), sample);
}

// On a T4's routes, each of which must have a step that scales.
void check_scaled(const Graph& graph, Policy policy) {
  for (const test::TestCard& card : test::cards()) {
    if (card.target.handle() ? card.target.compute_capability().major < 7
                             : card.target.compute_capability().major != 7)
      continue;
    if (!before_ampere(card.target.compute_capability()))
      policy.route_for(DeviceProfile::named("t4"));
    std::size_t scaled = 0;
    for (const Route& route : every_route(card.target, data_of(graph), policy)) {
      if (route.report.steps.empty() || route.report.text().find("scale back") == std::string::npos)
        continue;
      const Verdict verdict = card.check(data_of(graph), route, policy);
      CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
      if (++scaled == 2) break;
    }
    CHECK(scaled > 0);
  }
}

TEST_CASE("a matmul that is scaled to f16 keeps the range of its own type") {
  constexpr Kind spread{"", [](double x, std::int64_t row, std::int64_t column) {
                          // An infinity times this must stay an infinity.
                          return row == 0 && column == 0 ? 1e-30 : x * (column % 2 == 0 ? 1e3 : 10);
                        }};
  for (const Kind& kind : kinds) {
    for (const Precision precision : enumerators<Precision>()) {
      INFO(std::string(kind.name), ", ", name_of(precision));
      Graph graph(precision == Precision::exact ? bf16 : f32);
      const Value a = input_of(graph, "a", {160, depth}, kind);
      graph.output("c", graph.matmul(a, input_of(graph, "b", {depth, 176}, spread)));
      check_scaled(graph, Policy{}
                              .precision(precision)
                              .intermediates(Intermediates::narrow)
                              .sizes(Sizes::changing));
    }
  }
}

TEST_CASE("a bf16 attention that is scaled to f16 keeps its range, whatever the hidden keys hold") {
  constexpr Kind tiny{"", [](double x, std::int64_t, std::int64_t) { return x * 1e-12; }};
  constexpr Kind huge{
      "", [](double x, std::int64_t row, std::int64_t) { return x * (row < 40 ? 1e12 : 1e38); }};
  const Dims dims{1, 1, 48, 32};
  Graph graph(bf16);
  const Value q = input_of(graph, "q", dims, tiny);
  const Value k = input_of(graph, "k", dims, huge);
  const Value v = input_of(graph, "v", dims, huge);
  const Attention options = Attention{}.key_lengths(
      with_sample(graph, graph.input("lengths", {1}, DataType::int32), {40}));
  const Attention::Result result = graph.attention(q, k, v, options);
  const auto [dq, dk, dv, dbias] =
      graph.attention_backward(input_of(graph, "d_o", dims, tiny), q, k, v, result, options);
  graph.output("o", result.o);
  graph.output("dq", dq);
  graph.output("dk", dk);
  graph.output("dv", dv);
  check_scaled(graph, Policy{}.intermediates(Intermediates::narrow));
}

TEST_CASE("by default nothing is scaled to f16") {
  for (const char* line :
       {"matmul a=2048x2048 b=2048x2048", "matmul a=2048x2048 b=2048x2048 dtype=bf16",
        "attention q=1x2x256x64 k=1x2x256x64 dtype=bf16"}) {
    const Case parsed = parse_case(line);
    for (const Route& route :
         every_route(DeviceProfile::named("t4"), data_of(parsed.graph), parsed.policy))
      CHECK(route.report.text().find("scale back") == std::string::npos);
  }
}

}  // namespace
}  // namespace cudnnkit::detail
