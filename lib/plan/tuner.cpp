#include "plan/tuner.hpp"

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "plan/trial.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

// A convolution of nothing but padding counts multiply-adds, yet runs as a fill.
bool is_tunable(const Task& task) {
  return multiply_adds(task.head()) > 0 && !has_empty_tensor(task.head());
}

Step& main_step(Solution& solution) {
  return *std::find_if(solution.steps.begin(), solution.steps.end(),
                       [](const Step& step) { return is_tunable(step.task); });
}

std::string route_text(const Solution& solution) {
  std::vector<std::string> parts;
  parts.reserve(solution.rewrites.size());
  for (const Report::Decision& rewrite : solution.rewrites)
    parts.push_back(cat(rewrite.name, " (", rewrite.reason, ")"));
  return parts.empty() ? "as given" : join(parts, " > ");
}

std::string engine_text(Solution& solution) {
  const EngineFacts engine = facts_of(main_step(solution).plan.value().config());
  return cat("engine ", engine.index, " ", knobs_text(engine.knobs));
}

}  // namespace

// The candidates for one task. Every route runs once with its first engine; the time that is left
// goes to other engines, mostly of the routes that are near the front.
class Tuner::Race {
 public:
  Race(Tuner& tuner, const Task& task, Clock::time_point deadline)
      : tuner_(tuner),
        deadline_(deadline),
        subject_(subject_of(task, tuner.buffers_)),
        trials_(handle(), {tuner.allocator_, handle().stream()}, task, tuner.buffers_) {}

  bool has_time() const { return Clock::now() < deadline_; }

  void enter(Solution solution) {
    const std::string signature = signature_of(solution);
    for (const Entry& entry : entries_) {
      if (signature_of(entry.best) == signature) return;
    }
    const double microseconds = measure(solution);
    std::string first_engine = engine_text(solution);
    entries_.push_back({std::move(solution), microseconds, std::move(first_engine), {}, {}});
  }

  // False if the first candidate could not run, so that there is nothing to compare with.
  bool started() const { return best_ < never; }

  void try_engines() {
    while (has_time()) {
      Entry* entry = most_promising();
      if (entry == nullptr) return;
      const Clock::time_point began = Clock::now();
      Solution rival = entry->best;
      Step& step = main_step(rival);
      if (!entry->rivals) entry->rivals.emplace(tuner_.engines_.rivals(step));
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
      tuner_.outrun_.push_back(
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

  const backend::Handle& handle() const { return tuner_.engines_.target().handle().value(); }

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
        tuner_.warnings_.push_back(
            cat("tuning dropped a candidate for ", subject_, " whose results differ: ", name));
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::library_call)
        throw;
      tuner_.outrun_.push_back({cat(subject_, ": ", name), brief_reason(error)});
    }
    if (microseconds == never) return never;
    best_ = std::min(best_, microseconds);
    if (const auto& progress = tuner_.engines_.policy().tuning().value().progress) {
      progress({++tuner_.timed_, name, microseconds, best_});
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

Tuner::Tuner(EngineFinder& engines, Buffers& buffers, std::shared_ptr<Allocator> allocator,
             const std::vector<Task>& tasks)
    : engines_(engines),
      buffers_(buffers),
      allocator_(std::move(allocator)),
      // Capped so that "as long as it takes" cannot overflow the clock.
      deadline_(Clock::now() +
                std::min<std::chrono::milliseconds>(engines.policy().tuning().value().budget,
                                                    std::chrono::hours(1000))),
      tasks_left_(std::count_if(tasks.begin(), tasks.end(), is_tunable)) {}

void Tuner::improve(const Task& task, std::size_t top, Solution& solution) {
  if (!is_tunable(task)) return;
  const Clock::time_point now = Clock::now();
  const Clock::duration share = (deadline_ - now) / tasks_left_--;
  if (share <= Clock::duration::zero()) return;
  try {
    Race race(*this, task, now + share);
    race.enter(solution);
    if (!race.started()) return;
    if (!engines_.policy().route_for()) {
      Search(engines_, buffers_).each(task, top, [&](Solution other) {
        race.enter(std::move(other));
        return race.has_time() ? Search::Next::go_on : Search::Next::stop;
      });
    }
    race.try_engines();
    if (auto winner = race.winner(solution)) solution = std::move(*winner);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    lacked_memory_ = true;
    warnings_.push_back(cat(subject_of(task, buffers_), " was not tuned: ", error.what()));
  }
}

}  // namespace cudnnkit::detail
