#include <algorithm>
#include <ostream>

#include "core/text.hpp"
#include "generator/describe.hpp"
#include "generator/random_graph.hpp"
#include "tool/isolated.hpp"
#include "tool/qualification.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

using Clock = std::chrono::steady_clock;
using Json = Qualification::Json;

// A first compile on a slow host can take minutes.
constexpr std::chrono::minutes patience{10};

struct BuiltInFile {
  std::string_view name;
  std::string_view text;
};
constexpr BuiltInFile built_in_files[] = {
#include "case_files.inc"
};

std::vector<CaseLine> built_in_cases(std::initializer_list<std::string_view> names) {
  std::vector<CaseLine> cases;
  for (const BuiltInFile& file : built_in_files) {
    if (std::count(names.begin(), names.end(), file.name) == 0) continue;
    for (CaseLine& line : cases_in(file.text)) cases.push_back(std::move(line));
  }
  return cases;
}

std::string as_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Throws what would stop every case, such as a missing GPU.
Json inspect_in_child(const Options& options, std::ostream& progress) {
  const auto inspect = [&](std::size_t item) -> std::optional<Answer> {
    if (item > 0) return std::nullopt;
    try {
      Workbench bench(options, progress);
      if (options.execution != Execution::host) bench.context();
      return Answer{as_line(Qualification::describe_installation())};
    } catch (const Error& error) {
      return Answer{as_line({{"kind", error.kind()}, {"error", error.what()}})};
    }
  };
  Json found;
  run_isolated({inspect, [&](std::size_t, const std::string& line) { found = Json::parse(line); },
                [](std::size_t, const std::string& cause) {
                  fail(ErrorKind::broken_installation, "starting cuDNN failed: ", cause,
                       ". Run `cudnnkit doctor`.");
                },
                patience});
  if (found.contains("error"))
    throw Error(found.at("kind").get<ErrorKind>(), found.at("error").get<std::string>());
  return found;
}

class Qualifier {
 public:
  Qualifier(const Options& options, const Console& console)
      : options_(options), console_(console), report_(inspect_in_child(options, console.err)) {
    report_.write(options.output);
  }

  void run_lines(const std::string& stage, const std::vector<CaseLine>& lines, Handler handler) {
    const auto name = [&](std::size_t item) { return lines[item].text; };
    const auto run = [&](Workbench& bench, std::size_t item) -> std::optional<Result> {
      if (item == lines.size()) return std::nullopt;
      return run_case(bench, lines[item], handler);
    };
    run_stage({stage, cat(" of ", lines.size()), name, run});
  }

  void run_random_graphs() {
    const Clock::time_point deadline = Clock::now() + options_.random_time;
    const auto name = [&](std::size_t item) { return cat("seed ", options_.first_seed + item); };
    const auto run = [&](Workbench& bench, std::size_t item) -> std::optional<Result> {
      if (Clock::now() >= deadline) return std::nullopt;
      const std::uint64_t seed = options_.first_seed + item;
      RandomProblem random = seed % 4 == 0 ? random_builders_problem(seed) : random_problem(seed);
      const Case problem{name(item), std::move(random.graph), random.policy};
      Result result;
      result.text = problem.text;
      if (const auto error = error_of([&] { check_case(bench, problem, result); }))
        result.take(*error);
      if (result.failed()) result.listing = describe(data_of(problem.graph));
      return result;
    };
    run_stage({"random graphs", cat(", for ", options_.random_time.count(), " s"), name, run});
  }

  Exit finish() {
    report_.finish();
    report_.write(options_.output);
    console_.out << report_.conclusion() << " The report is in " << options_.output << ".\n";
    return report_.has_failures() ? Exit::failed : Exit::fine;
  }

 private:
  struct Stage {
    std::string name;
    std::string extent;  // What follows an item's number in a line of progress.
    std::function<std::string(std::size_t item)> case_name;
    std::function<std::optional<Result>(Workbench&, std::size_t item)> run;
  };

  void run_stage(const Stage& stage) {
    std::optional<Workbench> bench;  // Each child makes its own.
    const auto work = [&](std::size_t item) -> std::optional<Answer> {
      if (!bench) bench.emplace(options_, console_.err);
      std::optional<Result> result = stage.run(*bench, item);
      if (!result) return std::nullopt;
      // A small card is not a faulty one.
      if (result->error == ErrorKind::out_of_memory) result->outcome = Verdict::Outcome::skipped;
      return Answer{as_line(Qualification::describe(*result)),
                    result->error ? Answer::Process::spoilt : Answer::Process::sound};
    };
    const auto record = [&](std::size_t item, const Json& entry) {
      report_.add(stage.name, entry);
      console_.err << cat("[", stage.name, ": ", item + 1, stage.extent, "] ",
                          entry.at("outcome").get<std::string>(), ": ", stage.case_name(item))
                   << std::endl;
      if (entry.contains("message"))
        console_.err << "  " << entry["message"].get<std::string>() << std::endl;
    };
    const auto lost = [&](std::size_t item, const std::string& cause) {
      record(item, {{"case", stage.case_name(item)}, {"outcome", "failed"}, {"message", cause}});
    };
    run_isolated(
        {work, [&](std::size_t item, const std::string& line) { record(item, Json::parse(line)); },
         lost, patience});
    report_.write(options_.output);
    console_.out << report_.counts(stage.name) << std::endl;
  }

  const Options& options_;
  const Console& console_;
  Qualification report_;
};

}  // namespace

Exit run_qualify(const Options& options, const Console& console) {
  const std::vector<CaseLine> cases =
      options.cases_file
          ? read_cases(*options.cases_file)
          : built_in_cases({"valid", "operations", "transformer", "attention", "faults"});
  Qualifier qualifier(options, console);
  qualifier.run_lines("cases", cases, check_case);
  qualifier.run_random_graphs();
  if (options.execution != Execution::host)
    qualifier.run_lines("benchmark",
                        options.cases_file ? cases : built_in_cases({"cliffs", "old_cards"}),
                        bench_case);
  return qualifier.finish();
}

}  // namespace cudnnkit::detail
