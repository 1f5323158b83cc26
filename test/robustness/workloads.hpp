#pragma once

#include <cudnnkit/graph.hpp>

// Small f32 graphs whose routes use precompiled engines, so that compiling them is quick.
// In each, the inputs come first and the one output last.
namespace cudnnkit::test {

inline Graph small_matmul() {
  Graph graph;
  const Value a = graph.input("a", {3, 8, 16});
  const Value b = graph.input("b", {3, 16, 12});
  graph.output("c", graph.matmul(a, b));
  return graph;
}

inline Graph small_conv() {
  Graph graph;
  const Value x = graph.input("x", {2, 4, 8, 8});
  const Value w = graph.input("w", {4, 4, 3, 3});
  graph.output("y", graph.conv(x, w));
  return graph;
}

// Needs glue, a workspace and a repacked constant.
inline Graph small_layer() {
  Graph graph;
  const Value x = graph.input("x", {2, 4, 6, 6});
  const Value w = graph.constant("w", {8, 4, 3, 3}, hwio);
  const Value bias = graph.input("bias", {8});
  graph.output("y", graph.gelu(graph.bias(graph.conv(graph.tanh(x), w), bias)));
  return graph;
}

}  // namespace cudnnkit::test
