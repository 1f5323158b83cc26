#include "check/expect.hpp"

#include <algorithm>

#include "check/random.hpp"
#include "core/strides.hpp"
#include "reference/parallel.hpp"

namespace cudnnkit::detail {
namespace {

// A dense evaluation holds every intermediate at once.
constexpr double max_largest_tensors_held = 4;

bool fits_densely(const GraphData& graph, const CheckOptions& options) {
  double held = 0;
  for (const GraphValue& value : graph.values) {
    const TensorView& view = value.view;
    const auto elements = static_cast<double>(value.is_stored() ? span(view.dims, view.strides)
                                                                : element_count(view.dims));
    if (elements > options.dense_elements) return false;
    if (value.kind == ValueKind::result) held += elements;
  }
  return held <= max_largest_tensors_held * options.dense_elements &&
         multiply_adds(graph) <= options.dense_multiply_adds;
}

// One from each of `samples` equal parts of the range, and both ends.
std::vector<std::int64_t> spread_over(std::int64_t count, std::int64_t samples, Random& random) {
  std::vector<std::int64_t> positions{0, count - 1};
  for (std::int64_t i = 0; i < samples; ++i) {
    positions.push_back(random.between(count * i / samples, count * (i + 1) / samples - 1));
  }
  return positions;
}

}  // namespace

Expectations::Expectations(const GraphData& graph, const TestTensors& tensors,
                           const CheckOptions& options)
    : graph_(graph), tensors_(tensors), options_(options) {
  if (fits_densely(graph, options)) {
    dense_.emplace(graph, tensors.operands(), options.allowance, Evaluation::Mode::dense);
  }
}

Expected Expectations::of(BufferId node, const std::vector<std::int64_t>& wanted) const {
  const std::int64_t count = element_count(graph_.dims_of(node));
  if (!dense_ && count > 0) return sample(node, wanted);
  Expected expected{{}, std::vector<Estimate>(count)};
  for (std::int64_t i = 0; i < count; ++i) expected.estimates[i] = dense_->at(node, i);
  return expected;
}

Expected Expectations::sample(BufferId node, const std::vector<std::int64_t>& wanted) const {
  const auto lazy = [&] {
    return Evaluation(graph_, tensors_.operands(), options_.allowance, Evaluation::Mode::lazy);
  };
  const std::int64_t count = element_count(graph_.dims_of(node));
  const double cost = lazy().cost_per_element(node);
  const Sampling& sampling = options_.sampling;
  const auto affordable = static_cast<std::int64_t>(
      std::min(std::clamp(sampling.multiply_adds / cost, sampling.fewest, sampling.most),
               sampling.most_multiply_adds / cost));
  if (affordable == 0) return {};
  Random random(options_.seed, node);
  std::vector<std::int64_t> positions = spread_over(count, std::min(count, affordable), random);
  positions.insert(positions.end(), wanted.begin(), wanted.end());
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());

  std::vector<Estimate> estimates(positions.size());
  in_parallel(positions.size(), cost, [&](std::int64_t begin, std::int64_t end) {
    const Evaluation evaluation = lazy();
    for (std::int64_t i = begin; i < end; ++i) estimates[i] = evaluation.at(node, positions[i]);
  });
  return {std::move(positions), std::move(estimates)};
}

}  // namespace cudnnkit::detail
