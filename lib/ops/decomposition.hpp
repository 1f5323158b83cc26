#pragma once

#include <cudnnkit/graph.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/operation_state.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {

// Says which operation cannot be computed without cuDNN, and why.
class NoDecomposition : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Writes a graph of the builders as operations of a Graph. Each tensor, virtual or not, is rounded
// to its declared type.
class Decomposition {
 public:
  explicit Decomposition(Graph& graph) : graph_(graph) {}

  // From values for the body's inputs, of their types, to values for its outputs. Those are the
  // last that it adds, and each is made by a cast. Throws NoDecomposition.
  std::vector<Value> run(const SubgraphBody& body, const std::vector<Value>& inputs);

 private:
  using Tensor = backend::Tensor;

  void add(const backend::Operation& operation);
  [[noreturn]] void add(std::monostate) const;
  void add(const backend::MatmulBuilder& matmul);
  void add(const backend::ConvBuilder& conv);
  void add(const backend::PointwiseBuilder& pointwise);
  void add(const backend::ReduceBuilder& reduce);
  void add(const backend::PoolBuilder& pool);
  void add(const backend::ReshapeBuilder& reshape);
  void add(const backend::ConcatBuilder& concat);
  void add(const backend::NormBuilder& norm);
  void add(const backend::NormBackwardBuilder& norm);
  void add(const backend::ChannelSumsBuilder& sums);
  void add(const backend::BatchNormFinalizeBuilder& finalize);
  void add(const backend::BatchNormWeightsBuilder& weights);
  void add(const backend::SdpaBuilder& sdpa);
  // Whether Graph::attention has all its options.
  static bool has_graph_form(const backend::AttentionBuilder& attention);
  void add(const backend::AttentionBuilder& attention);

  [[noreturn]] void refuse(const std::string& why) const;
  // In the tensor's own type. A by-value tensor has rank 0.
  Value stored(const Tensor& tensor);
  // The same in a type that the current operation computes on.
  Value number_or_value(const Tensor& tensor);
  // The same with the tensor's sizes.
  Value value(const Tensor& tensor);
  std::optional<Value> value_if_given(const std::optional<Tensor>& tensor) {
    return tensor ? std::optional(value(*tensor)) : std::nullopt;
  }
  void define(const Tensor& tensor, const Value& value);

  Value zero_past(const Value& x, std::int64_t axis, const std::optional<Tensor>& counts);
  void update(const backend::RunningStatistics& running, const Value& mean, const Value& variance,
              std::int64_t count);

  Graph& graph_;
  const backend::Operation* operation_ = nullptr;
  DataType compute_type_ = f32;
  std::unordered_map<const void*, Value> values_;  // By tensor descriptor.
};

}  // namespace cudnnkit::detail
