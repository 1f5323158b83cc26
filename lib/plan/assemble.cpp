#include "plan/assemble.hpp"

#include <algorithm>

#include "backend/enum_names.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"

namespace cudnnkit::detail {
namespace {

std::string tensors_text(const std::vector<Ref>& refs, const Buffers& buffers) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> parts;
  for (const Ref& ref : refs) {
    if (parts.size() == most_named) {
      parts.push_back(cat(refs.size() - most_named, " more"));
      break;
    }
    const std::string& name = buffers[ref.buffer].name;
    parts.push_back(in_memory(ref.role) ? cat(name, " ", ref.type, without_repeats(ref).dims)
                                        : name);
  }
  return join(parts);
}

}  // namespace

std::size_t workspace_of(const std::vector<Step>& steps) {
  std::size_t bytes = 0;
  for (const Step& step : steps)
    bytes = std::max(bytes, step.scratch_offset + step.scratch_bytes());
  return bytes;
}

bool runs_once(const Step& step) { return step.task.ops.back().output.role == Role::derived; }

Report::Step describe(const Step& step, const Buffers& buffers) {
  Report::Step out;
  out.operations = title_of(step.task) + (runs_once(step) ? " (once)" : "");
  out.tensors = cat(tensors_text(reads_of(step.task), buffers), " -> ",
                    tensors_text(writes_of(step.task), buffers));
  if (!step.plan) return out;
  const EngineFacts engine = facts_of(step.plan->config());
  out.engine = EngineId{step.task.kind(), engine.index};
  for (const auto note : engine.numerical_notes) out.notes.push_back(short_name(note));
  for (const auto note : engine.behavior_notes) out.notes.push_back(short_name(note));
  out.knobs = knobs_text(engine.knobs);
  out.workspace = step.scratch_bytes();
  return out;
}

std::optional<std::string> deviation_warning(const Step& step) {
  if (!step.plan) return std::nullopt;
  const EngineFacts engine = facts_of(step.plan->config());
  const auto deviation = known_deviation(facts_of(step.plan->config().graph()), engine);
  if (!deviation) return std::nullopt;
  return cat("the step ", title_of(step.task), " runs on cuDNN engine ", engine.index, ", which ",
             *deviation, ". Nothing more exact runs it under this policy.");
}

Route assemble_route(Solution solution, const Buffers& buffers) {
  Route route;
  std::vector<std::optional<BufferId>> new_ids(buffers.size());
  const auto keep = [&](BufferId id) {
    if (!new_ids[id]) {
      new_ids[id] = route.buffers.size();
      Buffer& buffer = route.buffers.emplace_back(buffers[id]);
      if (buffer.role == Role::derived) {
        buffer.offset = route.derived_bytes;
        route.derived_bytes = std::min(buffer.offset + round_up(buffer.bytes, workspace_alignment),
                                       beyond_any_memory);
      }
    }
    return *new_ids[id];
  };
  for (BufferId id = 0; id < buffers.size(); ++id) {
    if (is_bound(buffers[id].role)) keep(id);
  }
  route.steps = std::move(solution.steps);
  for (Step& step : route.steps) {
    for_each_ref(step.task, [&](Ref& ref) { ref.buffer = keep(ref.buffer); });
    route.report.steps.push_back(describe(step, route.buffers));
    std::vector<std::string>& warnings = route.report.warnings;
    const std::optional<std::string> warning = deviation_warning(step);
    if (warning && std::count(warnings.begin(), warnings.end(), *warning) == 0) {
      warnings.push_back(*warning);
    }
  }
  route.workspace_bytes = workspace_of(route.steps);
  route.report.workspace = route.workspace_bytes + route.derived_bytes;
  route.report.rewrites = std::move(solution.rewrites);
  return route;
}

}  // namespace cudnnkit::detail
