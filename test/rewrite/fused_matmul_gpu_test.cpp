#include <doctest/doctest.h>

#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "support/rehearsal.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

// Between them, these have every tiling, and each operand and the result in both orders.
constexpr const char* problems[] = {
    "matmul a=2001x96 b=96x200 b.layout=transposed then=bias,gelu",
    "matmul a=6201x136 b=136x72 then=add,tanh",
    "matmul a=12401x40 b=40x24 b.layout=transposed then=bias,relu",
    "matmul a=12400x16 b=16x8 a.layout=transposed then=scale,sigmoid",
    "matmul a=3x700x72 b=3x72x131 b.layout=transposed then=mul,swish c.dtype=f32",
    "matmul a=33x712 b=712x200 then=bias,relu c.offset=1",
    "matmul a=1003x128 b=128x392 c.layout=transposed then=bias,gelu",
    "conv x=4x24x28x28 w=72x24x1x1 layout=nhwc then=bias,add,relu intermediates=narrow",
    "conv x=4x24x28x28 w=72x24x1x1 then=bias,swish",
    "dgrad x=4x72x28x28 w=24x72x1x1 layout=nhwc then=relu_backward",
};

void check_fused(Context& context, const std::string& line,
                 const std::optional<DeviceProfile>& card) {
  INFO(line);
  const Case problem = parse_case(line);
  // With no race, the first row runs.
  Policy policy = Policy(problem.policy).determinism(Determinism::required);
  if (card) policy.route_for(*card);
  const Plan plan = compile(context, problem.graph, policy);
  INFO(plan.report().text());
  CHECK(test::applied(plan.report(), "fused matmul"));
  const Verdict verdict =
      check_with_each(enumerators<Values>(), {policy}, [&](const CheckOptions& options) {
        return check_plan(context, data_of(problem.graph), plan, options);
      });
  CHECK_MESSAGE(verdict.passed(), verdict.message);
}

TEST_CASE("glue's matmul is right with each set of instructions, whatever the values") {
  const ComputeCapability live = current_card().capability;
  Context context = test::unrehearsed_context();  // It names each card itself.
  for (const char* name : {"v100", "t4"}) {
    const DeviceProfile card = DeviceProfile::named(name);
    if (sm_number(live) < sm_number(card.compute_capability())) {
      test::report_skipped(cat("this card cannot rehearse the ", name));
      continue;
    }
    for (const char* problem : problems) check_fused(context, cat(problem, " dtype=f16"), card);
  }
  if (before_ampere(live)) return test::report_skipped("bf16 tensor cores need Ampere");
  for (const char* type : {" dtype=f16", " dtype=bf16"}) {
    for (const char* problem : problems) check_fused(context, cat(problem, type), std::nullopt);
  }
}

}  // namespace
}  // namespace cudnnkit::detail
