// Plans and checks random graphs. Every one is valid, so a refusal is a failure too.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <optional>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "choose/planner.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "generator/describe.hpp"
#include "generator/random_graph.hpp"
#include "route_check/check.hpp"
#include "runtime/link.hpp"
#include "runtime/rehearsal.hpp"
#include "support/gpu.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;
using Outcome = Verdict::Outcome;

enum ExitStatus { exit_fine = 0, exit_failed = 1, exit_usage = 2, exit_fault = 4 };

struct Options {
  std::string program;
  std::uint64_t first = 1;
  std::uint64_t count = 100;
  std::string gpu;
  bool host = false;
  bool every_route = false;
  bool narrow = false;
  bool builders = false;
  bool first_plan = false;
  bool lean = false;
  bool self_check = false;
  bool verbose = false;
};

// Checks one seed after another on the same card.
class Runner {
 public:
  explicit Runner(const Options& options) : options_(options) {
    if (!options.gpu.empty()) profile_ = DeviceProfile::named(options.gpu);
    if (options.host) {
      target_.emplace(*profile_);
    } else {
      target_.emplace(backend::Handle::borrow(context_.emplace().raw()));
    }
  }

  // Throws only if no later seed could run either.
  Outcome run(std::uint64_t seed) {
    RandomProblem problem =
        options_.builders ? random_builders_problem(seed) : random_problem(seed);
    // The runner plans some routes itself, so it cannot leave a rehearsal to the context. No
    // rehearsal applies to `first_plan`.
    const auto card = profile_ || options_.first_plan ? profile_ : rehearsed_card();
    if (card && !options_.host) problem.policy.route_for(*card);
    if (options_.narrow) problem.policy.intermediates(Intermediates::narrow);
    if (options_.self_check) problem.policy.self_check(SelfCheck::always);
    report_.reset();
    Verdict verdict;
    try {
      // Each seed is also tried with one other kind of values.
      kinds_ = {Values::usual, static_cast<Values>(1 + seed % (enumerators<Values>().size() - 1))};
      if (options_.lean) cap_workspace(problem);
      verdict = options_.first_plan ? check_first_plan(problem, {problem.policy, seed})
                                    : check(problem, {problem.policy, seed});
    } catch (const Error& error) {
      verdict = {Outcome::failed, 0, 0, error.what()};
      if (error.kind() == ErrorKind::device_fault) {
        print(seed, problem, verdict);
        throw;
      }
    } catch (const std::exception& error) {
      verdict = {Outcome::failed, 0, 0, cat("unexpected exception: ", error.what())};
    }
    if (verdict.outcome == Outcome::failed || options_.verbose) {
      print(seed, problem, verdict);
    } else if (verdict.outcome == Outcome::skipped) {
      std::cout << "seed " << seed << " skipped: " << verdict.message << std::endl;
    }
    return verdict.outcome;
  }

  std::uint64_t self_checked() const { return self_checked_; }

 private:
  // Takes the least cap in a series of halvings that still leaves a route.
  void cap_workspace(RandomProblem& problem) const {
    Policy leaner = problem.policy;
    for (int round = 0; round < 4; ++round) {
      const Report report =
          plan_route(*target_, data_of(problem.graph), leaner, {}, {}, Remedy::unwanted).report;
      if (report.failure) return;
      if (report.workspace > leaner.max_workspace())
        throw std::logic_error("the route breaks its cap");
      problem.policy = leaner;
      if (report.workspace == 0) return;
      leaner.max_workspace(report.workspace / 2);
    }
  }

