#include <algorithm>
#include <sstream>

#include "choose/planner.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "engines/engine_rules.hpp"
#include "passes/passes.hpp"
#include "plan/to_backend.hpp"
#include "rewrite/rewrite.hpp"
#include "tool/emit/c_loops.hpp"
#include "tool/emit/c_program.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

std::vector<std::string> glue_steps(const Route& route) {
  std::vector<std::string> titles;
  for (const Step& step : route.steps) {
    if (!step.plan) titles.push_back(title_of(step.region));
  }
  return titles;
}

Route route_without_glue(const backend::Target& target, const Case& problem) {
  Policy policy = problem.policy;
  return plan_route(target, data_of(problem.graph), policy.forbid(Feature::glue));
}

// The words of a canonical line, less those whose key is, or ends in, one of `dropped`.
std::string without_keys(const std::string& line, const std::vector<std::string>& dropped) {
  std::vector<std::string> kept;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    const std::string key = word.substr(0, word.find('='));
    const std::string ending = key.substr(key.find('.') + 1);
    if (std::count(dropped.begin(), dropped.end(), ending) == 0) kept.push_back(word);
  }
  return join(kept, " ");
}

// Lines like this one, the smallest change first.
std::vector<std::string> neighbours_of(const std::string& line) {
  std::vector<std::string> lines;
  const std::string plain = without_keys(line, {"layout", "strides", "offset"});
  const bool has_channels = line.rfind("matmul", 0) != 0;
  for (const std::string& base : {plain, without_keys(plain, {"then", "alpha", "beta"})}) {
    const std::string untyped = without_keys(base, {"dtype"});
    for (const std::string& typed : {base, untyped, untyped + " dtype=f16"}) {
      lines.push_back(typed);
      if (has_channels) lines.push_back(typed + " layout=nhwc");
    }
  }
  return lines;
}

// Every suggestion has been planned.
std::string remedy_for_glue(const backend::Target& target, const Case& problem) {
  for (const std::string& line : neighbours_of(problem.text)) {
    try {
      if (!route_without_glue(target, parse_case(line)).report.failure) {
        return "This one needs none:\n  " + line;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid_problem) throw;
    }
  }
  return cat("No plain layout or type avoids it here.",
             target.handle() ? "" : " On a GPU, with no --gpu, cuDNN offers more engines.");
}

RawRoute planned_route(const backend::Target& target, const Case& problem, Result& result) {
  Route route = Workbench::plan(target, problem, result);
  if (const std::vector<std::string> glue = glue_steps(route); !glue.empty()) {
    route = route_without_glue(target, problem);
    if (route.report.failure) {
      fail(ErrorKind::no_route, "emit: on ", target.device_name(), " this case needs glue (",
           join(glue, "; "), "), which is this library's own kernel and no cuDNN call. ",
           remedy_for_glue(target, problem));
    }
    result.report = route.report;
  }
  RawRoute raw{route.buffers, {}, {}};
  for (const Step& step : route.steps) {
    const backend::OperationGraph graph = step.plan.value().config().graph();
    if (const auto fault = heuristics_fault(facts_of(graph), cudnn_version())) {
      fail(ErrorKind::no_route, "emit: the program would ask the heuristics, but ", *fault,
           ". Use a later cuDNN.");
    }
    raw.steps.push_back({step.region, graph});
  }
  raw.remarks.push_back(
      cat("Planned for ", route.report.device, " by cuDNN ", route.report.cudnn_version, "."));
  for (const Report::Decision& rewrite : route.report.rewrites) {
    raw.remarks.push_back(cat("Rewritten (", rewrite.name, "): ", rewrite.reason));
  }
  return raw;
}

// A profile lists no matmul engine, so planning would always give the convolution form. With no
// card to ask and none named, a matmul that tensor cores may run is left as cuDNN's own matmul.
std::optional<RawRoute> unplanned_matmul(const backend::Target& target, const Case& problem) {
  FusedGraph fused = run_passes(data_of(problem.graph), problem.policy, target.compute_capability(),
                                {Optimization::off});
  std::vector<Region>& regions = fused.regions;
  if (regions.size() != 1 || regions[0].kind() != OperationKind::matmul) return std::nullopt;
  for (const Rewrite& relabelled : rewrite::relabel_matmul(
           {regions[0], fused.buffers, target.compute_capability(), problem.policy})) {
    regions = relabelled.regions;
  }
  const Region& region = regions[0];
  const std::vector<TensorView> tensors = tensors_of(region);
  const bool aligned = std::all_of(tensors.begin(), tensors.end(), [](const TensorView& view) {
    return !in_memory(view.role) || alignment_of(view) == useful_alignment;
  });
  if (!suits_tensor_cores(region.head()) || !aligned || unfit_for_cudnn(region))
    return std::nullopt;
  return RawRoute{fused.buffers,
                  {{region, cudnn_graph_of(target, region, fused.buffers)}},
                  {"Written with no GPU present, so it is not confirmed that cuDNN has a matmul "
                   "engine for it. If it finds none, emit it again on that card, or with --gpu for "
                   "the convolution form."}};
}

}  // namespace

void emit_case(Workbench& bench, const Case& problem, Result& result) {
  require_loops(data_of(problem.graph));
  const backend::Target& target = bench.target("h200");
  std::optional<RawRoute> route;
  if (!bench.profile() && !target.handle()) route = unplanned_matmul(target, problem);
  if (!route) route = planned_route(target, problem, result);
  result.listing = c_program(problem, *route);
}

}  // namespace cudnnkit::detail
