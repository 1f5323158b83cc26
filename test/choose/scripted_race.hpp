#pragma once

#include "choose/planner.hpp"
#include "choose/race.hpp"
#include "store/choice_store.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::test {

// Stands in for the card: each step takes as long as the script says.
class ScriptedStopwatch final : public detail::Stopwatch {
 public:
  using Script = std::function<double(const detail::Step&)>;
  explicit ScriptedStopwatch(Script script) : script_(std::move(script)) {}

  detail::Refusal obstacle() const override { return refusal; }
  void prepare(const std::vector<detail::Step>& /*steps*/) override {}
  double time(const detail::Step& step, const detail::Buffers& /*buffers*/,
              double /*to_beat*/) override {
    timed.push_back(step);
    return script_(step);
  }
  void release() override {}

  detail::Refusal refusal;
  std::vector<detail::Step> timed;

 private:
  Script script_;
};

// What one process keeps between its compiles.
struct Racer {
  detail::Route route(const Graph& graph, const Policy& policy, detail::Stopwatch& stopwatch) {
    detail::ChoiceStore choices("a100", memory, store);
    detail::Race race(policy, stopwatch, choices);
    return detail::plan_route(DeviceProfile::named("a100"), detail::data_of(graph), policy, &race);
  }

  detail::Route route(const std::string& line, detail::Stopwatch& stopwatch) {
    const detail::Case problem = detail::parse_case(line);
    return route(problem.graph, problem.policy, stopwatch);
  }

  const detail::PlanStore* store = nullptr;
  detail::ChoiceMemory memory{64};
};

}  // namespace cudnnkit::test
