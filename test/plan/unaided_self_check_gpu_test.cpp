// The self-check with no list of known faults to help it, as on a card that has faults of its own.
#include <doctest/doctest.h>

#include <cudnnkit/backend.hpp>
#include <map>

#include "core/text.hpp"
#include "driver/device.hpp"
#include "engines/engine_rules.hpp"
#include "exec/self_check.hpp"
#include "ops/subgraph.hpp"
#include "support/rehearsal.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

// What the full check finds; empty if the plan is right.
std::string fault_of(Context& context, const Case& problem, const Plan& plan) {
  try {
    const Verdict verdict = check_plan(context, data_of(problem.graph), plan, {problem.policy});
    return verdict.outcome == Verdict::Outcome::failed ? verdict.message : "";
  } catch (const Error& error) {
    context.synchronize();  // Throws if it is the device that has failed.
    return error.what();
  }
}

std::optional<Report::FailedEngine> failure_of(const Report& report, EngineId engine) {
  for (const Report::FailedEngine& failed : report.failed_engines) {
    if (failed.engine.operation == engine.operation && failed.engine.index == engine.index)
      return failed;
  }
  return std::nullopt;
}

// Makes each engine the first choice in turn, by banning those before it. Returns the bad ones.
std::vector<std::string> check_each_engine(Context& context, const Case& problem) {
  std::vector<std::string> bad;
  for (Policy policy = problem.policy;;) {
    Policy as_given = Policy(policy).forbid(Feature::glue).forbid(Feature::rewriting);
    const std::optional<Plan> unchecked =
        try_compile(context, problem.graph, as_given.self_check(SelfCheck::never)).plan;
    if (!unchecked) return bad;
    const EngineId engine = unchecked->report().steps.at(0).engine.value();
    const std::string fault = fault_of(context, problem, *unchecked);
    INFO("engine ", engine.index, ": ", fault);

    const std::optional<Report::FailedEngine> seen = failure_of(
        try_compile(context, problem.graph, as_given.self_check(SelfCheck::always)).report, engine);
    CHECK_MESSAGE(seen.has_value() == !fault.empty(), (seen ? seen->symptom : "it was not caught"));
    if (seen) {
      bad.push_back(cat("engine ", engine.index, ": ", seen->symptom));
      // If the bad engine is the last, the bans leave nothing.
      const bool has_rival =
          try_compile(context, problem.graph, Policy(policy).ban(engine)).plan.has_value();
      test::checked(context, problem.graph,
                    Policy(has_rival ? policy : problem.policy).self_check(SelfCheck::always));
      INFO(seen->case_line);
      const Case again = parse_case(seen->case_line);
      CHECK(!fault_of(context, again, compile(context, again.graph, again.policy)).empty());
    }
    policy.ban(engine);
  }
}

bool is_safe_here() {
  if (test::plans_for_a_tested_card()) return true;
  test::report_skipped("on this card or cuDNN, these cases might fault the device");
  return false;
}

TEST_CASE("the self-check alone catches each bad engine and no other, and a right route is found") {
  if (!is_safe_here()) return;
  const KnownFaultsIgnored unaided;
  for (const CaseLine& line : read_cases(CUDNNKIT_TEST_DIR "/cases/engine_faults.txt")) {
    SUBCASE(cat("line ", line.number).c_str()) {
      INFO(line.text);
      Context context;
      for (const std::string& bad : check_each_engine(context, parse_case(line.text)))
        std::puts(cat("caught: ", line.text, ": ", bad).c_str());
    }
  }
}

// Faults that only a graph of the builders reaches, since a Graph never asks cuDNN for such a step.
std::map<std::string, Operations> faulty_graphs() {
  using namespace backend;
  const auto image = [](const char* name, DataType type, const Dims& dims) {
    return TensorBuilder(name, type, dims).layout(channels_last);
  };
  const auto plain = [](const char* name, DataType type, const Dims& dims) {
    return TensorBuilder(name, type, dims).build();
  };
  const Dims pixels{2, 32, 8, 8};
  const auto conv = [&](DataType type, const Tensor& y) {
    return ConvBuilder::forward(image("x", type, pixels).build(),
                                image("w", type, {32, 32, 1, 1}).build(), y, Conv{})
        .build();
  };
  const Tensor sum = image("sum", f32, pixels).make_virtual().build();
  const Tensor half = image("half", f16, pixels).make_virtual().build();
  const Tensor y = image("y", f16, pixels).build();
  const Dims square{2, 64, 64};
  const Tensor ab = TensorBuilder("ab", f16, square).make_virtual().build();
  const Dims heads{2, 4, 64, 64};
  const Dims shared{2, 2, 64, 64};
  const Dims query{2, 4, 1, 64};
  return {
      {"int8 sums", {conv(DataType::int8, image("y", DataType::int32, pixels).build())}},
      {"index",
       {conv(f16, sum),
        PointwiseBuilder(Pointwise(PointwiseMode::index).axis(2), {sum}, y).build()}},
      {"booleans",
       {conv(f16, sum), PointwiseBuilder(PointwiseMode::less, {sum, y},
                                         image("mask", DataType::boolean, pixels).build())
                            .build()}},
      {"pooled",
       {conv(f16, half),
        PoolBuilder::forward(half, image("y", f16, {2, 32, 4, 4}).build(), Pool(PoolMode::max, 2))
            .build()}},
      {"two matmuls",
       {MatmulBuilder(plain("a", f16, square), plain("b", f16, square), ab).build(),
        MatmulBuilder(ab, plain("c", f16, square), plain("d", f16, square)).build()}},
      {"wide attention", AttentionBuilder::forward(plain("q", f16, heads), plain("k", f16, heads),
                                                   plain("v", f16, heads), plain("o", f32, heads))
                             .build()},
      {"one query", AttentionBuilder::forward(plain("q", f32, query), plain("k", f32, shared),
                                              plain("v", f32, shared), plain("o", f32, query))
                        .build()},
  };
}

TEST_CASE("the self-check alone makes the faulty graphs of the builders right") {
  if (!is_safe_here()) return;
  const KnownFaultsIgnored unaided;
  const Policy policy = Policy{}.precision(Precision::tf32).self_check(SelfCheck::always);
  for (const auto& entry : faulty_graphs()) {
    SUBCASE(entry.first.c_str()) {
      Context context;
      const Graph graph =
          graph_of(backend::OperationGraphBuilder(backend::Handle{}).add(entry.second).build());
      const Plan plan = test::checked(context, graph, policy);
      for (const Report::FailedEngine& failed : plan.report().failed_engines)
        std::puts(
            cat("caught: ", entry.first, ": engine ", failed.engine.index, ": ", failed.symptom)
                .c_str());
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
