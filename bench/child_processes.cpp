#include "child_processes.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "core/text.hpp"
#include "race.hpp"

namespace cudnnkit::bench {
namespace {

constexpr int loads = 3;
// Takes the library through every start-up cost of a run-time-compiled plan.
constexpr const char* warm_up_case =
    "matmul a=256x128 b=128x256 b.layout=transposed dtype=f16 then=sigmoid,neg";

std::string shell_word(const std::string& word) {
  std::string out = "'";
  for (const char c : word) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

std::istringstream output_of(const std::vector<std::string>& arguments) {
  std::string command;
  for (const std::string& argument : arguments) command += shell_word(argument) + " ";
  std::FILE* const pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot start " + command);
  std::string text;
  std::array<char, 256> chunk{};
  while (std::fgets(chunk.data(), chunk.size(), pipe) != nullptr) text += chunk.data();
  if (pclose(pipe) != 0) throw std::runtime_error("this failed: " + command);
  return std::istringstream(text);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "cudnnkit-bench-XXXXXX";
};

Entry time_children(const std::string& name, int count, const std::string& line,
                    const TemporaryFolder& store) {
  Entry entry;
  entry.name = name;
  for (int i = 0; i < count; ++i) {
    // The driver's own cache of compiled kernels would flatter building.
    std::istringstream output =
        output_of({"env", "CUDA_CACHE_DISABLE=1", std::filesystem::read_symlink("/proc/self/exe"),
                   "--store", store.path(), line});
    double milliseconds = 0;
    std::string how;
    if (!(output >> milliseconds >> how) || how != name) {
      throw std::runtime_error("the plan should have been " + name + ": " + output.str());
    }
    std::getline(output >> std::ws, entry.report, '\0');
    entry.samples.push_back(1000 * milliseconds);
  }
  std::sort(entry.samples.begin(), entry.samples.end());
  return entry;
}

struct Compiled {
  double milliseconds;
  std::string report;
};

Compiled compile_and_check(const std::string& line, const PlanCache& cache) {
  Arena arena(line);
  arena.context = Context(ContextOptions{}.stream(arena.stream.get()).cache(cache));
  const Policy one_engine = Policy(arena.given.policy).forbid(Feature::glue);
  const auto start = std::chrono::steady_clock::now();
  const Plan plan = compile(arena.context, arena.given.graph, one_engine);
  const double milliseconds = milliseconds_since(start);

  Entry entry;
  check_result(arena, running(arena, plan), entry);
  if (entry.status != Status::timed) throw std::runtime_error(line + ": " + entry.report);
  const std::vector<std::string>& notes = plan.report().steps.at(0).notes;
  if (std::count(notes.begin(), notes.end(), "runtime_compilation") == 0) {
    throw std::runtime_error(line + " is not compiled at run time:\n" + plan.report().text());
  }
  return {milliseconds, plan.report().text()};
}

}  // namespace

CaseResult build_against_load(const std::string& line) {
  const TemporaryFolder store;
  return {line,
          Group::store,
          {time_children(names::built, 1, line, store),
           time_children(names::loaded, loads, line, store)}};
}

void compile_with_store(const std::string& line, const std::string& directory) {
  const PlanCache cache(directory);
  compile_and_check(warm_up_case, cache);
  const std::size_t loaded_before = cache.statistics().loaded;
  const Compiled compiled = compile_and_check(line, cache);
  const std::string& how = cache.statistics().loaded > loaded_before ? names::loaded : names::built;
  std::printf("%f %s\n%s", compiled.milliseconds, how.c_str(), compiled.report.c_str());
}

CompileCost measure_compile_cost() {
  CompileCost cost;
  if (!(output_of({CUDNNKIT_COMPILE_COST_COMMAND}) >> cost.seconds >> cost.megabytes)) {
    throw std::runtime_error("compile_cost.py printed no figures");
  }
  return cost;
}

}  // namespace cudnnkit::bench
