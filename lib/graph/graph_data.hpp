#pragma once

#include <cmath>
#include <cudnnkit/graph.hpp>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/numbers.hpp"
#include "ir/node.hpp"

// A user's graph: nodes as they were written, and what is known of each value.
namespace cudnnkit::detail {

enum class ValueKind {
  input,  // Or a constant, as the role of its view says.
  scalar,
  literal,
  result,
  output,
  update,  // The new contents of an input, whose view it repeats under a buffer of its own.
};

// What the bytes of an input or an output of a coded type stand for.
struct Coding {
  DataType type;
  std::optional<std::size_t> paired_axis;
  BufferId decoded;  // The value that has its elements.
};

struct GraphValue {
  ValueKind kind = ValueKind::result;
  // All of its buffer. A result has the type that `new_result` gives, unless it needs an exact one.
  TensorView view;
  std::optional<std::size_t> producer;  // Its position among the nodes.
  // Set if every element is known to be a whole number, of at most this magnitude.
  std::optional<double> whole_bound{};
  bool from_numbers = false;  // It is computed from scalars and literals alone.
  // For an input that random numbers do not suit, such as a length: what checks and benchmarks fill
  // its memory with, over and over. It is no part of the key.
  std::vector<double> sample{};
  std::optional<Coding> coding{};

  bool is_stored() const { return kind == ValueKind::output || kind == ValueKind::update; }
  // Whether the user gives it a pointer.
  bool has_pointer() const { return kind == ValueKind::input || kind == ValueKind::output; }
};

// A graph of the builders that Graph::apply was given.
struct HeldGraph {
  Node whole;  // It as one Subgraph node.
  // Together these are equal for equal graphs. The second covers operations that were made from raw
  // descriptors, and holds only within this process.
  std::string fingerprint;
  std::string raw_parts;
  // If set, the graph's nodes hold the decomposition, which ends in one cast for each result of
  // `whole`, and not `whole` itself.
  bool has_decomposition = false;
};

// Says that a run must give a scalar a whole number in a range.
struct ScalarRule {
  BufferId scalar = 0;
  Exact lowest = std::numeric_limits<std::int64_t>::min();
  Exact highest =
      std::numeric_limits<std::int64_t>::max();  // A number from 2^63 on is taken modulo 2^64.
  std::string purpose;                           // Such as "is the seed of a dropout".
  std::string advice;

  bool admits(Exact number) const {
    return number == std::trunc(number) && number >= lowest && number <= highest;
  }
};

struct GraphData {
  std::uint64_t id = 0;
  DataType type = f32;
  Ir ir;
  std::vector<GraphValue> values;  // One for each buffer.
  std::unordered_set<std::string> names;
  std::unordered_set<BufferId> updated;
  std::vector<ScalarRule> scalar_rules;
  // The products whose scales are not to be folded into their weights.
  std::set<BufferId> unfolded;
  std::vector<HeldGraph> held;
  // The names that Graph::layer was given. New nodes belong to the last.
  std::vector<std::string> layers{""};
  // Each tensor of the builders that a run binds, and its value.
  std::vector<std::pair<backend::Tensor, BufferId>> tensors;

  // The user's, or such as "conv#3".
  const std::string& name_of(BufferId value) const { return ir.buffers[value].name; }
  const Dims& dims_of(BufferId value) const { return values[value].view.dims; }
  const Node& producer_of(BufferId value) const { return ir.nodes[values[value].producer.value()]; }
  // For an output, itself; for an update, the input that it overwrites.
  BufferId holder_of(BufferId stored) const { return ir.buffers[stored].binding; }
};

// Throws invalid_use for a graph that was moved from.
const GraphData& data_of(const Graph& graph);
GraphData& data_of(Graph& graph);
// The user's handle of a value.
Value value_of(const GraphData& graph, BufferId value);
// Has arithmetic on a fresh scalar or literal done in f64, whatever its other operand is.
void make_f64(Graph& graph, const Value& number);

// Sets GraphValue::sample, and returns the input.
Value with_sample(Graph& graph, const Value& input, std::vector<double> sample);

// Equal for graphs that compute the same from the same memory under the same names.
std::string key_of(const GraphData& graph);
// Whether its key would mean the same in another process.
bool is_portable(const GraphData& graph);

}  // namespace cudnnkit::detail
