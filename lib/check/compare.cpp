#include "check/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "reference/definition.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// The largest of millions of errors is several times their RMS.
constexpr double peak_factor = 4;

Elements read_elements(const TestTensor& tensor, const Expected& expected) {
  const DataType type = tensor.view.type;
  const auto byte_of = [&](const Dims& index) {
    return offset_of(index, tensor.view.strides) * size_of(type);
  };
  Elements got(type, expected.estimates.size());
  std::size_t next = 0;
  for (const std::int64_t position : expected.positions) {
    double element = 0;
    tensor.memory.read(byte_of(index_at(position, tensor.view.dims)), &element, size_of(type));
    got.set(next++, exactly(load_exactly(type, &element)));
  }
  if (next == got.size()) return got;
  std::vector<unsigned char> bytes(tensor.memory.size());
  tensor.memory.read(0, bytes.data(), bytes.size());
  Dims index = filled(tensor.view.dims.size(), 0);
  do {
    got.set(next++, exactly(load_exactly(type, &bytes[byte_of(index)])));
  } while (advance(index, tensor.view.dims));
  return got;
}

// Whether an infinity or NaN, on either side, is as it should be.
bool non_finite_agrees(DataType type, double got, const Estimate& expected) {
  if (std::isnan(got) || std::isnan(expected.value)) {
    return std::isnan(got) && std::isnan(expected.value);
  }
  return rounded(type, expected.value + std::copysign(expected.noise, got)) == got;
}

std::string text_of(const Estimate& number) {
  return number.rest != 0 ? cat(static_cast<std::int64_t>(number.exact()))
                          : exact_text(number.value);
}

struct Norms {
  double count = 0;
  double reference_squares = 0;
  double error_squares = 0;
  double noise_squares = 0;
  double largest_noise = 0;

  void add(double got, const Estimate& expected) {
    count += 1;
    reference_squares += expected.value * expected.value;
    error_squares += (got - expected.value) * (got - expected.value);
    noise_squares += expected.noise * expected.noise;
    largest_noise = std::max(largest_noise, expected.noise);
  }

  double rms() const { return count == 0 ? 0 : std::sqrt(reference_squares / count); }

  // Relative to the reference, unless that has cancelled to far less than its terms.
  double relative_error(double limit) const {
    if (error_squares == 0) return 0;
    const double noise =
        std::max(expected_share_of_noise * std::sqrt(noise_squares), largest_noise);
    const double size = std::max(std::sqrt(reference_squares), noise / limit);
    return size > 0 ? std::sqrt(error_squares) / size : infinity;
  }
};

}  // namespace

Verdict compare(const TestTensor& tensor, Expected expected, double limit, Values values) {
  const DataType type = tensor.view.type;
  // The limit covers the rounding to a real type, but an integer has no such limit.
  for (Estimate& each : expected.estimates) each = is_real(type) ? each : converted(type, each);
  const Elements elements = read_elements(tensor, expected);
  const double* const got = elements.values();
  const auto stored = [&](std::size_t i) {
    Estimate estimate = expected.estimates[i];
    if (estimate.value != 0) estimate.noise += 2 * traits_of(type).underflow_step;
    return estimate;
  };
  const auto finite = [&](std::size_t i) {
    return std::isfinite(got[i]) && std::isfinite(expected.estimates[i].value);
  };

  Norms norms;
  std::size_t judged = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!std::isfinite(stored(i).noise)) continue;
    ++judged;
    if (finite(i)) norms.add(got[i], stored(i));
  }
  Verdict verdict{Verdict::Outcome::passed, norms.relative_error(limit), limit, {}};
  if (judged == 0 && elements.size() > 0) {
    verdict.outcome = Verdict::Outcome::skipped;
    verdict.message = cat("rounding alone could give any value in ", tensor.name);
    return verdict;
  }

  // FFT and Winograd spread their error evenly, so the bound has a part that is the same for all.
  // Among unusual values, it would hide the harm that one large number does to the rest.
  const double even_part = values == Values::usual ? limit * norms.rms() : 0;
  std::size_t wrong = 0;
  std::size_t worst = 0;
  double worst_excess = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const Estimate want = stored(i);
    if (!std::isfinite(want.noise) || elements.at(i).exact() == want.exact()) continue;
    double excess = infinity;
    if (is_integer(type) && want.noise == 0) {
      verdict.error = infinity;
    } else if (finite(i)) {
      const double bound = peak_factor * (want.noise + even_part) + limit * std::fabs(want.value);
      if (bound > 0) excess = std::fabs(got[i] - want.value) / bound;
    } else if (non_finite_agrees(type, got[i], want)) {
      continue;
    } else {
      verdict.error = infinity;
    }
    if (excess > 1) ++wrong;
    if (excess > worst_excess) {
      worst = i;
      worst_excess = excess;
    }
  }
  // The limit on the L2 error takes the errors to be independent, which unusual values need not
  // make them.
  if (wrong == 0 && (verdict.error <= limit || values != Values::usual)) return verdict;

  const std::int64_t position =
      expected.positions.empty() ? static_cast<std::int64_t>(worst) : expected.positions[worst];
  verdict.outcome = Verdict::Outcome::failed;
  verdict.message = cat(tensor.name, index_at(position, tensor.view.dims), ": got ",
                        text_of(elements.at(worst)), ", expected ", text_of(stored(worst)), "; ",
                        wrong, " of ", elements.size(), " elements checked are out of bounds, ",
                        "and the relative L2 error is ", verdict.error, " (limit ", limit, ")");
  return verdict;
}

}  // namespace cudnnkit::detail
