#include "choose/race.hpp"

#include <algorithm>

#include "core/key.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {
namespace {

// The default budget of a whole graph.
constexpr Seconds graph_budget{0.75};

// The region with each size raised to a power of two, and with dense strides in the same order.
Region with_rough_sizes(Region region) {
  for_each_view(region.nodes, [](TensorView& view) {
    Dims held = without_repeats(view).dims;
    for (Dims* dims : {&view.dims, &held}) {
      for (std::int64_t& size : *dims) size = power_of_two_from(size);
    }
    view.strides =
        broadcast_strides(held, strides_in_order(held, memory_order(view.strides)), view.dims);
  });
  return region;
}

// A choice holds only against the first row that it was raced with.
std::string key_of(const Field& field, std::size_t region) {
  Key key;
  key.add(field.chooser.key_of(field.regions[region], field.tops[region]));
  for (const Step& step : field.solutions[region].steps) key.add(identity_of(step));
  return key.bytes();
}

// Where sizes change, near ones share a choice.
std::string choice_key_of(const Field& field, std::size_t region) {
  if (field.chooser.policy().sizes() == Sizes::fixed) return key_of(field, region);
  return Key()
      .add(field.chooser.key_of(with_rough_sizes(field.regions[region]), field.tops[region]),
           field.solutions[region].name)
      .bytes();
}

// The suite runs the engines that cuDNN lists first far more often than the others.
void ask_for_checks(Solution& winner, const Solution& first) {
  std::set<std::string> usual;
  for (const Step& step : first.steps) usual.insert(identity_of(step));
  for (Step& step : winner.steps) {
    if (step.plan && usual.count(identity_of(step)) == 0) step.checked = Checked::wanted;
  }
}

}  // namespace

bool races(const Policy& policy) {
  if (policy.tuning()) return policy.tuning()->budget.count() > 0;
  return policy.determinism() != Determinism::required && policy.sizes() == Sizes::fixed;
}

bool Race::takes(const Region& region) const {
  const Node& head = region.head();
  if (is_cached(region) || has_empty_tensor(head) || !(policy_.tuning() || is_worth_racing(head)))
    return false;
  if (region.is_product()) return multiply_adds(head) > 0;
  const auto* const subgraph = head.as<Subgraph>();
  // Random lengths or indices could take an engine outside its tensors.
  const auto may_count = [](const TensorView& input) { return is_wide_integer(input.type); };
  return (subgraph != nullptr ? subgraph->body->decomposition.has_value()
                              : head.composite.has_value()) &&
         std::none_of(head.inputs.begin(), head.inputs.end(), may_count);
}

bool Race::can_time(RaceOutcome& outcome) const {
  const Refusal obstacle = stopwatch_.obstacle();
  if (obstacle) outcome.obstacle = obstacle;
  return !obstacle;
}

std::optional<Solution> Race::follow(const Choice& choice, const Field& field, std::size_t region) {
  Chooser& chooser = field.chooser;
  std::vector<Candidate> found = choice.path.empty()
                                     ? std::vector{as_candidate(field.solutions[region])}
                                     : chooser.candidates(field.regions[region], field.tops[region],
                                                          {Rows::all, nullptr, choice.path});
  if (found.empty()) return std::nullopt;
  Candidate& candidate = found[0];
  if (choice.engine) {
    const Step* const step = raced_step(candidate);
    if (step == nullptr ||
        chooser.engines().failures_on(step->region).engines.count(choice.engine->index) > 0)
      return std::nullopt;
    const std::string key = key_of(field, region);
    if (plans_.count(key) == 0) {
      const std::optional<backend::ExecutionPlan> plan =
          chooser.engines()
              .rivals(*step, chooser.buffers(), Latitude::Engines::any, Breadth::listed,
                      choice.engine)
              .next();
      if (!plan) return std::nullopt;
      plans_.emplace(key, *plan);
    }
    give_plan(candidate, plans_.at(key));
  }
  return choice.path.empty() ? candidate.solution : chooser.equip(std::move(candidate)).solution;
}

std::optional<HeatResult> Race::heat(const Field& field, std::size_t region, HeatRules rules,
                                     RaceOutcome& outcome) {
  rules.on_timed = [&](const std::string& candidate, double time, double best) {
    if (policy_.tuning() && policy_.tuning()->progress)
      policy_.tuning()->progress({++timed_, candidate, time, best});
  };
  try {
    return run_heat(field.chooser, stopwatch_, field.regions[region], field.tops[region],
                    field.solutions[region], rules);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::library_call) throw;
    // The self-check drops a runner that will not launch.
    for (Step& step : field.solutions[region].steps) {
      if (error.kind() == ErrorKind::library_call) step.checked = Checked::wanted;
    }
    outcome.obstacle = cat(subject_of(field.regions[region], field.chooser.buffers()),
                           " could not be timed: ", error.what());
    return std::nullopt;
  }
}

void Race::improve(const Field& field, RaceOutcome& outcome) {
  std::vector<std::pair<std::size_t, std::string>> entrants;  // Each region with its key.
  std::set<std::string> undecided;
  std::vector<Step> first_steps;
  for (std::size_t r = 0; r < field.regions.size(); ++r) {
    if (!takes(field.regions[r])) continue;
    const std::string& key = entrants.emplace_back(r, choice_key_of(field, r)).second;
    const std::vector<Step>& steps = field.solutions[r].steps;
    if (!choices_.find(key) && undecided.insert(key).second)
      first_steps.insert(first_steps.end(), steps.begin(), steps.end());
  }
  if (entrants.empty() || !can_time(outcome)) return;
  stopwatch_.prepare(first_steps);

  const auto began = std::chrono::steady_clock::now();
  const Seconds asked = policy_.tuning() ? Seconds(policy_.tuning()->budget) : Seconds{};
  std::set<std::string> untimeable;
  for (const auto& [r, key] : entrants) {
    if (untimeable.count(key) > 0) continue;
    const std::optional<Choice> choice = choices_.find(key);
    std::optional<Solution> winner = choice ? follow(*choice, field, r) : std::nullopt;
    if (!winner) {
      undecided.erase(key);
      const auto share = [&](Seconds budget) -> Seconds {
        return (budget - (std::chrono::steady_clock::now() - began)) / (undecided.size() + 1);
      };
      std::optional<HeatResult> result =
          heat(field, r, {field.rivals, share(graph_budget), share(asked), {}}, outcome);
      if (!result) {
        untimeable.insert(key);
        continue;
      }
      choices_.remember(key, result->choice);
      outcome.not_taken.insert(outcome.not_taken.end(), result->losers.begin(),
                               result->losers.end());
      winner = std::move(result->winner);
      plans_.erase(key_of(field, r));
      if (const Candidate won = as_candidate(*winner); result->choice.engine)
        plans_.emplace(key_of(field, r), raced_step(won)->plan.value());
    }
    ask_for_checks(*winner, field.solutions[r]);
    field.solutions[r] = std::move(*winner);
  }
  stopwatch_.release();
}

}  // namespace cudnnkit::detail
