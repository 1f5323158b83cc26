#include "choose/heat.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "choose/step_time.hpp"
#include "core/key.hpp"
#include "core/text.hpp"
#include "ops/conv.hpp"
#include "plan/to_backend.hpp"

namespace cudnnkit::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr double never = std::numeric_limits<double>::infinity();

// A heat takes its share of the default budget, but no longer than this many runs of the region.
constexpr double worthwhile_runs = 20'000;
// It goes on past its share for as long as this many runs would gain if they reached the roofline.
constexpr double payback_runs = 2000;
constexpr Seconds longest_heat{0.5};
// So many rivals are timed whatever the budget, which a library's first load could use up.
constexpr std::size_t fewest_rivals = 4;

// About what it takes to get a rival ready.
constexpr Seconds next_engine_time{0.003};
constexpr Seconds new_route_time{0.03};
constexpr Seconds glue_compile_time{0.1};
constexpr Seconds engine_compile_time{0.25};

bool is_main(const Step& step) {
  const Region& region = step.region;
  return step.frequency == Frequency::every_run && isolation_of(region) != Isolation::repair &&
         (region.is_product() || needs_engine(region.head().family()));
}

std::string text_of(const Candidate& candidate) {
  const Step* const step = raced_step(candidate);
  if (step == nullptr) return candidate.solution.name;
  const EngineFacts engine = facts_of(step->plan.value().config());
  const std::string knobs = knobs_text(engine.knobs);
  return cat(candidate.solution.name, ", engine ", engine.index, knobs.empty() ? "" : " ", knobs);
}

// FFT and Winograd engines have many settings, and some run a hundred times slower than the plain
// ones. In a lane of their own, they cannot use up the budget before those have had their turn.
enum class Entrants { precompiled, transforms, compiled };

bool may_transform(const Step& step, const Policy& policy) {
  return is_conv(step.region.kind()) && step.region.head().inputs[0].type == f32 &&
         (policy.allows(EngineNote::fft) || policy.allows(EngineNote::winograd));
}

// A candidate, with the engines of one kind that are left to try on it.
struct Lane {
  Candidate candidate;
  Entrants entrants;
  Seconds price;  // Of its next rival.
  double time;    // The roofline's guess, until a rival has been timed.
  bool is_equipped = false;
  std::string fastest{};  // The text of the rival that has that time.
  Seconds spent{};
  bool is_over = false;
  std::optional<EngineSearch> search{};
};

class Heat {
 public:
  Heat(Chooser& chooser, Stopwatch& stopwatch, const Region& region, const Solution& first,
       const HeatRules& rules)
      : chooser_(chooser),
        stopwatch_(stopwatch),
        rules_(rules),
        subject_(subject_of(region, chooser.buffers())),
        ideal_(ideal_time(region, chooser.card())),
        first_(as_candidate(first)),
        leader_(first_) {
    best_ = measure(first, Timing::once);
    rules_.on_timed(text_of(first_), best_, best_);

    const Step* const step = raced_step(first_);
    if (step == nullptr) return;
    lanes_.push_back({first_, Entrants::precompiled, next_engine_time, best_, true});
    if (may_transform(*step, chooser.policy()))
      lanes_.push_back({first_, Entrants::transforms, new_route_time, best_, true});
    lanes_.push_back({first_, Entrants::compiled, engine_compile_time, best_, true});
  }

  void enter(const std::vector<Candidate>& candidates) {
    const std::string first = signature_of(first_.solution);
    std::set<std::pair<std::string, Entrants>> seen;
    for (const Candidate& candidate : candidates) {
      const std::string signature = signature_of(candidate.solution);
      if (signature == first) continue;
      const auto add = [&](Entrants entrants) {
        if (seen.emplace(signature, entrants).second) add_lane(candidate, entrants);
      };
      add(Entrants::precompiled);
      const Step* const step = raced_step(candidate);
      if (step != nullptr && may_transform(*step, chooser_.policy())) add(Entrants::transforms);
      if (step != nullptr && candidate.runner == Runner::engine) add(Entrants::compiled);
    }
  }

  double best() const { return best_; }

  void run() {
    while (Lane* const lane = most_promising()) {
      const Clock::time_point began = Clock::now();
      if (next_rival(*lane)) time_rival(*lane);

      lane->spent += Clock::now() - began;
    }
  }

