
#include "backend/each_engine.hpp"
#include "generator/random_graph.hpp"

namespace cudnnkit::test {

namespace {

TEST_CASE("norms by the builders are right on every engine and route") {
  check_samples(norm_samples());
}
TEST_CASE("attention by the builders is right on every engine and route") {
  check_samples(attention_samples());
}
TEST_CASE("the other samples are right on every engine and route") {
  check_samples(other_samples());
}
TEST_CASE("the newer samples are right on each route") {
  Context context;
  const DeviceProfile v100 = DeviceProfile::named("v100");
  for (const Sample& sample : newer_samples()) {
    INFO(sample.name);
    const backend::OperationGraph graph = graph_of(v100, sample.build());
    checked(context, detail::graph_of(graph), Policy{}.route_for(v100));
    // Random offsets or lengths would take an engine outside its tensors.
    if (detail::facts_of(graph).stored_types.count(DataType::int32) == 0)
      checked(context, detail::graph_of(graph));
  }
}

TEST_CASE("cuDNN's engines agree with the fallbacks of pages, experts, codes and resampling") {
  const backend::Handle handle;
  std::size_t compared = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    INFO("seed ", seed);
    const detail::RandomProblem problem = detail::random_pattern_problem(seed);
    const backend::OperationGraph graph = graph_of(handle, problem.operations);
    if (detail::body_of(graph)->departure) continue;
    for (const backend::ExecutionPlan& plan : plan_of_each_engine(graph)) {
      expect_right(plan, problem.graph);
      ++compared;
    }
  }
  if (promises_engines(handle)) CHECK(compared > 0);
  if (compared == 0) report_skipped("this card has no engine for any of them");
}

}  // namespace

}  // namespace cudnnkit::test
