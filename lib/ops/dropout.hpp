#pragma once

#include <cmath>
#include <cudnnkit/graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Whether each element survives dropout. In a graph its operand is the int64 seed, and an element's
// number is its place in logical order. Once lowered, that is the sum of two more operands.
struct DropoutMask final : OperatorOf<DropoutMask, Family::elementwise> {
  static constexpr const char* stored_name = "dropout";

  double probability = 0;
  // If this is not 0, each element is an int32 with that many random bits instead.
  std::int64_t bits = 0;

  DropoutMask() = default;
  explicit DropoutMask(double of_dropping) : probability(of_dropping) {}

  void fields(FieldVisitor& field) override {
    field("probability", probability).added("bits", bits);
  }
  std::string title(const Node& /*node*/) const override {
    return bits > 0 ? "random bits" : "dropout mask";
  }
  std::optional<DataType> result_type(std::size_t /*result*/) const override {
    return bits > 0 ? DataType::int32 : DataType::boolean;
  }
  void lower(Lowering& lowering) const override;
  ElementFunction element_function() const override {
    if (bits > 0) return {"random_bits", {static_cast<double>(bits)}, 16};
    return {"survives", {std::floor(probability * 0x1p53)}, 16};
  }
  Numbers numbers() const override { return Numbers::whole; }

  // For elements whose numbers are `first` plus their offsets under `strides`.
  Node node(Buffers& buffers, const TensorView& seed, const Dims& strides, std::int64_t first,
            const TensorView& result) const;
};

class NodeDraft;

// Throws unless the probability is valid, and that operand of the draft is one number.
void check_dropout(const NodeDraft& draft, double probability, std::size_t seed);
// As the operand of a DropoutMask. It adds up to four values to the graph, and more for a seed
// that is computed from scalars.
Value as_seed(Graph& graph, const Value& seed);
// `seed` is what that gave.
Value add_draw(Graph& graph, const DropoutMask& op, const Value& seed, const Dims& dims);

}  // namespace cudnnkit::detail
