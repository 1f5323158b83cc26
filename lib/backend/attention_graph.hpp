#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/operation_draft.hpp"

namespace cudnnkit::detail {

// Checks an attention's tensors, and writes its operations. cuDNN recognises attention by
// the order of these, and by which of their tensors are virtual.
class AttentionGraph {
 public:
  // Throws invalid_problem if the tensors or the options do not fit.
  explicit AttentionGraph(const AttentionSettings& attention);

  std::vector<backend::Operation> composite();
  // The same as one of cuDNN's SDPA operations.
  backend::Operation single();

 private:
  using Tensor = backend::Tensor;
  using OptionalTensor = std::optional<Tensor>;

  // Which of a matmul's sizes the lengths override.
  struct Overrides {
    OptionalTensor rows;
    OptionalTensor columns;
    OptionalTensor depth;
  };

  // Whether each key or value is a row or a column of its matrix.
  enum class Orientation { rows, columns };

  void check_tensors() const;
  void check_options() const;
  void check_sdpa_options() const;
  // Records the traits of this attention in one of its operations.
  void describe(backend::Operation& operation,
                std::shared_ptr<const AttentionPattern> pattern) const;
  double scale() const;
  Dims score_dims() const;
  Dims row_dims() const;

  Tensor step(PointwiseMode mode, const std::vector<Tensor>& operands, DataType type = f32);
  Tensor index(const Tensor& scores, std::int64_t axis);
  Tensor reduced(ReduceMode mode, const Tensor& x, const Tensor& y);
  Tensor product(const Tensor& a, const Tensor& b, const Tensor& c, const Overrides& overrides);
  Tensor swapped(const Tensor& x);
  Tensor loaded(const Tensor& pages, const Tensor& table, Orientation orientation);

  Tensor scores(const Tensor& transposed_keys);
  Tensor biased(Tensor scores);
  Tensor masked(Tensor scores);
  Tensor along_diagonal(Tensor index, PointwiseMode with_keys, PointwiseMode with_queries);
  Tensor dropout_mask();
  void key_gradient(const Tensor& weights, const Tensor& other, const Tensor& gradient);
  void forward();
  void backward();

  std::optional<ScoreModification> add_score_graph(OperationDraft& operation);
  void add_softmax(OperationDraft& operation) const;
  void add_forward_options(OperationDraft& operation) const;
  void add_backward_options(OperationDraft& operation) const;

  const AttentionSettings& given_;
  Checks check_;
  std::vector<backend::Operation> operations_;
  OptionalTensor over_cap_;  // The scaled scores over the soft cap.
};

}  // namespace cudnnkit::detail
