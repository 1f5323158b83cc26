#include <algorithm>

#include "backend/problems.hpp"
#include "engines/engine_rules.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {
namespace {

using test::expect_error;
using test::SmallConv;
using test::tensor;

detail::EngineFacts chosen(const OperationGraph& graph, const Policy& policy = {}) {
  return detail::facts_of(first_plan(graph, policy).config());
}

TEST_CASE("a convolution and its gradients plan for every built-in card") {
  for (const std::string& name : DeviceProfile::names()) {
    const Target card = DeviceProfile::named(name);
    for (const DataType type : {f16, f32, f64}) {
      const SmallConv c(type);
      for (const ConvBuilder& builder : {ConvBuilder::forward(c.x, c.w, c.y, c.geometry),
                                         ConvBuilder::dgrad(c.y, c.w, c.x, c.geometry),
                                         ConvBuilder::wgrad(c.x, c.y, c.w, c.geometry)}) {
        CAPTURE(name);
        CHECK_NOTHROW(first_plan(test::graph_of(card, {builder.build()})));
      }
    }
  }
}

TEST_CASE("f32 reaches tensor cores only when TF32 is asked for") {
  const OperationGraph graph =
      test::graph_of(DeviceProfile::named("a100"),
                     {ConvBuilder::forward(tensor("x", {32, 128, 28, 28}, f32, channels_last),
                                           tensor("w", {128, 128, 3, 3}, f32, channels_last),
                                           tensor("y", {32, 128, 26, 26}, f32, channels_last))
                          .build()});
  CHECK_FALSE(chosen(graph).has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
  CHECK(chosen(graph, Policy{}.precision(Precision::tf32)).has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
}

TEST_CASE("the workspace cap and determinism turn down the engine that would be chosen") {
  const Target card = DeviceProfile::named("a100");
  const Tensor x = tensor("x", {32, 64, 28, 28}, f16);
  const Tensor w = tensor("w", {64, 64, 3, 3}, f16);
  const Tensor y = tensor("y", {32, 64, 26, 26}, f16);
  const OperationGraph conv = test::graph_of(card, {ConvBuilder::forward(x, w, y).build()});
  REQUIRE(first_plan(conv).workspace_size() > 0);
  CHECK(first_plan(conv, Policy{}.max_workspace(0)).workspace_size() == 0);

  const OperationGraph wgrad = test::graph_of(
      card,
      {ConvBuilder::wgrad(tensor("x", x.dims()), tensor("dy", y.dims()), tensor("dw", w.dims()))
           .build()});
  Policy policy;
  for (detail::EngineFacts engine = chosen(wgrad);
       !engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC); engine = chosen(wgrad, policy)) {
    policy.ban({OperationKind::wgrad, engine.index});
  }
  CHECK_FALSE(chosen(wgrad, policy.determinism(Determinism::required))
                  .has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC));
}

TEST_CASE(
    "an engine that rounds twice is taken only if allowed, and then before the slow catch-all") {
  const Target card = DeviceProfile::named("a100");
  const auto accumulation = [&](std::int64_t batch) {
    const Tensor x = tensor("x", {batch, 32, 8, 8}, f16);
    const Tensor y = tensor("y", {batch, 32, 6, 6}, f16);
    return test::graph_of(
        card, {ConvBuilder::forward(x, tensor("w", {32, 32, 3, 3}, f16), y).beta(1).build()});
  };
  const auto is_catch_all = [&](std::int64_t batch, const Policy& policy) {
    return detail::is_catch_all(detail::facts_of(accumulation(batch)),
                                chosen(accumulation(batch), policy));
  };
  const Policy inexact = Policy{}.allow(EngineNote::inexact);
  CHECK(is_catch_all(64, {}));
  CHECK(is_catch_all(1, inexact));
  CHECK_FALSE(is_catch_all(64, inexact));
}

TEST_CASE("a ban moves on to another engine, and a pin comes back to it") {
  const OperationGraph graph = SmallConv().on(DeviceProfile::named("v100"));
  const std::int64_t first = chosen(graph).index;
  const std::int64_t second = chosen(graph, Policy{}.ban({OperationKind::conv, first})).index;
  CHECK(second != first);
  CHECK(chosen(graph, Policy{}.pin({OperationKind::conv, second})).index == second);
}

TEST_CASE("with no engine left, the error has the card, the version and grouped reasons") {
  const OperationGraph graph = SmallConv().on(DeviceProfile::named("v100"));
  Policy none;
  for (std::int64_t i = 0; i < graph.engine_count(); ++i) none.ban({OperationKind::conv, i});
  const std::string message =
      expect_error(ErrorKind::no_route, {"V100", "cuDNN 9.", "x f32[2,16,12,12]", "banned"},
                   [&] { first_plan(graph, none); });
  CHECK(message.find("banned") == message.rfind("banned"));
  CHECK(message.size() < 24 * 80);
}

TEST_CASE("with no engine, the error says what would run") {
  const auto matmul = [](const char* card, DataType type) {
    return [=] {
      const Dims dims{8, 2, 2};
      const MatmulBuilder builder(tensor("a", dims, type), tensor("b", dims, type),
                                  tensor("c", dims, type));
      first_plan(test::graph_of(DeviceProfile::named(card), {builder.build()}));
    };
  };
  expect_error(ErrorKind::no_route,
               {"compile at run time take f16 only", "cuBLASLt", "cudnnkit::compile"},
               matmul("v100", f32));
  expect_error(ErrorKind::no_route, {"Precision::tf32"}, matmul("a100", f32));
  expect_error(ErrorKind::no_route, {"takes f64"}, matmul("a100", f64));
  expect_error(ErrorKind::no_route, {"bf16 needs Ampere"},
               [] { first_plan(SmallConv(bf16).on(DeviceProfile::named("v100"))); });
}

}  // namespace
}  // namespace cudnnkit::backend
