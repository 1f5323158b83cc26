#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/graph.hpp>
#include <cudnnkit/policy.hpp>

namespace cudnnkit::detail {

struct RandomProblem {
  Graph graph;
  Policy policy;
  std::vector<backend::Operation> operations{};  // If the builders made it.
};

// A valid graph whose values, for inputs in [-1, 1], stay in each mode's domain and in f16's range.
// A seed gives the same graph with every compiler.
RandomProblem random_problem(std::uint64_t seed);

// The same for a graph of the builders, as `compile` sees it.
RandomProblem random_builders_problem(std::uint64_t seed);
// Its rarer kind: builders whose tensors have forms and meanings of their own.
RandomProblem random_pattern_problem(std::uint64_t seed);

}  // namespace cudnnkit::detail
