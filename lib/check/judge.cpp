#include "check/judge.hpp"

#include "check/expect.hpp"
#include "check/inspect.hpp"

namespace cudnnkit::detail {

Verdict judge(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options) {
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].kind != ValueKind::input) continue;
    if (graph.updated.count(id) != 0) continue;
    std::string fault = inspect_input(*tensors.tensors()[id]);
    if (!fault.empty()) return failure(std::move(fault));
  }
  const std::vector<ValueLimit> limits = limits_of(graph, options.allowance);
  const Expectations expectations(graph, tensors, options);
  Verdict closest;
  std::string skipped;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (!graph.values[id].is_stored()) continue;
    const TestTensor& tensor = *tensors.tensors()[graph.holder_of(id)];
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