  HeatResult result() {
    // The best of many noisy timings flatters itself, and the first may have met a cold card.
    const bool is_contested = text_of(leader_) != text_of(first_) || !leader_.path.empty();
    double holder = measure(first_.solution, Timing::once);
    for (int turn = 0; is_contested && turn < 2; ++turn) {
      holder = measure(first_.solution, Timing::again);
      best_ = measure(leader_.solution, Timing::again);
    }
    HeatResult result{{}, first_.solution, {}};
    std::string winner = text_of(first_);
    if (winning_margin * best_ < holder) {
      result.losers.push_back(loser(winner, holder));
      winner = text_of(leader_);
      result.winner = leader_.solution;
      result.choice.path = leader_.path;
      if (const Step* const step = raced_step(leader_)) {
        const EngineFacts engine = facts_of(step->plan.value().config());
        result.choice.engine = {engine.index, engine.knobs};
      }
    } else {
      best_ = holder;
    }
    for (const Lane& lane : lanes_) {
      if (!lane.fastest.empty() && lane.fastest != winner && lane.fastest != text_of(first_))
        result.losers.push_back(loser(lane.fastest, lane.time));
    }
    result.losers.insert(result.losers.end(), failures_.begin(), failures_.end());
    return result;
  }

 private:
  enum class Timing { once, again };

  Report::Decision loser(const std::string& text, double time) const {
    return {cat(subject_, ": ", text), cat("timed at ", time, " us, against ", best_)};
  }

  void add_lane(Candidate candidate, Entrants entrants) {
    const Seconds price = entrants == Entrants::compiled       ? engine_compile_time
                          : candidate.runner == Runner::direct ? glue_compile_time
                                                               : new_route_time;
    const double time = likely_time(candidate, chooser_.card());
    lanes_.push_back({std::move(candidate), entrants, price, time});
  }

  Seconds budget() const {
    using Microseconds = std::chrono::duration<double, std::micro>;
    const Seconds worth = Microseconds(worthwhile_runs * best_);
    const Seconds payback = Microseconds(payback_runs * (best_ - ideal_));
    return std::max(rules_.tuning,
                    std::min(std::max(std::min(rules_.share, worth), payback), longest_heat));
  }

  // Null when the heat is over.
  Lane* most_promising() {
    const Seconds left = budget() - (Clock::now() - began_);
    Lane* chosen = nullptr;
    std::pair<double, double> least{never, never};
    for (Lane& lane : lanes_) {
      const bool is_owed = rivals_timed_ < fewest_rivals && lane.price <= new_route_time;
      const bool is_hopeless = !lane.is_equipped && lane.time > far_slower * best_;
      if (lane.is_over || is_hopeless || (lane.price > left && !is_owed)) continue;
      // A lane's first engine can be far from its best, so one that has run is not written off.
      const double behind = std::clamp(lane.time / best_, 1.0, far_slower);
      const std::pair cost{(lane.spent + lane.price).count() * behind * behind * behind, lane.time};
      if (cost >= least) continue;
      least = cost;
      chosen = &lane;
    }
    return chosen;
  }

  std::optional<backend::ExecutionPlan> next_engine(Lane& lane, const Step& step) {
    const bool compiles = lane.entrants == Entrants::compiled;
    if (!lane.search) {
      const Breadth breadth = lane.entrants == Entrants::transforms     ? Breadth::transforms
                              : chooser_.policy().tuning() && !compiles ? Breadth::tuning
                                                                        : Breadth::listed;
      lane.search.emplace(chooser_.engines().rivals(
          step, chooser_.buffers(),
          compiles ? Latitude::Engines::any : Latitude::Engines::precompiled, breadth));
    }
    return lane.search->next([&](const GraphFacts& graph, const EngineFacts& engine) {
      const Kernel kernel = kernel_of(graph, engine);
      if (engine.compiles_at_run_time() != compiles ||
          (isolation_of(step.region) == Isolation::repaired_later &&
           kernel != Kernel::tensor_cores))
        return false;
      const double time = likely_time(graph.work, kernel, graph.card);
      return time < far_slower * best_ || (!compiles && time < long_run);
    });
  }

  // Makes the lane's candidate its next rival. False if there is none.
  bool next_rival(Lane& lane) {
    const Step* const step = raced_step(lane.candidate);
    lane.is_over = true;
    try {
      if (step != nullptr) {
        if (unfit_for_cudnn(step->region)) return false;
        const std::optional<backend::ExecutionPlan> plan = next_engine(lane, *step);
        if (!plan) return false;
        give_plan(lane.candidate, *plan);
      }
    } catch (const Error& error) {
      // The problem is valid, so a builder that refuses it has only met a limit of cuDNN's.
      if (error.kind() != ErrorKind::invalid_problem && error.kind() != ErrorKind::library_call)
        throw;
      return false;
    }
    if (!std::exchange(lane.is_equipped, true)) {
      std::optional<Solution> solution = chooser_.equip(lane.candidate).solution;
      if (!solution) return false;
      lane.candidate.solution = std::move(*solution);
    }
    lane.is_over = step == nullptr;
    if (lane.entrants != Entrants::compiled) lane.price = next_engine_time;
    return true;
  }

