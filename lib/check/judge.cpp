#include "check/judge.hpp"

#include <cmath>

#include "check/expect.hpp"
#include "check/inspect.hpp"
#include "core/text.hpp"
#include "ops/ragged.hpp"

namespace cudnnkit::detail {
namespace {

void ignore_non_finite(Expected& expected) {
  for (Estimate& each : expected.estimates) {
    if (!std::isfinite(each.value)) each.noise = std::numeric_limits<double>::infinity();
  }
}

// The comparison still finds a hole within a sample, since that holds a NaN.
Unwritten unwritten_in(const GraphData& graph, BufferId stored) {
  const Node* node = &graph.producer_of(stored);
  while (node->family() == Family::store || node->family() == Family::elementwise) {
    const std::optional<std::size_t> producer = graph.values[node->inputs.back().buffer].producer;
    if (!producer) break;
    node = &graph.ir.nodes[*producer];
  }
  const auto* const op = node->as<Ragged>();
  return op != nullptr && op->direction == Ragged::Direction::write ? Unwritten::allowed
                                                                    : Unwritten::refused;
}

}  // namespace

Verdict judge(const GraphData& graph, const TestTensors& tensors, const CheckOptions& options) {
  const bool inspects = options.scope == Scope::results_and_memory;
  for (BufferId id = 0; inspects && id < graph.values.size(); ++id) {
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
    const Inspection inspection =
        inspects ? inspect_output(tensor, unwritten_in(graph, id)) : Inspection{};
    if (!inspection.fault.empty()) return failure(inspection.fault);
    Expected expected = expectations.of(id, inspection.suspects);
    if (expected.estimates.empty() && tensor.memory.size() > 0) {
      skipped = cat("the CPU would take too long over even one element of ", tensor.name);
      continue;
    }
    if (options.non_finite == NonFinite::ignored) ignore_non_finite(expected);
    Verdict verdict = compare(tensor, std::move(expected), options.limit_factor * limits[id].result,
                              options.filling.values);
    if (verdict.outcome == Verdict::Outcome::failed) return verdict;
    if (verdict.outcome == Verdict::Outcome::skipped) skipped = verdict.message;
    if (verdict.error * closest.limit >= closest.error * verdict.limit) closest = verdict;
  }
  if (!skipped.empty()) return {Verdict::Outcome::skipped, closest.error, closest.limit, skipped};
  return closest;
}

CheckOptions quick_options(Allowance allowance) {
  CheckOptions options{allowance};
  options.dense_multiply_adds = 1e6;
  options.dense_elements = 16384;
  options.sampling = {4e5, 24, 128, 3e8};
  // Random operands may lie outside a mode's domain, and a small sample's error scatters.
  options.non_finite = NonFinite::ignored;
  options.limit_factor = 3;
  return options;
}

}  // namespace cudnnkit::detail
