#include "plan/case_of_region.hpp"

#include <doctest/doctest.h>

#include "exec/self_check.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("the case line of a cuDNN step plans to that very step") {
  const DeviceProfile card = DeviceProfile::named("a100");
  for (const char* line : {
           "conv x=2x4x8x8 w=8x2x3x3 groups=2 pad=1x0 stride=2 dilation=1x2 flip=1",
           "conv x=2x16x8x8 w=16x16x3x3 dtype=f16 layout=nhwc then=add,bias,relu",
           "conv x=2x4x8x8 w=8x4x3x3 alpha=0.5 beta=2 x.offset=1",
           "dgrad x=2x4x9x8 w=6x4x3x3 pad=0 pad.post=1 stride=2 precision=tf32",
           "wgrad x=2x8x8x8 w=8x8x3x3 dtype=f16 layout=nhwc",
           "matmul a=3x9x17 b=3x17x5 b.layout=transposed",
           "pool x=2x4x8x8 window=3 stride=2 pad=1 mode=average",
       }) {
    const Case given = parse_case(std::string(line) + " forbid=glue");
    const Route route = plan_route(card, data_of(given.graph), given.policy);
    REQUIRE_MESSAGE(!route.report.failure, route.report.text());
    for (const Step& step : route.steps) {
      const std::string written = case_line_of(step.region);
      INFO(std::string(line), " gave ", written);
      const Case again = parse_case(written + " forbid=glue");
      const Route same = plan_route(card, data_of(again.graph), again.policy);
      REQUIRE(same.steps.size() == 1);
      CHECK(case_line_of(same.steps[0].region) == written);
      CHECK(same.report.steps[0].engine.value().index ==
            step.plan.value().config().engine().index());
    }
  }
}

TEST_CASE("each setting that bears on a route is carried over to a case line") {
  for (const std::string keys : {
           "",
           " intermediates=narrow sizes=changing self_check=always deterministic=1",
           " workspace=0 forbid=glue,cublas",
           " workspace=12345 refuse=tensor_core allow=fft,winograd",
           " ban=conv:3,matmul:1 pin=conv:5",
       }) {
    CHECK(case_keys_of(parse_case("matmul a=2x3 b=3x4" + keys).policy) == keys);
  }
  const Policy pinned = Policy().pin({OperationKind::conv, 5});
  CHECK(case_keys_of(pinned, EngineId{OperationKind::matmul, 2}) == " pin=matmul:2");
}

TEST_CASE("only the cards and versions that the GPU tests have run on count as tested") {
  CHECK(is_tested({9, 0}, {9, 19, 0}));
  CHECK_FALSE(is_tested({9, 0}, {9, 10, 2}));
  CHECK_FALSE(is_tested({7, 0}, {9, 19, 0}));
}

}  // namespace
}  // namespace cudnnkit::detail
