#include "exec/tuner.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <unordered_map>

#include "core/text.hpp"
#include "core/types.hpp"
#include "exec/trial.hpp"
#include "ops/subgraph.hpp"
#include "plan/memory.hpp"

namespace cudnnkit::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double never = std::numeric_limits<double>::infinity();

// A convolution of nothing but padding counts multiply-adds, yet runs as a fill.
bool is_tunable(const Region& region) {
  if (const auto* subgraph = region.head().as<Subgraph>()) {
    // Random lengths or indices could take an engine outside its tensors.
    const TensorViews& inputs = region.head().inputs;
    return subgraph->body->decomposition &&
           std::none_of(inputs.begin(), inputs.end(), [](const TensorView& input) {
             return compute_type(input.type) == f64 && !is_real(input.type);
           });
  }
  return multiply_adds(region.head()) > 0 && !has_empty_tensor(region.head());
}

// The step whose engine is tuned; null if cuDNN does not multiply.
Step* main_step(Solution& solution) {
  const auto found =
      std::find_if(solution.steps.begin(), solution.steps.end(),
                   [](const Step& step) { return step.plan && is_tunable(step.region); });
  return found != solution.steps.end() ? &*found : nullptr;
}

std::string route_text(const Solution& solution) {
  std::vector<std::string> parts;
  parts.reserve(solution.rewrites.size());
  for (const Report::Decision& rewrite : solution.rewrites)
    parts.push_back(cat(rewrite.name, " (", rewrite.reason, ")"));
  return parts.empty() ? "as given" : join(parts, " > ");
}

std::string engine_text(Solution& solution) {
  const Step* const step = main_step(solution);
  if (step == nullptr) return "no engine";
  const EngineFacts engine = facts_of(step->plan.value().config());
  return cat("engine ", engine.index, " ", knobs_text(engine.knobs));
}

// What the races of one job share.
struct Tuner {
  EngineFinder& engines;
  Buffers& buffers;
  std::shared_ptr<Allocator> allocator;
  TuningOutcome outcome{};
  std::size_t timed = 0;
};

// The candidates for one region. Every route runs once with its first engine; the time that is left
// goes to other engines, mostly of the routes that are near the front.
class Race {
 public:
  Race(Tuner& tuner, const Region& region, Clock::time_point deadline)
      : tuner_(tuner),
        deadline_(deadline),
        subject_(subject_of(region, tuner.buffers)),
        trials_(handle(), tuner.engines.policy(), {tuner.allocator, handle().stream()}, region,
                tuner.buffers) {}

  bool has_time() const { return Clock::now() < deadline_; }

  void enter(Solution solution) {
    const std::string signature = signature_of(solution);
    for (const Entry& entry : entries_) {
      if (signature_of(entry.best) == signature) return;
    }
    const double microseconds = measure(solution);
    std::string first_engine = engine_text(solution);
    const double spent = main_step(solution) != nullptr ? 0 : never;
    entries_.push_back({std::move(solution), microseconds, std::move(first_engine), {}, spent});
  }

  // False if the first candidate could not run, so that there is nothing to compare with.
  bool started() const { return best_ < never; }

  void try_engines() {
    while (has_time()) {
      Entry* entry = most_promising();
      if (entry == nullptr) return;
      const Clock::time_point began = Clock::now();
      Solution rival = entry->best;
      Step& step = *main_step(rival);
      if (!entry->rivals) entry->rivals.emplace(tuner_.engines.rivals(step));
      step.plan = entry->rivals->next();
      if (!step.plan) {
        entry->spent = never;
        continue;
      }
      const double microseconds =
          engine_text(rival) == entry->first_engine ? never : measure(rival);
      if (microseconds < entry->microseconds) {
        entry->best = std::move(rival);
        entry->microseconds = microseconds;
      }
      entry->spent += std::chrono::duration<double>(Clock::now() - began).count();
    }
  }

