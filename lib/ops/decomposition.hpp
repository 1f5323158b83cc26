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

  // From values for the memory of the body's inputs to values for that of its outputs. Those are
  // the last that it adds, and each is made by a cast. Throws NoDecomposition.
  std::vector<Value> run(const SubgraphBody& body, const std::vector<Value>& inputs);
  // How its results differ from an engine's by more than rounding, if they do.
  const std::optional<std::string>& departure() const { return departure_; }

 private:
  using Tensor = backend::Tensor;
  using OptionalTensor = std::optional<Tensor>;

  // decomposition.cpp
  void add(const backend::Operation& operation);
  [[noreturn]] void add(std::monostate) const;
  void add(const backend::MatmulBuilder& matmul);
  void add(const backend::GroupedMatmulBuilder& matmul);
  void add(const backend::GroupedMatmulBackwardBuilder& gradient);
  void add(const backend::ConvBuilder& conv);
  void add(const backend::PointwiseBuilder& pointwise);
  void add(const backend::ReduceBuilder& reduce);
  void add(const backend::RandomBuilder& random);
  [[noreturn]] void refuse(const std::string& why) const;
  // The first output of the current operation.
  const Tensor& result() const { return operation_->outputs().front(); }
  Value zero_past(const Value& x, std::int64_t axis, const std::optional<Value>& counts);
  // 0, 1, ... as an int64 vector.
  Value positions(std::int64_t count);
  // One seed for the library's generator.
  Value seed_of(const Value& seed, const OptionalTensor& offset);

  // decompose_memory.cpp
  void add(const backend::BlockScaleBuilder& scaling);
  void check_vectors() const;
  // The tensor's elements, in its own type or its decoded one. A by-value tensor has rank 0.
  Value stored(const Tensor& tensor);
  std::optional<Value> stored_if_given(const OptionalTensor& tensor) {
    return tensor ? std::optional(stored(*tensor)) : std::nullopt;
  }
  // The same in a type that the current operation computes on.
  Value number_or_value(const Tensor& tensor);
  // The same with the tensor's sizes.
  Value value(const Tensor& tensor);
  std::optional<Value> value_if_given(const OptionalTensor& tensor) {
    return tensor ? std::optional(value(*tensor)) : std::nullopt;
  }
  void define(const Tensor& tensor, const Value& value);
  Value from_memory(const Tensor& tensor, Value memory);
  Value to_memory(const Tensor& tensor);

  // decompose_movement.cpp
  void add(const backend::ReshapeBuilder& reshape);
  void add(const backend::TransposeBuilder& transpose);
  void add(const backend::SliceBuilder& slice);
  void add(const backend::ConcatBuilder& concat);
  void add(const backend::BandMatrixBuilder& band);
  void add(const backend::PagedLoadBuilder& load);
  // [B, heads, length, D]. A page that does not exist reads as zeros.
  Value gathered_pages(const Tensor& pages, const Tensor& table);

  // decompose_windows.cpp
  void add(const backend::PoolBuilder& pool);
  void add(const backend::ResampleBuilder& resample);

  // decompose_norms.cpp
  void add(const backend::NormBuilder& norm);
  void add(const backend::NormBackwardBuilder& norm);
  void add(const backend::ChannelSumsBuilder& sums);
  void add(const backend::BatchNormFinalizeBuilder& finalize);
  void add(const backend::BatchNormWeightsBuilder& weights);
  void update(const backend::RunningStatistics& running, const Value& mean, const Value& variance,
              std::int64_t count);

  // decompose_scores.cpp
  struct Lengths {
    Value queries;
    Value keys;
  };
  struct RowOutputs {
    OptionalTensor maxima;
    OptionalTensor sums;
    OptionalTensor statistics;
    backend::LogBase log_base;
  };
  void add(const backend::SoftmaxBuilder& softmax);
  void add(const backend::BandMaskBuilder& mask);
  void add(const backend::RopeBuilder& rope);
  // From each sample's lengths, or from their running totals.
  std::optional<Lengths> lengths_of(const OptionalTensor& queries, const OptionalTensor& keys,
                                    std::int64_t samples);
  // For each score, how many keys it lies past the diagonal.
  Value past_diagonal(const Value& scores, Corner corner, const std::optional<Lengths>& lengths);
  // A row with nothing but minus infinity gives zeros.
  Value softmax_of(const Value& x, const OptionalTensor& sinks, const RowOutputs& outputs);
  void define_statistics(const RowOutputs& outputs, const Value& natural);

  // decompose_attention.cpp
  void add(const Sdpa& sdpa);
  Attention options_of(const AttentionSettings& attention);
  // Each element `times` times in a row along an axis, up to `size` of them.
  Value repeated(const Value& x, std::int64_t axis, std::int64_t times, std::int64_t size);
  Value unpaged(const Tensor& tensor, const OptionalTensor& table, std::int64_t heads);
  Value modified(const Value& scores, const ScoreModification& modification);
  Value masked(Value scores, const Attention& options);
  void attend_on_all_scores(const Sdpa& sdpa, const Attention& options);

  Graph& graph_;
  const backend::Operation* operation_ = nullptr;
  DataType compute_type_ = f32;
  std::optional<std::string> departure_;
  // Both are by the identity of a tensor.
  std::unordered_map<const void*, Value> memories_;
  std::unordered_map<const void*, Value> values_;
};

// [B, H, ...] as [B, groups, H / groups, ...].
Dims in_groups(const Dims& dims, std::int64_t groups);
// The order that undoes a transpose.
Dims inverse_of(const Dims& order);

}  // namespace cudnnkit::detail
