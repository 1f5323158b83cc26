#include "check/judge.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "reference/evaluation.hpp"
#include "route_check/check.hpp"
#include "route_check/replay.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double max_replay_multiply_adds = 2e9;
constexpr double max_replay_bytes = 0x1p31;

// A replay holds the tensors as stored, and each operation's operands and result in f64.
double replay_bytes(const GraphData& graph) {
  double stored = 0;
  double largest = 0;
  for (const GraphValue& value : graph.values) {
    largest = std::max(largest, static_cast<double>(element_count(value.view.dims)));
    if (value.has_pointer())
      stored += static_cast<double>(graph.ir.buffers[value.view.buffer].bytes);
  }
  return std::max(stored, largest * sizeof(double));
}

Verdict skipped(std::string why) { return {Verdict::Outcome::skipped, 0, 0, std::move(why)}; }

}  // namespace

Verdict check_on_host(const GraphData& graph, const Route& route, const CheckOptions& options) {
  if (route.report.failure) return failure(cat("there is no route: ", *route.report.failure));
  if (multiply_adds(graph) > max_replay_multiply_adds) {
    return skipped("over 2e9 multiply-adds, too many to replay on the CPU");
  }
  if (replay_bytes(graph) > max_replay_bytes) {
    return skipped("over 2 GiB of tensors, too much to replay on the CPU");
  }
  const TestTensors tensors(graph, on_host, options.seed, options.filling);
  std::string fault = replay(route, tensors);
  return fault.empty() ? judge(graph, tensors, options) : failure(std::move(fault));
}

Verdict check_on_host(const GraphData& graph, const Launch& launch, const CheckOptions& options) {
  const TestTensors tensors(graph, on_host, options.seed, options.filling);
  launch(tensors.pointers(), tensors.scalars());
  return judge(graph, tensors, options);
}

Verdict check_with_each(const std::vector<Values>& kinds, CheckOptions options,
                        const std::function<Verdict(const CheckOptions&)>& check) {
  std::optional<Verdict> first;
  for (const Values values : kinds) {
    options.filling.values = values;
    Verdict verdict = check(options);
    if (verdict.outcome == Verdict::Outcome::failed) {
      if (values != Values::usual)
        verdict.message = cat("with ", name_of(values), " values, ", verdict.message);
      return verdict;
    }
    if (!first) first = verdict;
  }
  return first.value();
}

}  // namespace cudnnkit::detail
