// Results that other software gave, in memory order.
#include <doctest/doctest.h>

#include <cmath>

#include "evaluate.hpp"
#include "support/known_conv.hpp"

namespace cudnnkit::test {

TEST_CASE("the reference gives PyTorch's batched matmul") {
  const Numbers a{0.178,  0.2388, 0.1507, 0.149,  0.4671, 0.0749, 0.0233, 0.8508,
                  0.14,   0.85,   0.5346, 0.4268, 0.8869, 0.1096, 0.7395, 0.8337,
                  0.8988, 0.0331, 0.5237, 0.4365, 0.129,  0.8415, 0.412,  0.8382,
                  0.2308, 0.2783, 0.688,  0.5639, 0.7866, 0.7133, 0.9002, 0.1314};
  const Numbers b{0.613,  0.8714, 0.2734, 0.1876, 0.992,  0.0813, 0.1368, 0.0769,
                  0.6237, 0.6213, 0.0611, 0.8062, 0.6433, 0.6694, 0.0106, 0.0428,
                  0.089,  0.2948, 0.0557, 0.7533, 0.4321, 0.3028, 0.9345, 0.566,
                  0.5646, 0.2192, 0.3528, 0.078,  0.1936, 0.9967, 0.1739, 0.7742};
  const Numbers c{0.1744, 0.1999, 0.1331, 0.1592, 0.4736, 0.0437, 0.1395, 0.0674,
                  0.1393, 0.7722, 0.3595, 0.6762, 0.5717, 0.5983, 0.4846, 0.5307,
                  0.0819, 0.29,   0.071,  0.4832, 0.8421, 0.5153, 0.9613, 0.5992,
                  0.2285, 0.0723, 0.5874, 0.1948, 0.2763, 1.3362, 0.1971, 0.9991};
  Graph graph;
  const Value left = graph.input("a", {8, 2, 2});
  const Value product = graph.matmul(left, graph.input("b", {8, 2, 2}));
  const Numbers got = evaluate(graph, product, {a, b});
  REQUIRE(got.size() == c.size());
  // The numbers were printed to four decimals.
  for (std::size_t i = 0; i < c.size(); ++i) CHECK(std::fabs(got[i] - c[i]) < 2e-4);
}

TEST_CASE("the reference gives TensorFlow's convolution with an HWIO filter") {
  Graph graph;
  const Value image = graph.input("x", {1, 1, 8, 8});
  const Value result = graph.conv(image, graph.input("w", {2, 1, 3, 3}, hwio), Conv().padding(1));
  CHECK(evaluate(graph, result, {test::known_conv::x, test::known_conv::w}) == test::known_conv::y);
}

}  // namespace cudnnkit::test
