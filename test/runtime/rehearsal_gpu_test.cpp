#include <doctest/doctest.h>

#include "core/text.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/variable.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("CUDNNKIT_ROUTE_FOR is the default for route_for") {
  const test::Variable card("CUDNNKIT_ROUTE_FOR", "p100");
  Context context;
  Case problem = parse_case("conv x=2x8x9x9 w=8x8x3x3 pad=1 dtype=bf16 layout=nhwc");
  const Report report = test::checked(context, problem.graph).report();
  CHECK(report.device == DeviceProfile::named("p100").device_name());
  CHECK(test::applied(report, "widen"));
  for (const Report::Step& step : report.steps) CHECK(step.self_checked);

  const DeviceProfile t4 = DeviceProfile::named("t4");
  CHECK(test::checked(context, problem.graph, Policy{}.route_for(t4)).report().device ==
        t4.device_name());

  card.set("v101");
  test::expect_error(ErrorKind::invalid_problem, {"CUDNNKIT_ROUTE_FOR", "v101", "v100"},
                     [] { return Context(); });
}

TEST_CASE("a rehearsal gives the warnings of the card, even with a cuDNN that has dropped it") {
  Context context;
  const Graph graph = parse_case("matmul a=1024x1024 b=1024x1024 dtype=bf16").graph;
  const Plan plan = compile(context, graph, Policy{}.route_for(DeviceProfile::named("v100")));
  test::expect_words(join(plan.report().warnings), {"without tensor cores", "do not take bf16"});
}

}  // namespace
}  // namespace cudnnkit::detail
