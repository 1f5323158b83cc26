#pragma once

#include <cudnnkit/graph.hpp>
#include <optional>

#include "ir/region.hpp"

namespace cudnnkit::detail {

class ProblemWriter;

// (code - zero point) * scale, rounded to a type. Operands (bytes, [scales], [zero points]), all of
// the result's rank. The last two have an element for each block, or one along an axis.
struct Dequantize final : OperatorOf<Dequantize, Family::other> {
  static constexpr const char* stored_name = "dequantize";
  static constexpr std::int64_t unpaired = -1;

  DataType code = DataType::int8;
  std::int64_t paired_axis = unpaired;  // Along it, each byte has two codes.
  Dims block;
  Presence scales = Presence::absent;
  Presence zero_points = Presence::absent;
  DataType to = f32;

  // Null if there is none. `first` is the position of the bytes among the operands.
  template <class Operand>
  const Operand* scales_in(const std::vector<Operand>& operands, std::size_t first = 0) const {
    return scales == Presence::given ? &operands[first + 1] : nullptr;
  }
  template <class Operand>
  const Operand* zero_points_in(const std::vector<Operand>& operands) const {
    return zero_points == Presence::given ? &operands.back() : nullptr;
  }
  // Writes the members that codes.cu needs, and the operands from the bytes on.
  void describe(ProblemWriter& problem, const TensorViews& operands, std::size_t first) const;

  void fields(FieldVisitor& field) override;
  std::string title(const Node& /*node*/) const override {
    return scales == Presence::given ? name() : "decode";
  }
  std::optional<DataType> result_type(std::size_t /*result*/) const override { return to; }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 1; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

// Quantized numbers in a Graph.
struct Codes {
  Value bytes;  // Of one byte each.
  DataType type;
  std::optional<std::size_t> paired_axis{};
};

struct BlockFactors {
  Value scales;
  Dims block;  // Along the last axes.
  std::optional<Value> zero_points{};
};

// The numbers as they are, in the narrowest type that a Graph computes on and that holds them all.
Value decoded(Graph& graph, const Codes& codes);
Value add_dequantize(Graph& graph, const Codes& codes, const BlockFactors& factors, DataType to);

}  // namespace cudnnkit::detail
