#pragma once

#include <cudnnkit/graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Whether a mean is subtracted. An RMS norm has none.
enum class Centring { mean, none };
const std::vector<std::string>& names_of(Centring);

// Operands (x, [scale], [bias], epsilon); the scale and the bias have the rank of x. Results (y,
// inverse variance) and, with a mean, (mean, biased variance); a lowered node may lack the later
// ones. Each statistic is of a block of x, so that `statistics` divide the sizes of x. Only along
// axis 1 may a block be neither one element nor the whole axis.
struct Normalization final : OperatorOf<Normalization, Family::normalization> {
  static constexpr const char* stored_name = "norm";
  enum Result : std::size_t { y, inverse_variance, mean, variance };

  Dims statistics;
  Centring centring = Centring::mean;
  Presence scale = Presence::absent;
  Presence bias = Presence::absent;

  void fields(FieldVisitor& field) override {
    field("statistics", statistics)("centring", centring)("scale", scale)("bias", bias);
  }
  std::string title(const Node& /*node*/) const override {
    return centring == Centring::mean ? "norm" : "rms norm";
  }
  std::size_t data_operands(std::size_t operands) const override { return operands - 1; }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::norm; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
};

// Whether f32 sums a constant row of x with no rounding, so that its mean needs no correction.
bool has_exact_mean(const TensorView& x, const Dims& rows);

// Adds the node with no checks, and returns its results.
std::vector<Value> add_norm(Graph& graph, const Value& x, const Dims& statistics, Centring centring,
                            const Norm::Affine& affine, const Value& epsilon);

// The running mean and variance after one step, from the batch's mean and biased variance of
// `count` values.
std::pair<Value, Value> moved_statistics(Graph& graph, const std::pair<Value, Value>& running,
                                         const std::pair<Value, Value>& batch,
                                         const Value& momentum, std::int64_t count);

}  // namespace cudnnkit::detail
