#pragma once

#include <cstddef>
#include <cudnnkit/error.hpp>
#include <cudnnkit/report.hpp>
#include <optional>
#include <string>
#include <vector>

#include "route_check/check.hpp"

namespace cudnnkit::detail {

// Microseconds for one run.
struct Timing {
  double median = 0;
  double least = 0;
  double most = 0;
  std::size_t samples = 0;
  std::size_t runs_per_sample = 0;
  std::size_t input_sets = 0;
  double multiply_adds = 0;
};

// What became of one case.
struct Result {
  std::string text;
  std::size_t line = 0;  // In its file, or 0.
  Verdict::Outcome outcome = Verdict::Outcome::passed;
  std::string message;             // Why it failed or was skipped.
  std::optional<ErrorKind> error;  // Empty for a wrong result, which is no error.
  std::optional<Report> report;
  std::string ran_on;
  std::optional<Verdict> verdict;
  std::optional<Timing> timing;
  std::string glue;            // Whether its glue compiled for the card planned for.
  std::string listing;         // C or DOT, or the demo's matrices.
  std::vector<double> values;  // The demo's product.

  bool failed() const { return outcome == Verdict::Outcome::failed; }

  void take(const Verdict& checked) {
    verdict = checked;
    outcome = checked.outcome;
    message = checked.message;
  }
  void take(const Error& thrown) {
    outcome = Verdict::Outcome::failed;
    error = thrown.kind();
    message = thrown.what();
  }
};

struct Tally {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t skipped = 0;
};

}  // namespace cudnnkit::detail
