#include <cudnnkit/backend/execution_plan.hpp>
#include <nlohmann/json.hpp>

#include "backend/graph_state.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"
#include "engines/launch.hpp"

namespace cudnnkit::backend {
namespace {

using nlohmann::json;

constexpr int format = 1;

std::string hash_of(const OperationGraph& graph) {
  return detail::cat(detail::stable_hash(detail::fingerprint_of(detail::state_of(graph).recipe)));
}

std::string architecture_of(const OperationGraph& graph) {
  return detail::cat("sm_", detail::sm_number(graph.target().compute_capability()));
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  detail::fail(ErrorKind::invalid_use, "plan_from_json: ", parts...,
               " Make the plan anew, as with first_plan.");
}

void check_origin(const json& saved, const OperationGraph& graph) {
  if (saved.at("cudnnkit_plan") != format)
    refuse("the text has a format that a later cudnnkit wrote.");
  if (saved.at("graph") != hash_of(graph))
    refuse("the plan was saved from a graph with other operations, sizes, layouts or types.");
  const std::string then = detail::cat(saved.at("architecture").get<std::string>(), " with cuDNN ",
                                       saved.at("cudnn").get<std::string>());
  const std::string now =
      detail::cat(architecture_of(graph), " with cuDNN ", detail::cudnn_version());
  if (then != now) refuse("the plan was saved for ", then, ", and this is ", now, ".");
}

}  // namespace

std::string ExecutionPlan::json() const {
  const OperationGraph& graph = config().graph();
  nlohmann::json saved{{"cudnnkit_plan", format},
                       {"graph", hash_of(graph)},
                       {"architecture", architecture_of(graph)},
                       {"cudnn", detail::cat(detail::cudnn_version())},
                       {"engine", config().engine().index()},
                       {"knobs", nlohmann::json::array()},
                       {"ids", state_->layout.ids()}};
  for (const KnobChoice& knob : config().knob_choices())
    saved["knobs"].push_back({knob.type, knob.value});
  try {
    saved["plan"] = detail::save_plan(*this);
  } catch (const Error& error) {
    // Not every engine can be saved. Its number and knobs still spare the search.
    if (!detail::is_verdict(error.cudnn_status())) throw;
  }
  return saved.dump();
}

ExecutionPlan plan_from_json(const OperationGraph& graph, const std::string& json) {
  try {
    const nlohmann::json saved = nlohmann::json::parse(json);
    check_origin(saved, graph);
    EngineConfigBuilder config(
        EngineBuilder(graph, saved.at("engine").get<std::int64_t>()).build());
    for (const nlohmann::json& knob : saved.at("knobs"))
      config.knob(knob.at(0).get<cudnnBackendKnobType_t>(), knob.at(1).get<std::int64_t>());
    if (!saved.contains("plan")) return ExecutionPlanBuilder(config.build()).build();

    detail::refuse_known_fault(config.build());
    // cuDNN's text names the tensors by the ids that they had then.
    ExecutionPlan plan = detail::restore_plan(config.build(), saved.at("plan").get<std::string>());
    detail::PackLayout& layout = detail::Access::state(plan)->layout;
    auto ids = saved.at("ids").get<std::vector<std::int64_t>>();
    if (ids.size() != layout.ids().size())
      refuse("the text is damaged: it lists ", ids.size(), " tensors, and not ",
             layout.ids().size(), ".");
    layout.use_ids(std::move(ids));
    return plan;
  } catch (const nlohmann::json::exception& error) {
    refuse("the text is not what ExecutionPlan::json gives: ", error.what(), ".");
  }
}

}  // namespace cudnnkit::backend
