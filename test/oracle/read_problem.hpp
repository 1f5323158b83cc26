#pragma once

#include <cudnnkit/graph.hpp>
#include <cudnnkit/policy.hpp>
#include <nlohmann/json.hpp>
#include <vector>

namespace cudnnkit::test {

struct OracleProblem {
  Graph graph;
  Policy policy;
  // One for each node of the request. An update stands for the input that it overwrites.
  std::vector<Value> values;
};

// Makes the public calls that a request from problem.py lists.
OracleProblem read_problem(const nlohmann::json& request);

}  // namespace cudnnkit::test
