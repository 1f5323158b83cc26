#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "check/tensors.hpp"
#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "generator/random_graph.hpp"
#include "reference/evaluation.hpp"

namespace cudnnkit::test {

using namespace detail;

TEST_CASE("a seed always gives the same graph") {
  CHECK(key_of(data_of(random_problem(7).graph)) == key_of(data_of(random_problem(7).graph)));
  CHECK(key_of(data_of(random_problem(7).graph)) != key_of(data_of(random_problem(8).graph)));
}

TEST_CASE("2,000 random graphs hold every kind of operation and mode") {
  std::set<OperationKind> kinds;
  std::set<PointwiseMode> modes;
  std::set<SoftmaxMode> softmaxes;
  int empty = 0;
  int large = 0;
  for (std::uint64_t seed = 1; seed <= 2000; ++seed) {
    const RandomProblem problem = random_problem(seed);
    const GraphData& graph = data_of(problem.graph);
    for (const Node& node : graph.ir.nodes) {
      if (node.kind()) kinds.insert(*node.kind());
      if (const auto* elementwise = node.as<Elementwise>())
        modes.insert(elementwise->function.mode());
      if (const auto* softmax = node.as<Softmax>()) softmaxes.insert(softmax->mode);
    }
    if (element_count(graph.values.back().view.dims) == 0) ++empty;
    if (multiply_adds(graph) > 4e6) ++large;
  }
  for (const OperationKind kind : enumerators<OperationKind>()) {
    if (kind <= OperationKind::norm_backward) CHECK(kinds.count(kind) == 1);
  }
  CHECK(modes.size() == names_of(PointwiseMode{}).size());
  CHECK(softmaxes.size() == 4);
  CHECK(empty >= 20);
  CHECK(large >= 20);
}

TEST_CASE("random graphs stay in f16's range, and sampling gives what dense evaluation does") {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    const RandomProblem problem = random_problem(seed);
    const GraphData& graph = data_of(problem.graph);
    const TestTensors tensors(graph, on_host, seed);
    const Evaluation dense(graph, tensors.operands(), Precision::exact, Evaluation::Mode::dense);
    const Evaluation lazy(graph, tensors.operands(), Precision::exact, Evaluation::Mode::lazy);
    for (BufferId id = 0; id < graph.values.size(); ++id) {
      const std::int64_t count = element_count(graph.dims_of(id));
      if (count == 0 || !graph.values[id].producer || !computes(graph.producer_of(id))) continue;
      for (const std::int64_t position : {std::int64_t{0}, count / 3, count - 1}) {
        const double value = dense.at(id, position).value;
        // That is the statistic of a query that sees no key.
        if (value == -HUGE_VAL && graph.producer_of(id).kind() == OperationKind::attention)
          continue;
        REQUIRE(std::fabs(value) < 65504);
        REQUIRE(lazy.at(id, position).value == doctest::Approx(value).epsilon(1e-9));
      }
    }
  }
}

}  // namespace cudnnkit::test
