#pragma once

#include <cudnnkit/policy.hpp>
#include <optional>
#include <string>
#include <vector>

namespace cudnnkit::bench {

enum class Status { timed, unavailable, wrong, failed };

// How one contender did.
struct Entry {
  std::string name;
  Status status = Status::timed;
  std::string report;  // Its route, or why it has no time.
  double compile_milliseconds = 0;
  double error = 0;
  std::vector<double> samples;  // Microseconds for each run, in rising order.
  std::vector<TuningProgress> candidates;

  double median() const { return samples[samples.size() / 2]; }
};

// Decides a case's contenders, and which targets it counts toward.
enum class Group {
  exact_matmul,
  tensor_core_matmul,
  convolution,
  fusion,
  pointwise,
  layout_change,
  other,
  builders,
  tf32x3,
  host_time,
};

struct CaseResult {
  std::string line;
  Group group = Group::other;
  std::vector<Entry> entries{};
  std::string failure{};

  std::optional<double> microseconds(const std::string& name) const;
  // Whether this library failed or was wrong. A baseline's faults are only reported.
  bool went_wrong() const;
};

struct Results {
  std::string card;
  std::string cudnn_version;
  std::string cuda_version;
  long tune_milliseconds = 0;
  std::vector<CaseResult> cases{};
};

// The names of the contenders.
namespace names {
inline const std::string untuned = "untuned";
inline const std::string tuned = "tuned";
inline const std::string captured = "CUDA graph";
inline const std::string replayed = "replayed";
inline const std::string split = "split";
inline const std::string without_glue = "cuDNN alone";
inline const std::string builders = "builders";
inline const std::string one_call = "one call";
inline const std::string first_choice = "first choice";
inline const std::string raw_execute = "raw execute";
inline const std::string copy = "copy";
inline const std::string cublas = "cuBLAS";
inline const std::string frontend = "cudnn-frontend";
}  // namespace names

const char* name_of(Status status);
const char* name_of(Group group);

// Replaces the file in one step, so that a run that is cut short leaves a whole one.
void write_json(const Results& results, const std::string& path);

}  // namespace cudnnkit::bench
