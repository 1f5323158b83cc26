#pragma once

#include <cudnnkit/graph.hpp>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "graph/computation.hpp"

// A graph as plain data. Nodes refer to earlier nodes by position.
namespace cudnnkit::detail {

using NodeId = std::size_t;

// A Storage with its defaults filled in.
struct Placement {
  DataType type = f32;
  Dims strides;
  std::size_t alignment = 0;
};

enum class Lifetime { per_run, constant };
enum class SoftmaxMode { softmax, log_softmax, softmax_backward, log_softmax_backward };

struct InputNode {
  Placement placement;
  Lifetime lifetime = Lifetime::per_run;
};
struct ScalarNode {};
struct LiteralNode {
  double value = 0;
};
// Stores its one operand.
struct OutputNode {
  Placement placement;
};
// Operands (input, value): the value is stored over the input, after every read of it.
struct UpdateNode {};
// Operands (x), or (dy, y) backward.
struct SoftmaxNode {
  SoftmaxMode mode;
  std::size_t axis;
};
struct ReshapeNode {};
struct TransposeNode {
  Dims order;
};
struct SliceNode {
  std::size_t axis;
  std::int64_t begin;
  std::int64_t step;
};

// The axis that `bias` and `scale` use by default.
struct FeatureAxis {
  enum class Source {
    assumed,      // An input or a view says nothing of its axes.
    operation,    // The columns of a matmul, or the channels of a convolution or a pooling.
    conflicting,  // A pointwise operation has joined the two.
  };
  std::int64_t axis = 1;
  Source source = Source::assumed;
};

struct Node {
  std::variant<InputNode, ScalarNode, LiteralNode, OutputNode, UpdateNode, Computation, SoftmaxNode,
               ReshapeNode, TransposeNode, SliceNode>
      what;
  std::vector<NodeId> operands;
  std::string name;  // The user's, or such as "conv#3".
  Dims dims;         // Empty for a scalar or literal.
  // The widest type among the inputs that it came from; empty if it came from numbers alone.
  std::optional<DataType> type;
  FeatureAxis feature_axis;
};

struct GraphData {
  std::uint64_t id = 0;
  DataType type = f32;
  std::vector<Node> nodes;
  std::unordered_set<std::string> names;
  std::unordered_set<NodeId> updated;
  // Calls that are valid and may not mean what their author thinks. They are no part of the key.
  std::vector<std::string> warnings;
};

// Throws invalid_use for a graph that was moved from.
const GraphData& data_of(const Graph& graph);
// The handle of a node, for binding it.
Value value_of(const GraphData& graph, NodeId node);
// Has arithmetic on a fresh scalar or literal done in f64, whatever its other operand is.
void make_f64(Graph& graph, const Value& number);

// Equal for graphs that compute the same from the same memory under the same names.
std::string key_of(const GraphData& graph);

}  // namespace cudnnkit::detail
