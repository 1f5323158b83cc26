#pragma once

#include <cudnnkit/backend/target.hpp>
#include <functional>

#include "check/verdict.hpp"
#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::test {

// A card to plan for, and the way to check a route for it.
struct TestCard {
  backend::Target target;
  std::function<detail::Verdict(const detail::GraphData&, const detail::Route&, const Policy&)>
      check;
};

// Each suite's main file defines it: the live card in the GPU suite, and in the host suite the
// profiles of the P100, V100, T4 and A100, whose routes are replayed. So a test in both suites is
// its own host twin.
std::vector<TestCard> cards();

}  // namespace cudnnkit::test
