#include <CLI/CLI.hpp>
#include <cstdio>

#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "race.hpp"
#include "targets.hpp"

namespace cudnnkit::bench {
namespace {

enum ExitStatus { fine = 0, went_wrong = 1, bad_usage = 2, no_gpu = 77 };

struct Options {
  std::string cases;
  std::string only;
  std::string json;
  long tune_milliseconds = 3000;
};

struct Job {
  std::string line;
  Group group;

  std::string label() const { return detail::cat(name_of(group), ": ", line); }
};

std::vector<Job> jobs_of(const Options& options) {
  // The problems that targets name.
  std::vector<Job> jobs{
      {"matmul a=4096x4096 b=4096x4096 b.layout=transposed dtype=f16", Group::builders},
      {"matmul a=1x64x64 b=1x64x64 b.layout=transposed dtype=f16", Group::host_time},
      {"matmul a=4096x4096 b=4096x4096 precision=tf32x3", Group::tf32x3}};
  for (const detail::CaseLine& line : detail::read_cases(options.cases)) {
    try {
      jobs.push_back({line.text, group_of(line.text)});
    } catch (const Error& error) {
      detail::invalid(options.cases, ":", line.number, ": ", error.what());
    }
  }
  const auto unwanted = [&](const Job& job) {
    return job.label().find(options.only) == std::string::npos;
  };
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), unwanted), jobs.end());
  if (jobs.empty()) detail::invalid("no case or group has \"", options.only, "\" in it.");
  return jobs;
}

CaseResult measure(const Job& job, const Options& options) {
  try {
    return race(job.line, job.group, std::chrono::milliseconds(options.tune_milliseconds));
  } catch (const std::exception& error) {
    return {job.line, job.group, {}, error.what()};
  }
}

void show_progress(const CaseResult& result) {
  if (!result.failure.empty()) std::fprintf(stderr, "    failed: %s\n", result.failure.c_str());
  for (const Entry& entry : result.entries) {
    const std::string outcome =
        entry.status == Status::timed
            ? detail::cat(entry.median(), " us")
            : detail::cat(
                  name_of(entry.status), ": ",
                  entry.report.substr(0, std::min<std::size_t>(entry.report.find('\n'), 160)));
    std::fprintf(stderr, "    %-16s%s\n", entry.name.c_str(), outcome.c_str());
  }
}

void show_targets(const Results& results) {
  std::printf("\n%s, cuDNN %s, CUDA %s\n", results.card.c_str(), results.cudnn_version.c_str(),
              results.cuda_version.c_str());
  for (const Target& target : targets_of(results)) {
    std::printf("%-13s%-10s%-16s%s\n", target.verdict().c_str(), target.measured_text().c_str(),
                target.goal_text().c_str(), target.what.c_str());
    if (target.verdict() == "missed" && !target.worst_case.empty()) {
      std::printf("%39s%s\n", "", target.worst_case.c_str());
    }
  }
}

int run(const Options& options) {
  const std::vector<Job> jobs = jobs_of(options);
  const detail::Stack stack = detail::loaded_stack();
  Results results{detail::current_card().name, detail::cat(stack.cudnn), detail::cat(stack.cuda),
                  options.tune_milliseconds};
  const auto save = [&] {
    if (!options.json.empty()) write_json(results, options.json);
  };
  save();

  const auto start = std::chrono::steady_clock::now();
  for (const Job& job : jobs) {
    std::fprintf(stderr, "[%zu/%zu, %.0f s] %s\n", results.cases.size() + 1, jobs.size(),
                 milliseconds_since(start) / 1000, job.label().c_str());
    show_progress(results.cases.emplace_back(measure(job, options)));
    save();
  }

  show_targets(results);
  ExitStatus status = fine;
  for (const CaseResult& result : results.cases) {
    if (!result.went_wrong()) continue;
    std::printf("FAILED: %s\n", result.line.c_str());
    status = went_wrong;
  }
  return status;
}

}  // namespace
}  // namespace cudnnkit::bench

int main(int argc, char** argv) {
  using namespace cudnnkit::bench;
  Options options;
  CLI::App app("Times cudnnkit against its baselines, and lists the targets met and missed.");
  app.add_option("cases", options.cases, "A file of case lines")->required();
  app.add_option("--only", options.only,
                 "Run the cases that have this text in their line or group");
  app.add_option("--tune-ms", options.tune_milliseconds, "The tuning budget of each case")
      ->check(CLI::Range(0L, 3'600'000L))
      ->capture_default_str();
  app.add_option("--json", options.json, "Write every figure here, for report.py");
  try {
    app.parse(argc, argv);
    return run(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? fine : bad_usage;
  } catch (const cudnnkit::Error& error) {
    std::fprintf(stderr, "cudnnkit-bench: %s\n", error.what());
    if (error.kind() == cudnnkit::ErrorKind::no_device) return no_gpu;
    return error.kind() == cudnnkit::ErrorKind::invalid_problem ? bad_usage : went_wrong;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cudnnkit-bench: %s\n", error.what());
    return went_wrong;
  }
}
