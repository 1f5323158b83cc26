#pragma once

#include "glue/instructions.hpp"
#include "ops/dequantize.hpp"

namespace cudnnkit::detail {

// A few rows by weights of 16 bits, or by quantized ones, which are unpacked in registers. The
// operands are x [M, K], and then those of `weights` for [K, N]. Only a pass or a rewrite makes it.
struct PackedMatmul final : OperatorOf<PackedMatmul, Family::other> {
  static constexpr const char* stored_name = "packed_matmul";

  Dequantize weights;
  Instructions instructions = Instructions::scalar;
  // With a gate, the result has half the columns: the activation of one half times the other.
  Presence gate = Presence::absent;
  PointwiseMode activation = PointwiseMode::identity;
  std::int64_t activated_half = 0;

  // Whether the kernel can read these bytes, and beats expanding them first for this many rows.
  bool suits(std::int64_t rows, const TensorView& bytes) const;
  // Whether it can read this x as it lies.
  static bool reads(const TensorView& x);

  void fields(FieldVisitor& field) override {
    weights.fields(field);
    field("instructions", instructions)("gate", gate)("activation", activation);
    field("activated_half", activated_half);
  }
  std::string title(const Node& node) const override;
  bool multiplies() const override { return true; }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 1; }
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

// The same as a bare matmul of up to 8 rows by 16-bit weights, if the kernel can read its tensors
// as they lie.
std::optional<Node> as_few_rows(const Node& matmul, const Policy& policy, ComputeCapability card);

}  // namespace cudnnkit::detail