  void time_rival(Lane& lane) {
    const Solution& solution = lane.candidate.solution;
    const std::string text = text_of(lane.candidate);
    const std::size_t known = times_.size();
    double time = 0;
    try {
      // The other steps have glue to compile, so they are timed only if the product leaves hope.
      double others = 0;
      for (const Step& step : solution.steps) {
        const bool is_timed = is_main(step) || lane.candidate.runner == Runner::direct ||
                              times_.count(identity_of(step)) > 0;
        if (is_timed) time += measure(step, Timing::once);
        if (!is_timed) others += likely_time(step, chooser_.card());
      }
      const bool has_hope = winning_margin * (time + others / most_luck) < best_;
      time = has_hope ? measure(solution, Timing::once) : std::max(time + others, best_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::library_call)
        throw;
      failures_.push_back({cat(subject_, ": ", text), brief_reason(error)});
      return;
    }
    if (lane.fastest.empty() || time < lane.time) {
      lane.time = time;
      lane.fastest = text;
    }
    if (time < best_) {
      best_ = time;
      leader_ = lane.candidate;
    }
    if (times_.size() == known) return;
    ++rivals_timed_;
    rules_.on_timed(text, time, best_);
  }

  // The least of all its timings.
  double measure(const Step& step, Timing timing) {
    if (step.frequency == Frequency::once) return 0;
    const std::string identity = identity_of(step);
    const auto known = times_.find(identity);
    if (known != times_.end() && timing == Timing::once) return known->second;
    const double time = time_of(step, chooser_.buffers(), stopwatch_, best_);
    return times_[identity] = known != times_.end() ? std::min(time, known->second) : time;
  }

  double measure(const Solution& solution, Timing timing) {
    double total = 0;
    for (const Step& step : solution.steps) total += measure(step, timing);
    return total;
  }

  Chooser& chooser_;
  Stopwatch& stopwatch_;
  const HeatRules& rules_;
  Clock::time_point began_ = Clock::now();
  std::string subject_;
  double ideal_;
  Candidate first_;
  Candidate leader_;
  double best_ = never;

  std::vector<Lane> lanes_;
  std::unordered_map<std::string, double> times_;  // By `identity_of`.
  std::size_t rivals_timed_ = 0;
  std::vector<Report::Decision> failures_;
};

}  // namespace

const Step* raced_step(const Candidate& candidate) {
  const std::vector<Step>& steps = candidate.solution.steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (is_main(steps[i]) && is_engine(candidate.runners[i])) return &steps[i];
  }
  return nullptr;
}

void give_plan(Candidate& candidate, const backend::ExecutionPlan& plan) {
  const Step& raced = *raced_step(candidate);
  const std::string key = key_of(raced.region);
  for (Step& step : candidate.solution.steps) {
    // A step higher in the workspace has less room under a cap.
    if (key_of(step.region) == key && step.scratch_offset <= raced.scratch_offset) step.plan = plan;
  }
}

Candidate as_candidate(const Solution& solution) {
  Candidate candidate{solution, {}, Runner::engine, {}, {}};
  for (const Step& step : solution.steps)
    candidate.runners.push_back(step.plan     ? Runner::engine
                                : step.cublas ? Runner::cublas
                                              : Runner::glue);
  return candidate;
}

std::string identity_of(const Step& step) {
  Key key;
  key.add(key_of(step.region), step.runner());
  if (step.plan) {
    const EngineFacts engine = facts_of(step.plan->config());
    key.add(engine.index, knobs_text(engine.knobs));
  }
  return key.bytes();
}

double time_of(const Step& step, const Buffers& buffers, Stopwatch& stopwatch, double to_beat) {
  try {
    return stopwatch.time(step, buffers, to_beat);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device_fault || !step.plan) throw;
    fail_on_faulting_engine({step.kind().value(), step.plan->config().engine().index()},
                            "while it was timed", error);
  }
}

HeatResult run_heat(Chooser& chooser, Stopwatch& stopwatch, const Region& region, std::size_t top,
                    const Solution& first, const HeatRules& rules) {
  Heat heat(chooser, stopwatch, region, first, rules);
  const double to_beat = most_luck * heat.best();
  if (rules.rivals == Rivals::routes_and_engines)
    heat.enter(chooser.candidates(region, top, {Rows::all, &to_beat}));
  heat.run();
  return heat.result();
}

}  // namespace cudnnkit::detail