  // A refusal is as good as a right result, if it points to `compile`.
  Verdict check_first_plan(const RandomProblem& problem, const CheckOptions& options) {
    try {
      const backend::ExecutionPlan plan =
          backend::first_plan(graph_of(*target_, problem.operations), problem.policy);
      return check_with_each(kinds_, options, [&](const CheckOptions& each) {
        return verdict_of(plan, problem.graph, each);
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::no_route ||
          std::strstr(error.what(), "cudnnkit::compile") == nullptr)
        throw;
      return {Outcome::skipped, 0, 0, "first_plan refuses it"};
    }
  }

  Verdict check(const RandomProblem& problem, const CheckOptions& options) {
    const GraphData& graph = data_of(problem.graph);
    if (!options_.host && !options_.every_route) {
      return check(graph, compile(*context_, problem.graph, problem.policy), options);
    }
    std::vector<Route> routes;
    if (options_.every_route) routes = every_route(*target_, graph, problem.policy);
    if (routes.empty()) routes.push_back(plan_route(*target_, graph, problem.policy));
    Verdict verdict;
    for (std::size_t i = 0; i < routes.size() && verdict.outcome != Outcome::failed; ++i) {
      report_ = routes[i].report;
      if (report_->failure) return {Outcome::failed, 0, 0, "there is no route"};
      verdict =
          options_.host
              ? check_with_each(
                    kinds_, options,
                    [&](const CheckOptions& each) { return check_on_host(graph, routes[i], each); })
              : check(graph, link_route(*context_, graph, routes[i], problem.policy), options);
      if (!verdict.passed() && routes.size() > 1) {
        verdict.message += cat(" [route ", i + 1, " of ", routes.size(), "]");
      }
    }
    return verdict;
  }

  Verdict check(const GraphData& graph, const Plan& plan, const CheckOptions& options) {
    report_ = plan.report();
    for (const Report::Step& step : report_->steps) self_checked_ += step.self_checked ? 1 : 0;
    // It is a false alarm, or a fault that no rule knows. Either needs a look.
    if (!report_->failed_engines.empty())
      return {Outcome::failed, 0, 0, "an engine failed the self-check"};
    return check_with_each(kinds_, options, [&](const CheckOptions& each) {
      return check_plan(*context_, graph, plan, each);
    });
  }

  void print(std::uint64_t seed, const RandomProblem& problem, const Verdict& verdict) const {
    const char* outcome = verdict.outcome == Outcome::failed ? "FAILED" : "skipped";
    const bool deterministic = problem.policy.determinism() == Determinism::required;
    std::cout << cat("seed ", seed, " ", verdict.passed() ? "passed" : outcome, ": ",
                     verdict.passed() ? cat("error ", verdict.error, ", limit ", verdict.limit)
                                      : verdict.message,
                     "\nto repeat: ", options_.program, " --first ", seed, " --count 1",
                     options_.host ? " --host" : "", profile_ ? " --gpu " + options_.gpu : "",
                     options_.every_route ? " --every-route" : "",
                     options_.narrow ? " --narrow" : "", options_.builders ? " --builders" : "",
                     options_.first_plan ? " --first-plan" : "", options_.lean ? " --lean" : "",
                     options_.self_check ? " --self-check" : "", "\nprecision ",
                     name_of(problem.policy.precision()), deterministic ? ", deterministic" : "",
                     ", ", name_of(problem.policy.sizes()), " sizes", ", ",
                     describe(data_of(problem.graph)), report_ ? report_->text() : "")
              << std::endl;
  }

  const Options& options_;
  std::optional<DeviceProfile> profile_;
  std::optional<Context> context_;
  std::optional<backend::Target> target_;
  std::vector<Values> kinds_;
  // Of the route being checked.
  std::optional<Report> report_;
  std::uint64_t self_checked_ = 0;  // Steps, over all seeds.
};

// Written out ahead of time, since a signal handler cannot format it.
char last_words[64];

void say_last_words(int signal) {
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, last_words, std::strlen(last_words));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// So that a crash, or a hang that is cut short, still says which graph it was.
void name_seed_on_signal(std::uint64_t seed) {
  std::snprintf(last_words, sizeof last_words, "%s",
                cat("stopped at seed ", seed, " by a signal\n").c_str());
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGINT, SIGTERM}) {
    std::signal(signal, say_last_words);
  }
}

int run_all(const Options& options) {
  if (!options.host && !gpu_present()) return status_without_gpu();
  Runner runner(options);
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  bool stopped = false;
  for (std::uint64_t i = 0; i < options.count && !stopped; ++i) {
    name_seed_on_signal(options.first + i);
    try {
      const Outcome outcome = runner.run(options.first + i);
      ++(outcome == Outcome::passed ? passed : outcome == Outcome::failed ? failed : skipped);
    } catch (const Error& error) {
      std::cout << "stopped at seed " << options.first + i << ": " << error.what() << "\n";
      ++failed;
      stopped = true;
    }
  }
  if (options.self_check) std::cout << runner.self_checked() << " steps passed the self-check\n";
  std::cout << passed << " passed, " << failed << " failed, " << skipped << " skipped" << std::endl;
  if (stopped) return exit_fault;
  return failed > 0 ? exit_failed : exit_fine;
}

}  // namespace
}  // namespace cudnnkit::test

int main(int argc, char** argv) {
  using namespace cudnnkit::test;
  Options options;
  options.program = argv[0];
  CLI::App app("Plans random graphs, runs them and compares them with the reference.");
  app.add_option("--first", options.first, "The first seed")->check(CLI::NonNegativeNumber);
  app.add_option("--count", options.count, "How many seeds")->check(CLI::PositiveNumber);
  app.add_option("--gpu", options.gpu, "Take this card's routes (with --host: v100 by default)");
  app.add_flag("--host", options.host, "Replay the routes on the CPU");
  app.add_flag("--every-route", options.every_route, "Check each route that a race could choose");
  app.add_flag("--narrow", options.narrow, "Plan with Intermediates::narrow");
  CLI::Option* const builders =
      app.add_flag("--builders", options.builders, "Make the graphs with the builders");
  app.add_flag("--first-plan", options.first_plan, "Run those with first_plan, which may refuse")
      ->needs(builders)
      ->excludes("--host", "--gpu");
  app.add_flag("--lean", options.lean, "Cap the workspace at far less than the first route takes");
  app.add_flag("--self-check", options.self_check, "Plan with SelfCheck::always");
  app.add_flag("--verbose", options.verbose, "Print the graphs that pass too");
  try {
    app.parse(argc, argv);
    if (options.host && options.gpu.empty()) options.gpu = "v100";
    return run_all(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_fine : exit_usage;
  } catch (const cudnnkit::Error& error) {
    std::cerr << error.what() << "\n";
    return error.kind() == cudnnkit::ErrorKind::invalid_problem ? exit_usage : exit_fault;
  }
}
