#include "choose/step_time.hpp"

#include <algorithm>

#include "engines/engine_rules.hpp"
#include "ops/attention_kernel.hpp"
#include "ops/conv.hpp"
#include "ops/wgrad_parts.hpp"

namespace cudnnkit::detail {
namespace {

double bytes_of(const TensorViews& views) {
  double bytes = 0;
  for (const TensorView& view : views) {
    if (!in_memory(view.role)) continue;
    bytes += static_cast<double>(element_count(without_repeats(view).dims)) *
             static_cast<double>(bits_of(view.type)) / 8;
  }
  return bytes;
}

Work work_in(const Region& region) {
  // A repair usually only looks at the result.
  if (isolation_of(region) == Isolation::repair) return {bytes_of(writes_of(region))};
  const Node& head = region.head();
  Work work;
  if (const bool is_partial = head.as<WgradParts>() != nullptr; is_partial || region.is_product()) {
    const TensorView result = is_partial ? first_part(region.result()) : region.result();
    work = work_of(head.kind().value_or(OperationKind::wgrad), head.inputs[0].type,
                   {{{head.inputs[0].dims, head.inputs[0].strides},
                     {head.inputs[1].dims, head.inputs[1].strides},
                     {result.dims, result.strides}}});
  }
  if (const auto* const kernel = head.as<AttentionKernel>();
      kernel != nullptr || head.family() == Family::attention) {
    work.type = head.inputs[0].type;
    work.rows = kernel != nullptr ? kernel->multiply_adds(head) : multiply_adds(head);
    work.inputs = work.outputs = 1;
  }
  work.bytes = bytes_of(reads_of(region)) + bytes_of(writes_of(region));
  return work;
}

Kernel best_kernel(const Region& region) {
  const bool multiplies =
      region.head().multiplies() || region.head().as<AttentionKernel>() != nullptr;
  return multiplies && suits_tensor_cores(region.head()) ? Kernel::tensor_cores : Kernel::tiles;
}

Kernel kernel_of(const Region& region, Runner runner) {
  if (runner != Runner::cublas)
    return region.kind() == OperationKind::matmul ? Kernel::fused_matmul : Kernel::direct;
  return is_half(region.head().inputs[0].type) ? Kernel::tensor_cores : Kernel::tiles;
}

}  // namespace

double ideal_time(const Region& region, ComputeCapability card) {
  return is_cached(region) ? 0 : ideal_time(work_in(region), best_kernel(region), card);
}

bool is_bound_by_memory(const Region& region, ComputeCapability card) {
  return ideal_time(region, card) <= ideal_time(Work{work_in(region).bytes}, Kernel::tiles, card);
}

double pass_time(const TensorViews& tensors, ComputeCapability card) {
  return ideal_time(Work{2 * bytes_of(tensors)}, Kernel::tiles, card);
}

double fused_matmul_delay(const Region& matmul, ComputeCapability card) {
  return fused_matmul_delay(work_in(matmul), card);
}

double likely_time(const Step& step, ComputeCapability card) {
  if (step.frequency == Frequency::once) return 0;
  const Kernel kernel =
      step.plan && step.region.is_product()
          ? kernel_of(facts_of(step.plan->config().graph()), facts_of(step.plan->config().engine()))
          : kernel_of(step.region, step.cublas ? Runner::cublas : Runner::glue);
  return likely_time(work_in(step.region), kernel, card);
}

double likely_time(const Solution& solution, ComputeCapability card) {
  double total = 0;
  for (const Step& step : solution.steps) total += likely_time(step, card);
  return total;
}

double likely_time(const Candidate& candidate, ComputeCapability card) {
  double total = 0;
  for (std::size_t i = 0; i < candidate.runners.size(); ++i) {
    const Step& step = candidate.solution.steps[i];
    if (step.frequency == Frequency::once) continue;
    const Work work = work_in(step.region);
    const auto time = [&](Kernel kernel) { return likely_time(work, kernel, card); };
    total += is_engine(candidate.runners[i])
                 ? std::min({time(best_kernel(step.region)), time(Kernel::tiles),
                             time(Kernel::catch_all)})
                 : time(kernel_of(step.region, candidate.runners[i]));
  }
  return total;
}

}  // namespace cudnnkit::detail
