#include <nlohmann/json.hpp>
#include <ostream>

#include "core/names.hpp"
#include "tool/printer.hpp"

namespace cudnnkit::detail {
namespace {

using nlohmann::json;

// A path or a case line may hold any bytes.
std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

json json_of(ErrorKind kind, const std::string& message) {
  return {{"kind", name_of(kind)}, {"message", message}};
}

json json_of(const Timing& timing) {
  return {{"median_us", timing.median},
          {"least_us", timing.least},
          {"most_us", timing.most},
          {"samples", timing.samples},
          {"runs_per_sample", timing.runs_per_sample},
          {"input_sets", timing.input_sets},
          {"multiply_adds", timing.multiply_adds}};
}

json json_of(const Result& result, Command command) {
  json out = {{"case", result.text}, {"outcome", outcome_name(result.outcome)}};
  if (result.line > 0) out["line"] = result.line;
  if (result.error) {
    out["error"] = json_of(*result.error, result.message);
  } else if (!result.message.empty()) {
    out["message"] = result.message;
  }
  if (result.report) out["report"] = json::parse(result.report->json());
  if (!result.ran_on.empty()) out["ran_on"] = result.ran_on;
  if (result.verdict && result.outcome != Verdict::Outcome::skipped) {
    out["relative_error"] = result.verdict->error;
    out["limit"] = result.verdict->limit;
  }
  if (result.timing) out["timing"] = json_of(*result.timing);
  if (!result.glue.empty()) out["glue"] = result.glue;
  if (!result.values.empty()) out["values"] = result.values;
  if (command == Command::emit && !result.failed()) out["program"] = result.listing;
  return out;
}

class JsonPrinter : public Printer {
 public:
  JsonPrinter(const Options& options, const Console& console)
      : options_(options), out_(console.out) {
    out_ << "{\"cases\": [";
  }

  void print(const Result& result) override {
    const std::string text = dump(json_of(result, options_.command));
    out_ << std::exchange(separator_, ",\n") << text << std::flush;
  }

  void finish(const Tally& tally, const std::optional<PlanCache::Statistics>& store) override {
    out_ << "\n], \"passed\": " << tally.passed << ", \"failed\": " << tally.failed
         << ", \"skipped\": " << tally.skipped;
    if (store) {
      out_ << ", \"store\": " << dump({{"loaded", store->loaded}, {"searched", store->searched}});
    }
    out_ << "}\n";
  }

 private:
  const Options& options_;
  std::ostream& out_;
  const char* separator_ = "\n";
};

}  // namespace

std::string error_json(const Error& error) {
  return dump({{"error", json_of(error.kind(), error.what())}});
}

std::unique_ptr<Printer> json_printer(const Options& options, const Console& console) {
  return std::make_unique<JsonPrinter>(options, console);
}

}  // namespace cudnnkit::detail
