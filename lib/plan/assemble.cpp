#include "plan/assemble.hpp"

#include <unordered_map>
#include <unordered_set>

#include "backend/enum_names.hpp"
#include "core/text.hpp"
#include "engines/engine_search.hpp"
#include "plan/memory.hpp"

namespace cudnnkit::detail {
namespace {

std::string tensors_text(const std::vector<TensorView>& views, const Buffers& buffers) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> parts;
  for (const TensorView& view : views) {
    if (parts.size() == most_named) {
      parts.push_back(cat(views.size() - most_named, " more"));
      break;
    }
    const std::string& name = buffers[view.buffer].name;
    parts.push_back(in_memory(view.role) ? cat(name, " ", view.type, without_repeats(view).dims)
                                         : name);
  }
  return join(parts);
}

// The user's names stay as they are. Any other that is taken gets a number.
void tell_apart(Buffers& buffers) {
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, std::size_t> repeats;
  for (Buffer& buffer : buffers) {
    if (!in_memory(buffer.role) && !is_bound(buffer.role)) continue;
    const std::string stem = buffer.name;
    while (!taken.insert(buffer.name).second)
      buffer.name = cat(stem, " (", ++repeats[stem] + 1, ")");
  }
}

}  // namespace

const std::vector<std::string>& names_of(Frequency) {
  static const auto& names = list_names("every_run once");
  return names;
}

const std::vector<std::string>& names_of(Checked) {
  static const auto& names = list_names("not_yet passed impossible wanted");
  return names;
}

std::optional<OperationKind> Step::kind() const {
  if (!plan) return std::nullopt;
  return region.kind() ? region.kind() : facts_of(plan->config().graph()).leader;
}

Report::Step describe(const Step& step, const Buffers& buffers) {
  Report::Step out;
  out.operations = title_of(step.region) + (step.frequency == Frequency::once ? " (once)" : "");
  out.tensors = cat(tensors_text(reads_of(step.region), buffers), " -> ",
                    tensors_text(writes_of(step.region), buffers));
  out.workspace = step.scratch_bytes();
  out.runner = step.runner();
  out.layer = step.layer;
  out.shares_launch = step.launch != StepLaunch::own;
  out.self_checked = step.checked == Checked::passed;
  if (!step.plan) return out;
  const EngineFacts engine = facts_of(step.plan->config());
  out.engine = EngineId{step.kind().value(), engine.index};
  for (const auto note : engine.numerical_notes) out.notes.push_back(short_name(note));
  for (const auto note : engine.behavior_notes) out.notes.push_back(short_name(note));
  out.knobs = knobs_text(engine.knobs);
  return out;
}

Route assemble_route(Solution solution, const Buffers& buffers, const Policy& policy) {
  Route route;
  route.sizes = policy.sizes();
  std::vector<std::optional<BufferId>> new_ids(buffers.size());
  const auto keep = [&](BufferId id) {
    if (!new_ids[id]) {
      new_ids[id] = route.buffers.size();
      route.buffers.push_back(buffers[id]);
    }
    return *new_ids[id];
  };
  for (BufferId id = 0; id < buffers.size(); ++id) {
    if (is_bound(buffers[id].role)) keep(id);
  }
  route.steps = std::move(solution.steps);
  for (Step& step : route.steps) {
    for_each_view(step.region.nodes, [&](TensorView& view) { view.buffer = keep(view.buffer); });
    for (BufferId& id : step.region.forwarded) id = keep(id);
  }
  tell_apart(route.buffers);
  assign_memory(route, policy.max_workspace());
  for (const Step& step : route.steps) route.report.steps.push_back(describe(step, route.buffers));
  route.report.workspace = route.workspace_bytes + route.cached_bytes;
  route.report.rewrites = std::move(solution.rewrites);
  return route;
}

}  // namespace cudnnkit::detail
