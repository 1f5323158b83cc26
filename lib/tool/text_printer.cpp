#include <ostream>
#include <set>

#include "core/text.hpp"
#include "tool/printer.hpp"

namespace cudnnkit::detail {
namespace {

// With one final newline, or empty.
std::string block(std::string_view text, std::string_view indent = "") {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  if (text.empty()) return "";
  std::string out(indent);
  for (const char c : text) {
    out += c;
    if (c == '\n') out += indent;
  }
  return out + "\n";
}

std::string provenance(const Result& result) {
  if (!result.report || result.ran_on.empty()) return "";
  return cat("Planned for ", result.report->device, " by cuDNN ", result.report->cudnn_version,
             "; run on ", result.ran_on, ".\n");
}

std::string microseconds(double time) {
  // Four digits would turn a long time into an exponent.
  return time < 9999 ? cat(time) : cat(static_cast<std::int64_t>(time));
}

std::string timing_text(const Timing& timing) {
  std::string text = cat(microseconds(timing.median), " us (median of ", timing.samples, "; ",
                         microseconds(timing.least), " to ", microseconds(timing.most), ")");
  if (timing.multiply_adds > 0 && timing.median > 0) {
    text += cat(", ", 2e-6 * timing.multiply_adds / timing.median, " TFLOP/s");
  }
  return text;
}

std::string summary(const Result& result) {
  std::vector<std::string> facts;
  if (result.timing) facts.push_back(timing_text(*result.timing));
  if (result.verdict && result.outcome != Verdict::Outcome::skipped) {
    facts.push_back(cat("error ", result.verdict->error, ", limit ", result.verdict->limit));
  }
  if (result.report && !result.report->failure) {
    const std::size_t steps = result.report->steps.size();
    facts.push_back(cat(steps, steps == 1 ? " step" : " steps"));
  }
  if (!result.glue.empty()) facts.push_back(result.glue);
  return cat(outcome_name(result.outcome), ": ", result.text,
             facts.empty() ? "" : cat("  (", join(facts, "; "), ")"), "\n");
}

class TextPrinter : public Printer {
 public:
  TextPrinter(const Options& options, const Console& console)
      : options_(options), console_(console) {}

  void print(const Result& result) override {
    if (result.error && !options_.cases_file) {
      console_.err << "cudnnkit: " << block(result.message);
    } else if (options_.command == Command::emit || options_.format == Format::dot) {
      console_.out << result.listing;
    } else if (options_.command == Command::explain && !result.error) {
      console_.out << block(result.text) << block(result.report->text())
                   << (options_.cases_file ? "\n" : "");
    } else {
      print_outcome(result);
    }
    console_.out.flush();
  }

  void finish(const Tally& tally, const std::optional<PlanCache::Statistics>& store) override {
    if (store) {
      (options_.format == Format::dot ? console_.err : console_.out) << cat(
          "Plans: ", store->loaded, " loaded from the store, ", store->searched, " searched.\n");
    }
    if (options_.cases_file) {
      console_.out << cat(tally.passed, " passed, ", tally.failed, " failed, ", tally.skipped,
                          " skipped\n");
    }
  }

 private:
  void print_outcome(const Result& result) {
    std::ostream& out = console_.out;
    const bool has_route = result.report && !result.report->failure;
    const bool show_route = options_.command != Command::check && !options_.cases_file;
    out << result.listing;
    if (has_route && show_route) out << block(result.report->text()) << "\n";
    say_once(provenance(result));
    if (has_route && !show_route) {
      for (const std::string& warning : result.report->warnings)
        say_once(block("Warning: " + warning));
    }
    out << summary(result);
    if (result.message.empty()) return;
    const std::string place =
        options_.cases_file ? cat(*options_.cases_file, ", line ", result.line, ": ") : "";
    out << block(place + result.message, "  ");
    if (result.failed() && has_route && !show_route) out << block(result.report->text(), "  ");
  }

  void say_once(const std::string& line) {
    if (said_.insert(line).second) console_.out << line;
  }

  const Options& options_;
  const Console& console_;
  std::set<std::string> said_;
};

}  // namespace

std::unique_ptr<Printer> text_printer(const Options& options, const Console& console) {
  return std::make_unique<TextPrinter>(options, console);
}

}  // namespace cudnnkit::detail
