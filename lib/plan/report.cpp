#include "plan/report.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <tuple>

#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit {
namespace {

using detail::cat;
using Json = nlohmann::ordered_json;

std::string section(const char* title, const std::vector<Report::Decision>& decisions,
                    const char* joint) {
  if (decisions.empty()) return {};
  std::string out = cat(title, ":\n");
  for (const auto& [name, reason] : decisions) out += cat("  - ", name, joint, reason, "\n");
  return out;
}

Json to_json(const std::vector<Report::Decision>& decisions) {
  Json out = Json::array();
  for (const auto& [name, reason] : decisions) out.push_back({{"name", name}, {"reason", reason}});
  return out;
}

Json to_json(const EngineId& engine) {
  return {{"operation", detail::name_of(engine.operation)}, {"index", engine.index}};
}

Json to_json(const std::vector<Report::FailedEngine>& failures) {
  Json out = Json::array();
  for (const auto& [engine, step, symptom, case_line] : failures) {
    out.push_back(
        {{"engine", to_json(engine)}, {"step", step}, {"symptom", symptom}, {"case", case_line}});
  }
  return out;
}

std::string heading(const Report& report) {
  const std::string target = cat(report.device, " with cuDNN ", report.cudnn_version);
  if (report.failure) return cat(*report.failure, "\nPlanned for ", target, ".\n");
  const auto launches = static_cast<std::size_t>(
      std::count_if(report.steps.begin(), report.steps.end(),
                    [](const Report::Step& step) { return !step.shares_launch; }));
  return cat("Route for ", target, ": ", report.steps.size(),
             report.steps.size() == 1 ? " step" : " steps",
             launches == report.steps.size()
                 ? ""
                 : cat(" in ", launches, launches == 1 ? " launch" : " launches"),
             ", workspace ", detail::bytes_text(report.workspace), "\n");
}

// Counts things by name. Its text has the dearest first, then the most frequent.
class Tally {
 public:
  void add(const std::string& name, std::optional<double> microseconds = std::nullopt) {
    Row& row = rows_[name];
    ++row.count;
    row.microseconds += microseconds.value_or(0);
  }

  std::string text(const char* title) const {
    constexpr std::size_t most_rows = 12;
    std::vector<std::pair<std::string, Row>> sorted(rows_.begin(), rows_.end());
    std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) {
      return std::tie(a.second.microseconds, a.second.count) >
             std::tie(b.second.microseconds, b.second.count);
    });
    std::string out = sorted.empty() ? "" : cat(title, ":\n");
    for (std::size_t i = 0; i < std::min(sorted.size(), most_rows); ++i) {
      const auto& [name, row] = sorted[i];
      out += cat("  ", row.count, " x ", name,
                 row.microseconds > 0 ? cat(": ", row.microseconds, " us") : "", "\n");
    }
    return sorted.size() > most_rows
               ? cat(out, "  and ", sorted.size() - most_rows, " more kinds\n")
               : out;
  }

 private:
  struct Row {
    std::size_t count = 0;
    double microseconds = 0;
  };
  std::map<std::string, Row> rows_;
};

}  // namespace

std::string detail::facts_of(const Report::Step& step) {
  std::vector<std::string> facts{
      step.engine ? cat("cuDNN ", name_of(step.engine->operation), " engine ", step.engine->index)
                  : cat(name_of(step.runner), " kernel")};
  if (!step.knobs.empty()) facts[0] += cat(" (", step.knobs, ")");
  if (!step.notes.empty()) facts.push_back(join(step.notes, " "));
  if (step.shares_launch) facts.emplace_back("in one launch with the step before");
  if (step.self_checked) facts.emplace_back("self-checked");
  if (step.workspace > 0) facts.push_back("workspace " + bytes_text(step.workspace));
  if (step.microseconds) facts.push_back(cat(*step.microseconds, " us"));
  return join(facts);
}

std::string detail::subject_of(const Report::Step& step) {
  return cat(step.layer.empty() ? "" : cat("[", step.layer, "] "), step.operations, ": ",
             step.tensors);
}

std::string Report::summary() const {
  Tally by_step;
  for (const Step& step : steps)
    by_step.add(cat(step.operations, ", ", detail::name_of(step.runner)), step.microseconds);
  Tally by_layer;
  for (const Step& step : steps) {
    if (step.microseconds && !step.layer.empty()) by_layer.add(step.layer, step.microseconds);
  }
  Tally by_rewrite;
  for (const Decision& rewrite : rewrites) by_rewrite.add(rewrite.name);
  std::string out = heading(*this) + by_step.text("Steps") + by_layer.text("Layers") +
                    by_rewrite.text("Rewrites");
  for (const std::string& warning : warnings) out += cat("Warning: ", warning, "\n");
  return out;
}

std::string Report::text() const {
  std::string out = heading(*this);
  for (std::size_t i = 0; i < steps.size(); ++i)
    out += cat("  ", i + 1, ". ", detail::subject_of(steps[i]), "\n       ",
               detail::facts_of(steps[i]), "\n");
  out += section("Rewrites", rewrites, ": ");
  out += section(failure ? "Tried" : "Not taken", not_taken, "\n       ");
  for (const std::string& warning : warnings) out += cat("Warning: ", warning, "\n");
  return out;
}

std::string Report::json() const {
  Json listed = Json::array();
  for (const Step& step : steps) {
    listed.push_back({{"operations", step.operations},
                      {"layer", step.layer},
                      {"tensors", step.tensors},
                      {"shares_launch", step.shares_launch},
                      {"runner", detail::name_of(step.runner)},
                      {"engine", step.engine ? to_json(*step.engine) : Json(nullptr)},
                      {"self_checked", step.self_checked},
                      {"notes", step.notes},
                      {"knobs", step.knobs},
                      {"workspace", step.workspace}});
    if (step.microseconds) listed.back()["microseconds"] = *step.microseconds;
  }
  const Json out{{"device", device},
                 {"cudnn_version", cudnn_version},
                 {"failure", failure ? Json(*failure) : Json(nullptr)},
                 {"workspace", workspace},
                 {"steps", listed},
                 {"rewrites", to_json(rewrites)},
                 {"not_taken", to_json(not_taken)},
                 {"failed_engines", to_json(failed_engines)},
                 {"warnings", warnings}};
  // Names are the user's, and need not be UTF-8.
  return out.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::ostream& operator<<(std::ostream& out, const Report& report) { return out << report.text(); }

}  // namespace cudnnkit
