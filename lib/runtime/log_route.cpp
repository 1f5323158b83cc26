#include "runtime/log_route.hpp"

#include "core/log.hpp"
#include "core/text.hpp"
#include "ops/softmax.hpp"
#include "plan/case_of_region.hpp"
#include "plan/report.hpp"

namespace cudnnkit::detail {
namespace {

// The start of each command, up to its case line.
std::string command_for(const Policy& policy, const DeviceProfile* absent) {
  const DeviceProfile* const card = policy.route_for() ? &*policy.route_for() : absent;
  std::string command = absent != nullptr ? "cudnnkit explain" : "cudnnkit check";
  if (card == nullptr) return command;
  for (const std::string& name : DeviceProfile::names()) {
    if (DeviceProfile::named(name).device_name() == card->device_name())
      return cat(command, " --gpu ", name);
  }
  return command + " --gpu PROFILE_FILE";
}

}  // namespace

void log_route(const Route& route, const GraphData& graph, const Policy& policy,
               const DeviceProfile* absent) {
  if (!logs(LogLevel::routes)) return;
  const Report& report = route.report;
  const std::string command = command_for(policy, absent);
  std::vector<std::string> lines{
      cat("route for ", report.device, " with cuDNN ", report.cudnn_version, ":")};
  if (report.failure) lines.push_back("  " + *report.failure);
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const Report::Step& step = report.steps[i];
    lines.push_back(cat("  ", i + 1, ". ", subject_of(step)));
    lines.push_back("       " + facts_of(step));
    const std::string line = case_line_of(route.steps[i].region);
    if (line.empty()) continue;
    // In a rehearsal the engine is the live card's, which the other card's number does not name.
    const std::optional<EngineId> engine = policy.route_for() ? std::nullopt : step.engine;
    lines.push_back(cat("       $ ", command, " ", line, case_keys_of(policy, engine)));
  }
  // These are often taken apart, into steps that no case line can state.
  for (const Node& node : graph.ir.nodes) {
    const bool is_composite = node.family() == Family::normalization ||
                              node.family() == Family::attention || node.as<Softmax>() != nullptr;
    const std::string line = is_composite ? case_line_of({{node}}) : "";
    if (line.empty()) continue;
    lines.push_back(cat("  ", graph.name_of(node.outputs[0].buffer), " as a whole:"));
    lines.push_back(cat("       $ ", command, " ", line, case_keys_of(policy)));
  }
  for (const auto& [name, reason] : report.rewrites)
    lines.push_back(cat("  rewrite: ", name, ": ", reason));
  for (const std::string& warning : report.warnings) lines.push_back("  warning: " + warning);
  log(lines);
}

}  // namespace cudnnkit::detail
