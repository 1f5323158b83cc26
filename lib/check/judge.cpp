#include "check/judge.hpp"

#include "check/expect.hpp"
#include "check/inspect.hpp"

namespace cudnnkit::detail {

Verdict judge(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!std::holds_alternative<InputNode>(graph.nodes[id].what)) continue;
    if (graph.updated.count(id) != 0) continue;
    std::string fault = inspect_input(*tensors.tensors()[id]);
    if (!fault.empty()) return failure(std::move(fault));
  }
  const std::vector<NodeLimit> limits = limits_of(graph, options.precision);
  const Expectations expectations(graph, tensors, options);
  Verdict closest;
  std::string skipped;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!stores(node)) continue;
    const bool updates = std::holds_alternative<UpdateNode>(node.what);
    const TestTensor& tensor = *tensors.tensors()[updates ? node.operands[0] : id];
    const Inspection inspection = inspect_output(tensor);
    if (!inspection.fault.empty()) return failure(inspection.fault);
    Verdict verdict = compare(tensor, expectations.of(id, inspection.suspects), limits[id].result);
    if (verdict.outcome == Verdict::Outcome::failed) return verdict;
    if (verdict.outcome == Verdict::Outcome::skipped) skipped = verdict.message;
    if (verdict.error * closest.limit >= closest.error * verdict.limit) closest = verdict;
  }
  if (!skipped.empty()) return {Verdict::Outcome::skipped, closest.error, closest.limit, skipped};
  return closest;
}

}  // namespace cudnnkit::detail
