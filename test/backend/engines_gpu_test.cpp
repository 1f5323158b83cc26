#include <set>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "engines/engine_rules.hpp"
#include "engines/launch.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {
namespace {

using test::DeviceBuffer;
using test::expect_error;

struct LiveConv : test::SmallConv {
  LiveConv() {
    test::output_like(twin, y,
                      twin.conv(test::input_like(twin, x), test::input_like(twin, w), geometry));
  }

  // One config of each engine that gives true f32.
  std::vector<EngineConfig> exact_configs(HeuristicMode mode) const {
    std::vector<EngineConfig> configs;
    std::set<std::int64_t> seen;
    for (const EngineConfig& config : HeuristicsBuilder(graph).mode(mode).build().configs()) {
      if (seen.insert(config.engine().index()).second) configs.push_back(config);
    }
    return configs;
  }

  // A listed config need not become a plan.
  static std::optional<ExecutionPlan> try_plan(const EngineConfig& config) {
    try {
      return ExecutionPlanBuilder(config).build();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::library_call) throw;
      return std::nullopt;
    }
  }

  Handle handle;
  OperationGraph graph = on(handle);
  Graph twin;
};

TEST_CASE_FIXTURE(LiveConv,
                  "each heuristic lists engines, and all that meet the policy are right") {
  for (const auto mode : {HeuristicMode::a, HeuristicMode::b, HeuristicMode::fallback}) {
    CAPTURE(mode);
    int plans = 0;
    for (const EngineConfig& config : exact_configs(mode)) {
      if (const auto plan = try_plan(config)) {
        ++plans;
        test::expect_right(*plan, twin);
      }
    }
    CHECK(plans > 0);
  }
}

TEST_CASE_FIXTURE(LiveConv, "an engine chosen by number runs with knobs set by hand") {
  int plans = 0;
  for (const EngineConfig& listed : exact_configs(HeuristicMode::a)) {
    if (listed.knob_choices().empty() || !try_plan(listed)) continue;
    EngineConfigBuilder config(EngineBuilder(graph, listed.engine().index()).build());
    for (const KnobChoice& choice : listed.knob_choices()) config.knob(choice.type, choice.value);
    test::expect_right(ExecutionPlanBuilder(config.build()).build(), twin);
    ++plans;
  }
  CHECK(plans > 0);
}

TEST_CASE_FIXTURE(LiveConv, "a plan restored from its JSON is right") {
  const ExecutionPlan plan = first_plan(graph);
  test::expect_right(detail::restore_plan(plan.config(), detail::save_plan(plan)), twin);
}

TEST_CASE_FIXTURE(LiveConv, "a borrowed handle runs plans, and outlives its borrower") {
  test::expect_right(on(Handle::borrow(handle.raw())), twin);
  test::expect_right(graph, twin);
}

TEST_CASE_FIXTURE(LiveConv, "the card's own profile plans, but such a plan cannot run") {
  const DeviceProfile profile = DevicePropertiesBuilder(handle).build().profile();
  CHECK(profile.device_name() == graph.target().device_name());
  CHECK(profile.compute_capability().major == graph.target().compute_capability().major);
  CHECK(profile.compute_capability().minor == graph.target().compute_capability().minor);
  const ExecutionPlan plan = first_plan(on(DeviceProfile::from_json(profile.json())));
  expect_error(ErrorKind::invalid_use, {"description", "Handle"}, [&] {
    const DeviceBuffer<> data(3 << 13);
    const DeviceBuffer<char> workspace(plan.workspace_size());
    execute(handle, VariantPackBuilder(plan)
                        .bind(x, data.data())
                        .bind(w, data.data() + (1 << 13))
                        .bind(y, data.data() + (2 << 13))
                        .workspace(workspace.data(), workspace.bytes())
                        .build());
  });
}

TEST_CASE_FIXTURE(LiveConv, "a variant pack refuses pointers that the GPU cannot use") {
  const ExecutionPlan plan = first_plan(graph);
  const DeviceBuffer<> input(element_count(x.dims()));
  const DeviceBuffer<> filter(element_count(w.dims()));
  const DeviceBuffer<> output(element_count(y.dims()) + 1);
  const DeviceBuffer<char> workspace(plan.workspace_size());
  std::vector<float> on_host(element_count(y.dims()));
  const auto writing_to = [&](float* pointer) {
    return [&, pointer] {
      return VariantPackBuilder(plan)
          .bind(x, input.data())
          .bind(w, filter.data())
          .bind(y, pointer)
          .workspace(workspace.data(), workspace.bytes())
          .build();
    };
  };
  constexpr auto kind = ErrorKind::invalid_binding;
  expect_error(kind, {"y [", "host pointer", "cudaMalloc"}, writing_to(on_host.data()));
  expect_error(kind, {"y [", "misaligned"}, writing_to(output.data() + 1));
  expect_error(kind, {"y [", "null"}, writing_to(nullptr));
  expect_error(kind, {"overlaps x"}, writing_to(input.data()));
  CHECK_NOTHROW(writing_to(output.data())());
  CHECK(cudaGetLastError() == cudaSuccess);
}

}  // namespace
}  // namespace cudnnkit::backend
