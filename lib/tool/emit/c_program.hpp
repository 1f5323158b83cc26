#pragma once

#include <cudnnkit/backend/operation_graph.hpp>
#include <string>
#include <vector>

#include "ir/region.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::detail {

// A route with no glue, and no engines chosen: the program finds its own.
struct RawRoute {
  struct Step {
    Region region;
    backend::OperationGraph graph;
  };

  Buffers buffers;
  std::vector<Step> steps;
  std::vector<std::string> remarks;  // Paragraphs on why it takes this form.
};

// A standalone C11 program that runs the route and checks it against loops over `problem`.
std::string c_program(const Case& problem, const RawRoute& route);

}  // namespace cudnnkit::detail