  // The fastest, if it still beats the incumbent when the two take turns. The best of many noisy
  // timings flatters itself.
  std::optional<Solution> winner(const Solution& incumbent) {
    std::stable_sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return a.microseconds < b.microseconds;
    });
    constexpr int rounds = 3;
    constexpr double margin = 0.98;
    double challenger = 0;
    double holder = 0;
    for (int round = 0; round < rounds; ++round) {
      holder += trials_.time(incumbent, never) / rounds;
      challenger += trials_.time(entries_[0].best, never) / rounds;
    }
    const bool wins = challenger < margin * holder;
    const std::string kept = signature_of(wins ? entries_[0].best : incumbent);
    for (const Entry& entry : entries_) {
      if (signature_of(entry.best) == kept || entry.microseconds == never) continue;
      tuner_.outcome.slower_candidates.push_back(
          {cat(subject_, ": ", route_text(entry.best)),
           cat("timed at ", entry.microseconds, " us, against ", wins ? challenger : holder)});
    }
    return wins ? std::optional(entries_[0].best) : std::nullopt;
  }

 private:
  struct Entry {
    Solution best;
    double microseconds;
    std::string first_engine;
    std::optional<EngineSearch> rivals;
    double spent;  // Seconds; `never` once its engines have run out.
  };

  const backend::Handle& handle() const { return tuner_.engines.target().handle().value(); }

  Entry* most_promising() {
    Entry* chosen = nullptr;
    double least = never;
    for (Entry& entry : entries_) {
      // A route's first engine can be far from its best, so no route is written off.
      const double behind = std::min(entry.microseconds / best_, 4.0);
      const double cost = (entry.spent + 0.01) * behind * behind * behind;
      if (cost >= least) continue;
      least = cost;
      chosen = &entry;
    }
    return chosen;
  }

  double measure(Solution& solution) {
    const std::string name = cat(route_text(solution), ": ", engine_text(solution));
    double microseconds = never;
    try {
      if (trials_.agrees(solution)) {
        microseconds = trials_.time(solution, best_);
      } else {
        tuner_.outcome.warnings.push_back(
            cat("tuning dropped a candidate for ", subject_, " whose results differ: ", name));
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::library_call)
        throw;
      tuner_.outcome.slower_candidates.push_back({cat(subject_, ": ", name), brief_reason(error)});
    }
    if (microseconds == never) return never;
    best_ = std::min(best_, microseconds);
    if (const auto& progress = tuner_.engines.policy().tuning().value().progress) {
      progress({++tuner_.timed, name, microseconds, best_});
    }
    return microseconds;
  }

  Tuner& tuner_;
  Clock::time_point deadline_;
  std::string subject_;
  Trials trials_;
  std::vector<Entry> entries_;
  double best_ = never;
};

void improve(Tuner& tuner, const TuningJob& job, std::size_t r, Clock::time_point deadline) {
  const Region& region = job.regions[r];
  Solution& solution = job.solutions[r];
  try {
    Race race(tuner, region, deadline);
    race.enter(solution);
    if (!race.started()) return;
    if (!job.engines.policy().route_for()) {
      Search(job.engines, job.buffers, job.caching).each(region, job.tops[r], [&](Solution other) {
        race.enter(std::move(other));
        return race.has_time() ? Search::Next::go_on : Search::Next::stop;
      });
    }
    race.try_engines();
    if (auto winner = race.winner(solution)) solution = std::move(*winner);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    tuner.outcome.was_cut_short = true;
    tuner.outcome.warnings.push_back(
        cat(subject_of(region, job.buffers), " was not tuned: ", error.what()));
  }
}

// Gives region `r` the route and the engines of an equal one, if they keep the workspace cap there.
void imitate(const Solution& model, const TuningJob& job, std::size_t r) {
  const std::string signature = signature_of(model);
  const auto adopt = [&](Solution solution) {
    if (signature_of(solution) != signature) return Search::Next::go_on;
    for (std::size_t i = 0; i < model.steps.size(); ++i)
      solution.steps[i].plan = model.steps[i].plan;
    if (workspace_of(solution.steps, job.buffers) <= job.engines.policy().max_workspace()) {
      job.solutions[r] = std::move(solution);
    }
    return Search::Next::stop;
  };
  if (adopt(job.solutions[r]) == Search::Next::go_on && !job.engines.policy().route_for()) {
    Search(job.engines, job.buffers, job.caching).each(job.regions[r], job.tops[r], adopt);
  }
}

}  // namespace

TuningOutcome tune(const TuningJob& job, const std::shared_ptr<Allocator>& allocator) {
  // Capped so that "as long as it takes" cannot overflow the clock.
  const Clock::time_point deadline =
      Clock::now() + std::min<std::chrono::milliseconds>(
                         job.engines.policy().tuning().value().budget, std::chrono::hours(1000));
  std::vector<std::vector<std::size_t>> classes;  // Each holds the numbers of equal regions.
  std::unordered_map<std::string, std::size_t> class_of;
  for (std::size_t r = 0; r < job.regions.size(); ++r) {
    if (!is_tunable(job.regions[r]) || is_cached(job.regions[r])) continue;
    const auto [known, is_new] = class_of.try_emplace(key_of(job.regions[r]), classes.size());
    if (is_new) classes.emplace_back();
    classes[known->second].push_back(r);
  }

  Tuner tuner{job.engines, job.buffers, allocator};
  auto left = static_cast<Clock::rep>(classes.size());
  for (const std::vector<std::size_t>& equal : classes) {
    const Clock::time_point now = Clock::now();
    if (now >= deadline) break;
    improve(tuner, job, equal[0], now + (deadline - now) / left--);
    for (std::size_t i = 1; i < equal.size(); ++i) imitate(job.solutions[equal[0]], job, equal[i]);
  }
  return std::move(tuner.outcome);
}

}  // namespace cudnnkit::detail
