#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/graph_state.hpp"
#include "backend/tensor_memory.hpp"
#include "graph/graph_data.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// What is known of a graph of the builders, whichever card it was built for.
struct SubgraphBody {
  GraphRecipe recipe;
  // The tensors that a run binds, in the order of first use. One that a convolution blends with
  // its own old contents is in both lists.
  std::vector<backend::Tensor> inputs;
  std::vector<backend::Tensor> outputs;
  std::string fingerprint;
  std::string raw_parts;
  std::string title;

  // The decomposition as a graph of its own, with a value for each of the tensors above.
  std::optional<Graph> decomposition;
  std::vector<Value> input_values;
  std::vector<Value> output_values;
  // Why there is none, if there is none.
  std::string lack;
  // How it differs from cuDNN's engines by more than rounding, if it does. It is then always taken,
  // so that graphs which must agree do.
  std::optional<std::string> departure;
};

// A graph of the builders, run by one engine exactly as it was given. Its operands and results are
// its body's inputs and outputs.
struct Subgraph final : OperatorOf<Subgraph, Family::opaque> {
  static constexpr const char* stored_name = "subgraph";
  // Equal bodies of one Graph share a number, by which a stored plan finds its body again.
  std::int64_t number = 0;
  std::shared_ptr<const SubgraphBody> body;

  void fields(FieldVisitor& field) override { field("number", number); }
  std::string title(const Node& /*node*/) const override { return body ? body->title : name(); }
  std::optional<DataType> result_type(std::size_t result) const override {
    return memory_of(body->outputs.at(result)).type;
  }
  void lower(Lowering& lowering) const override;

  // The node's views in the order of the graph's bound tensors.
  TensorViews bound_views(const Node& node) const;
  bool may_overwrite(std::size_t output, std::size_t input) const {
    return detail::may_overwrite(body->recipe.operations, body->outputs[output],
                                 body->inputs[input]);
  }
};

std::shared_ptr<const SubgraphBody> body_of(const backend::OperationGraph& graph);

// The Graph that computes what `graph` does, from and to the same memory.
Graph graph_of(const backend::OperationGraph& graph);

}  // namespace cudnnkit::detail
