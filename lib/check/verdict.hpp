#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "check/values.hpp"
#include "reference/limits.hpp"

namespace cudnnkit::detail {

struct Verdict {
  enum class Outcome { passed, failed, skipped };

  Outcome outcome = Outcome::passed;
  // The relative L2 error and its limit, of the output that comes closest to its limit.
  double error = 0;
  double limit = 0;
  // Why it failed or was skipped; empty if it passed.
  std::string message;

  bool passed() const { return outcome == Outcome::passed; }
};

// How many elements of a large output are compared.
struct Sampling {
  double multiply_adds = 2e9;  // To spend on one output, within the next two bounds.
  double fewest = 64;
  double most = 16384;
  // Never more than this is spent, even if that leaves no sample.
  double most_multiply_adds = std::numeric_limits<double>::infinity();
};

// Whether a result is judged where the reference gives an infinity or NaN.
enum class NonFinite { judged, ignored };

// Whether all memory is also searched for stray writes and for results that were never written.
enum class Scope { results_and_memory, results };

struct Filling {
  Values values = Values::usual;
  // Random inputs are rounded to this type too, whatever their own.
  DataType rounded_to = f64;
};

struct CheckOptions {
  // What the plan was allowed, which sets the limit.
  Allowance allowance{};
  std::uint64_t seed = 1;
  // Outputs are sampled if the graph has more multiply-adds than this, or a larger tensor.
  double dense_multiply_adds = 2e9;
  double dense_elements = 3e7;
  Filling filling{};
  Sampling sampling{};
  NonFinite non_finite = NonFinite::judged;
  double limit_factor = 1;
  Scope scope = Scope::results_and_memory;
};

}  // namespace cudnnkit::detail
