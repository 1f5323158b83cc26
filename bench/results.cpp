#include "results.hpp"

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "targets.hpp"

namespace cudnnkit::bench {
namespace {

using nlohmann::json;

json json_of(const Entry& entry) {
  json out{{"name", entry.name},     {"status", name_of(entry.status)},
           {"report", entry.report}, {"compile_milliseconds", entry.compile_milliseconds},
           {"error", entry.error},   {"samples", entry.samples}};
  if (entry.status == Status::timed) out["microseconds"] = entry.median();
  for (const TuningProgress& each : entry.candidates) {
    out["candidates"].push_back(
        {{"candidate", each.candidate}, {"microseconds", each.microseconds}});
  }
  return out;
}

json json_of(const CaseResult& result) {
  json out{{"case", result.line},
           {"group", name_of(result.group)},
           {"failure", result.failure},
           {"contenders", json::array()}};
  for (const Entry& entry : result.entries) out["contenders"].push_back(json_of(entry));
  return out;
}

}  // namespace

std::optional<double> CaseResult::microseconds(const std::string& name) const {
  for (const Entry& entry : entries) {
    if (entry.name == name && entry.status == Status::timed) return entry.median();
  }
  return std::nullopt;
}

bool CaseResult::went_wrong() const {
  for (const Entry& entry : entries) {
    const bool foreign = entry.name == names::first_choice || entry.name == names::cublas ||
                         entry.name == names::frontend;
    const bool needed = entry.name == names::untuned || entry.name == names::tuned;
    if (!foreign && entry.status > (needed ? Status::timed : Status::unavailable)) return true;
  }
  return !failure.empty();
}

const char* name_of(Status status) {
  constexpr const char* names[] = {"timed", "unavailable", "wrong", "failed"};
  return names[static_cast<int>(status)];
}

const char* name_of(Group group) {
  constexpr const char* names[] = {"exact_matmul", "tensor_core_matmul", "convolution", "fusion",
                                   "pointwise",    "layout_change",      "other",       "builders",
                                   "tf32x3",       "host_time"};
  return names[static_cast<int>(group)];
}

void write_json(const Results& results, const std::string& path) {
  json out{{"card", results.card},
           {"cudnn", results.cudnn_version},
           {"cuda", results.cuda_version},
           {"tune_milliseconds", results.tune_milliseconds},
           {"cases", json::array()}};
  for (const CaseResult& result : results.cases) out["cases"].push_back(json_of(result));
  for (const Target& target : targets_of(results)) {
    out["targets"].push_back({{"what", target.what},
                              {"goal", target.goal_text()},
                              {"measured", target.measured_text()},
                              {"verdict", target.verdict()},
                              {"worst_case", target.worst_case}});
  }
  const std::string partial = path + ".partial";
  std::ofstream file(partial);
  file << out.dump(1, ' ', false, json::error_handler_t::replace) << '\n';
  file.close();
  if (!file || std::rename(partial.c_str(), path.c_str()) != 0) {
    static_cast<void>(std::remove(partial.c_str()));
    detail::fail(ErrorKind::invalid_use, "cannot write ", path, ".");
  }
}

}  // namespace cudnnkit::bench
