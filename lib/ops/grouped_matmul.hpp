#pragma once

#include "glue/instructions.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// The matmuls of a mixture of experts. The operands are (tokens [T, K], weights [E, K, N], starts
// [E]), or for the gradient of the weights, (tokens, dy [T, N], starts).
struct GroupedMatmul final : OperatorOf<GroupedMatmul, Family::other> {
  static constexpr const char* stored_name = "grouped_matmul";

  OperationKind direction = OperationKind::grouped_matmul;
  Instructions instructions = Instructions::scalar;  // Set by `lower`.

  bool is_forward() const { return direction == OperationKind::grouped_matmul; }

  void fields(FieldVisitor& field) override {
    field("direction", direction)("instructions", instructions);
  }
  std::string title(const Node& /*node*/) const override { return name_of(direction); }
  bool multiplies() const override { return true; }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 2; }
  std::optional<std::int64_t> feature_axis() const override { return -1; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

}  // namespace cudnnkit::detail
