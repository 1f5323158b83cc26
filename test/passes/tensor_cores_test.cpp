#include <doctest/doctest.h>

#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "support/resnet.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::Norms;

const Policy narrow = Policy{}.intermediates(Intermediates::narrow);

// The V100 too, where the loaded cuDNN still has its tensor-core engines.
std::vector<DeviceProfile> cards() {
  std::vector<DeviceProfile> all{DeviceProfile::named("t4"), DeviceProfile::named("h200")};
  if (has_tensor_cores({7, 0}, f16)) all.push_back(DeviceProfile::named("v100"));
  return all;
}

Route route_for(const DeviceProfile& card, const Graph& graph, const Policy& policy) {
  Route route = plan_route(card, data_of(graph), policy);
  REQUIRE_MESSAGE(!route.report.failure, route.report.text());
  return route;
}

std::size_t on_tensor_cores(const Route& route) {
  return std::count_if(route.steps.begin(), route.steps.end(), [](const Step& step) {
    return step.region.is_product() && is_half(step.region.head().inputs[0].type) &&
           (step.cublas || (step.is_glue() && step.region.kind() == OperationKind::matmul) ||
            facts_of(step.plan.value().config()).has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
  });
}

std::size_t steps_of_a_run(const Route& route) {
  return std::count_if(route.steps.begin(), route.steps.end(),
                       [](const Step& step) { return step.frequency == Frequency::every_run; });
}

bool warns(const Route& route, const std::string& words) {
  const std::vector<std::string>& warnings = route.report.warnings;
  return std::any_of(warnings.begin(), warnings.end(), [&](const std::string& warning) {
    return warning.find("without tensor cores") != std::string::npos &&
           warning.find(words) != std::string::npos;
  });
}

TEST_CASE("a narrow ResNet-50 is on tensor cores in every spelling, one step a layer") {
  for (const DeviceProfile& card : cards()) {
    for (const Norms norms : {Norms::folded, Norms::in_graph}) {
      for (const auto& [weights, vectors] : {std::pair{f16, f16}, {f16, f32}, {f32, f32}}) {
        const Route route = route_for(card, test::resnet50(norms, weights, vectors), narrow);
        INFO(route.report.summary());
        CHECK(on_tensor_cores(route) >= 53);
        // The 54 layers, the two poolings, the last bias, and two steps that pad the image.
        CHECK(steps_of_a_run(route) <= 59);
        CHECK(route.report.workspace <= 170'000'000);
        CHECK_FALSE(warns(route, ""));
      }
    }
  }
}

TEST_CASE("an NCHW ResNet-50 pays for one copy of its input") {
  for (const DeviceProfile& card : cards()) {
    const Route last = route_for(card, test::resnet50(Norms::in_graph, f32, f32), narrow);
    const Route first = route_for(card, test::resnet50(Norms::in_graph, f32, f32, packed), narrow);
    INFO(first.report.summary());
    CHECK(steps_of_a_run(first) == steps_of_a_run(last) + 1);
    CHECK(on_tensor_cores(first) == on_tensor_cores(last));
  }
}

TEST_CASE("no epilogue takes a narrow product off the tensor cores") {
  std::vector<std::string> epilogues{
      "bias",          "scale",     "scalar",          "bias,relu",
      "bias,add,relu", "bias,gelu", "scale,bias,relu", "bias,relu,mul,tanh",
      "sub@2,add"};
  for (const std::string& mode : names_of(PointwiseMode{})) {
    if (mode != "index") epilogues.push_back(mode);
  }
  const std::pair<const char*, const char*> products[] = {
      {"conv x=8x64x28x28 w=64x64x3x3 pad=1 layout=nhwc", "y"},
      {"conv x=8x64x28x28 w=128x64x3x3", "y"},
      {"dgrad x=8x64x28x28 w=64x64x3x3 pad=1 layout=nhwc", "x"},
      {"matmul a=512x256 b=256x128", "c"},
      {"matmul a=4x128x256 b=256x128 b.layout=transposed", "c"}};
  std::size_t turn = 0;
  for (const DeviceProfile& card : cards()) {
    for (const auto& [product, result] : products) {
      for (const std::string& epilogue : epilogues) {
        const std::string endings[] = {"", cat(" ", result, ".dtype=f32"), " beta=0.5"};

        const Case problem =
            parse_case(cat(product, " dtype=f16 then=", epilogue, endings[turn++ % 3]));
        const Route route = route_for(card, problem.graph, narrow);
        CHECK_MESSAGE(on_tensor_cores(route) == 1, problem.text, "\n", route.report.text());
      }
    }
  }
}

TEST_CASE("by default too, what can be rounded or reordered exactly stays on the tensor cores") {
  for (const DeviceProfile& card : cards()) {
    for (const char* line : {"conv x=8x64x28x28 w=64x64x3x3 layout=nhwc then=relu",
                             "conv x=8x64x28x28 w=64x64x3x3 layout=nhwc then=add",
                             "conv x=8x64x28x28 w=64x64x3x3 layout=nhwc then=bias,add,relu",
                             "matmul a=512x256 b=256x128 b.layout=transposed then=bias"}) {
      const Route route = route_for(card, parse_case(cat(line, " dtype=f16")).graph, {});
      INFO(route.report.text());
      CHECK(on_tensor_cores(route) == 1);
      CHECK(steps_of_a_run(route) == 1);
    }
    Graph g(f16);
    const Value y = g.conv(g.input("x", {8, 64, 28, 28}, channels_last),
                           g.input("w", {64, 64, 3, 3}, channels_last));
    g.output("y", g.transpose(g.pool(y, Pool(PoolMode::max, 2))));
    CHECK(on_tensor_cores(route_for(card, g, {})) == 1);
  }
}

TEST_CASE("by default, a 16-bit matmul stays on the tensor cores whatever its epilogue") {
  for (const DeviceProfile& card : cards()) {
    if (!before_ampere(card.compute_capability())) continue;
    for (const std::string& mode : names_of(PointwiseMode{})) {
      for (const char* sizes :
           {"a=512x256 b=256x128", "a=12x197x64 b=12x64x200", "a=512x4096 b=4096x128"}) {
        if (mode == "index") continue;
        const Case problem = parse_case(cat("matmul ", sizes, " dtype=f16 then=bias,", mode));
        const Route route = route_for(card, problem.graph, {});
        CHECK_MESSAGE(on_tensor_cores(route) == 1, problem.text, "\n", route.report.text());
      }
    }
  }
}

TEST_CASE("a large 16-bit product that leaves the tensor cores gets a warning with the remedy") {
  const DeviceProfile t4 = DeviceProfile::named("t4");
  const auto route = [&](const std::string& line) {
    const Case problem = parse_case(line);
    return route_for(t4, problem.graph, problem.policy);
  };
  const std::string conv = "conv x=8x64x28x28 w=64x64x3x3 layout=nhwc ";
  CHECK(warns(route(conv + "dtype=f16 then=bias,mod"), "Intermediates::narrow"));
  CHECK(warns(route(conv + "dtype=f16 w.dtype=f32"), "Graph::cast"));
  CHECK(warns(route(conv + "dtype=bf16"), "Use f16"));
  CHECK(warns(route(conv + "dtype=f16 refuse=tensor_core"), "limit of the policy"));
  CHECK(
      warns(route("conv x=8x64x28x28 w=64x64x3x3 dtype=f16 refuse=tensor_core"), "channels_last"));
  CHECK_FALSE(warns(route(conv + "dtype=f16"), ""));
  CHECK_FALSE(warns(route(conv + "dtype=f32"), ""));

  const Route biased =
      route_for(DeviceProfile::named("h200"), test::resnet50(Norms::folded, f16, f32), {});
  CHECK(warns(biased, "Intermediates::narrow"));
  CHECK_MESSAGE(warns(biased, "and 52 more"), biased.report.summary());
}

}  // namespace
}  // namespace cudnnkit::detail
