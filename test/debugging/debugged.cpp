// Makes one object of each kind that gdb has a printer for.
#include <cudnnkit/cudnnkit.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/graph_state.hpp"
#include "choose/planner.hpp"
#include "core/access.hpp"
#include "engines/launch.hpp"
#include "runtime/executable.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

namespace {

// A cuBLASLt step or a glue kernel could not be linked with no GPU.
ck::Plan plan_of(const ck::DeviceProfile& card, const ck::Graph& graph) {
  const ck::Policy policy = ck::Policy{}.forbid(ck::Feature::glue);
  const ck::detail::GraphData& data = ck::detail::data_of(graph);
  ck::detail::GlueLoader loader(card.compute_capability(), policy.sizes());
  ck::Plan plan;
  ck::detail::Access::executable(plan) = std::make_shared<ck::detail::Executable>(
      std::make_shared<ck::detail::Program>(ck::detail::plan_route(card, data, policy), card,
                                            loader),
      data, policy);
  return plan;
}

void all_are_made() {}

}  // namespace

int main() {
  const ck::DeviceProfile v100 = ck::DeviceProfile::named("v100");
  const be::Tensor x =
      be::TensorBuilder("x", ck::f32, {2, 3, 8, 8}).layout(ck::channels_last).build();
  const be::Tensor w =
      be::TensorBuilder("two\nlines", ck::f32, {4, 3, 3, 3}).layout(ck::channels_last).build();
  const be::Tensor y =
      be::TensorBuilder("y", ck::f32, {2, 4, 6, 6}).layout(ck::channels_last).build();
  const be::Operation conv = be::ConvBuilder::forward(x, w, y).build();
  const be::OperationGraph operations = be::OperationGraphBuilder(v100).add(conv).build();
  const be::EngineConfig config = be::HeuristicsBuilder(operations).build().configs().at(0);
  const be::ExecutionPlan execution_plan = be::first_plan(operations);

  ck::Graph graph;
  graph.layer("stem");
  const ck::Value images = graph.input("images", {2, 3, 8, 8});
  graph.output("features", graph.conv(images, graph.input("filter", {4, 3, 3, 3})));
  const ck::Plan plan = plan_of(v100, graph);
  const ck::Plan unassigned;
  all_are_made();
}
