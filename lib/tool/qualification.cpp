#include "tool/qualification.hpp"

#include <algorithm>
#include <regex>

#include "core/file.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "runtime/installation.hpp"
#include "tool/printer.hpp"

namespace cudnnkit::detail {
namespace {

using Json = Qualification::Json;

Json route_of(const Report& report) {
  Json steps = Json::array();
  for (const Report::Step& step : report.steps) {
    steps.push_back(cat(step.operations, ", by ",
                        step.engine ? cat(name_of(step.engine->operation), ":", step.engine->index)
                                    : name_of(step.runner)));
  }
  return steps;
}

}  // namespace

std::string without_paths(const std::string& text) {
  static const std::regex path(R"re((^|[\s"'(=:])(~|\.{0,2})/[^\s"'),]+)re");
  return std::regex_replace(text, path, "$1<path>");
}

Json Qualification::describe_installation() {
  const Installation found = inspect_installation();
  const std::optional<Card>& card = found.card;
  return {{"cudnnkit", CUDNNKIT_VERSION},
          {"card", card ? Json{{"name", card->name},
                               {"architecture", cat("sm_", sm_number(card->capability))},
                               {"multiprocessors", card->multiprocessors}}
                        : Json(nullptr)},
          {"cudnn", cat(found.stack.cudnn)},
          {"cuda_runtime", cat(found.cuda_runtime)},
          {"cuda_of_driver", found.driver ? Json(cat(*found.driver)) : Json(nullptr)},
          {"nvrtc", cat(found.nvrtc)}};
}

Json Qualification::describe(const Result& result) {
  Json entry{{"case", result.text}, {"outcome", outcome_name(result.outcome)}};
  if (!result.message.empty()) entry["message"] = without_paths(result.message);
  if (result.timing) entry["median_us"] = result.timing->median;
  if (!result.listing.empty()) entry["graph"] = result.listing;
  if (!result.report) return entry;
  entry["planned_for"] = result.report->device;
  entry["ran_on"] = result.ran_on;
  entry["route"] = route_of(*result.report);
  if (!result.report->failed_engines.empty())
    entry["failed_engines"] =
        Json::parse(without_paths(result.report->json())).at("failed_engines");
  return entry;
}

Qualification::Qualification(Json installation) : report_(std::move(installation)) {
  report_["complete"] = false;
  report_["failed_engines"] = Json::array();
  report_["stages"] = Json::object();
}

void Qualification::add(const std::string& stage, const Json& entry) {
  Json& part = report_["stages"][stage];
  if (part.is_null())
    part = {{"passed", 0}, {"failed", 0}, {"skipped", 0}, {"cases", Json::array()}};
  Json& count = part.at(entry.at("outcome").get<std::string>());
  count = count.get<std::size_t>() + 1;
  part.at("cases").push_back(entry);
  for (const Json& engine : entry.value("failed_engines", Json::array()))
    report_["failed_engines"].push_back(engine);
}

bool Qualification::has_failures() const {
  const Json& stages = report_.at("stages");
  return std::any_of(stages.begin(), stages.end(),
                     [](const Json& stage) { return stage.at("failed") != 0; });
}

std::string Qualification::counts(const std::string& stage) const {
  const Json& stages = report_.at("stages");
  const auto count = [&](const char* outcome) {
    return cat(stages.contains(stage) ? stages[stage].at(outcome).dump() : "0", " ", outcome);
  };
  return cat(stage, ": ", join({count("passed"), count("failed"), count("skipped")}));
}

std::string Qualification::conclusion() const {
  const std::size_t engines = report_.at("failed_engines").size();
  return cat(has_failures() ? "Some cases failed." : "No case failed.", " The self-check dropped ",
             engines, engines == 1 ? " engine." : " engines.");
}

void Qualification::write(const std::string& path) const {
  if (const auto why = replace_file(path, report_.dump(1) + "\n"))
    fail(ErrorKind::invalid_use, "the report cannot be written to ", path, ": ", *why,
         ". Name another file with --output.");
}

}  // namespace cudnnkit::detail
