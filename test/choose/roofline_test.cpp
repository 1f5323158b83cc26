// What must hold of a first row, whichever the roofline picks.

#include <doctest/doctest.h>

#include "choose/chooser.hpp"
#include "passes/passes.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

Report explained(const char* card, const std::string& line) {
  const Case problem = parse_case(line);
  Report report = explain(DeviceProfile::named(card), problem.graph, problem.policy);
  REQUIRE_MESSAGE(!report.failure, report.text());
  return report;
}

TEST_CASE("a large convolution keeps off the catch-all engine, and on tensor cores if it can") {
  for (const char* card : {"p100", "v100", "t4", "a100"}) {
    for (const std::string pass : {"conv", "dgrad", "wgrad"}) {
      INFO(std::string(card), " ", pass);
      const std::string line = pass + " x=16x128x28x28 w=128x128x3x3 pad=1 forbid=glue";
      const Case problem = parse_case(line);
      for (const Step& step :
           plan_route(DeviceProfile::named(card), data_of(problem.graph), problem.policy).steps) {
        const backend::EngineConfig& config = step.plan.value().config();
        CHECK_FALSE(is_catch_all(facts_of(config.graph()), facts_of(config)));
      }
      if (has_tensor_cores(DeviceProfile::named(card).compute_capability(), f16))
        CHECK(test::has_note(explained(card, line + " dtype=f16 layout=nhwc"), "tensor_core"));
    }
  }
}

TEST_CASE("many groups and long batches do not take a launch each") {
  for (const char* card : {"v100", "a100"}) {
    for (const char* line :
         {"conv x=8x512x28x28 w=512x1x3x3 groups=512", "matmul a=512x49x32 b=512x32x49"}) {
      for (const Report::Step& step : explained(card, line).steps)
        CHECK_MESSAGE(!step.engine, std::string(line));
    }
  }
}

TEST_CASE("each candidate can be found again by its path") {
  const backend::Target card = DeviceProfile::named("a100");
  for (const char* line : {"conv x=8x3x64x64 w=20x3x7x7 stride=2 dtype=f16 then=bias,relu,gelu",
                           "matmul a=100x1024 b=1024x99 dtype=f16 then=bias"}) {
    const Case problem = parse_case(line);
    FusedGraph graph = run_passes(data_of(problem.graph), {}, card.compute_capability());
    EngineFinder engines(card, {}, Reasons::brief);
    Chooser chooser(engines, graph.buffers, Caching::allowed);
    const std::vector<Candidate> all = chooser.candidates(graph.regions.at(0), 0);
    CHECK(all.size() > 10);
    for (const Candidate& candidate : all) {
      const std::vector<Candidate> found =
          chooser.candidates(graph.regions[0], 0, {Rows::all, nullptr, candidate.path});
      REQUIRE(found.size() == 1);
      CHECK(signature_of(found[0].solution) == signature_of(candidate.solution));
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
