#include <cudnnkit/report.hpp>
#include <nlohmann/json.hpp>
#include <ostream>

#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit {
namespace {

using detail::cat;
using Json = nlohmann::ordered_json;

std::string step_text(const Report::Step& step) {
  std::vector<std::string> facts{
      step.engine
          ? cat("cuDNN ", detail::name_of(step.engine->operation), " engine ", step.engine->index)
          : "glue kernel"};
  if (!step.knobs.empty()) facts[0] += cat(" (", step.knobs, ")");
  if (!step.notes.empty()) facts.push_back(detail::join(step.notes, " "));
  if (step.workspace > 0) facts.push_back("workspace " + detail::bytes_text(step.workspace));
  return cat(step.operations, ": ", step.tensors, "\n       ", detail::join(facts));
}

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

}  // namespace

std::string Report::text() const {
  std::string out;
  if (failure) {
    out = cat(*failure, "\nPlanned for ", device, " with cuDNN ", cudnn_version, ".\n");
  } else {
    out = cat("Route for ", device, " with cuDNN ", cudnn_version, ": ", steps.size(),
              steps.size() == 1 ? " step" : " steps", ", workspace ", detail::bytes_text(workspace),
              "\n");
  }
  for (std::size_t i = 0; i < steps.size(); ++i)
    out += cat("  ", i + 1, ". ", step_text(steps[i]), "\n");
  out += section("Rewrites", rewrites, ": ");
  out += section(failure ? "Tried" : "Not taken", not_taken, "\n       ");
  for (const std::string& warning : warnings) out += cat("Warning: ", warning, "\n");
  return out;
}

std::string Report::json() const {
  Json listed = Json::array();
  for (const Step& step : steps) {
    const Json engine = step.engine ? Json{{"operation", detail::name_of(step.engine->operation)},
                                           {"index", step.engine->index}}
                                    : Json(nullptr);
    listed.push_back({{"operations", step.operations},
                      {"tensors", step.tensors},
                      {"engine", engine},
                      {"notes", step.notes},
                      {"knobs", step.knobs},
                      {"workspace", step.workspace}});
  }
  const Json out{{"device", device},
                 {"cudnn_version", cudnn_version},
                 {"failure", failure ? Json(*failure) : Json(nullptr)},
                 {"workspace", workspace},
                 {"steps", listed},
                 {"rewrites", to_json(rewrites)},
                 {"not_taken", to_json(not_taken)},
                 {"warnings", warnings}};
  // Names are the user's, and need not be UTF-8.
  return out.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::ostream& operator<<(std::ostream& out, const Report& report) { return out << report.text(); }

}  // namespace cudnnkit
