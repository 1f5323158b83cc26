#pragma once

#include <cudnnkit/plan_cache.hpp>
#include <memory>
#include <optional>

#include "tool/command.hpp"
#include "tool/result.hpp"

namespace cudnnkit::detail {

// Prints results as they come. `finish` is called once, however the run ends.
class Printer {
 public:
  virtual ~Printer() = default;
  virtual void print(const Result& result) = 0;
  virtual void finish(const Tally& tally, const std::optional<PlanCache::Statistics>& store) = 0;
};

// Both keep references to their arguments.
std::unique_ptr<Printer> text_printer(const Options& options, const Console& console);
std::unique_ptr<Printer> json_printer(const Options& options, const Console& console);

// {"error": {"kind": ..., "message": ...}}
std::string error_json(const Error& error);

inline const char* outcome_name(Verdict::Outcome outcome) {
  if (outcome == Verdict::Outcome::passed) return "passed";
  return outcome == Verdict::Outcome::failed ? "failed" : "skipped";
}

}  // namespace cudnnkit::detail
