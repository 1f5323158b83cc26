#pragma once

#include "glue/instructions.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (a, b).
struct Matmul final : OperatorOf<Matmul, Family::product> {
  static constexpr const char* stored_name = "matmul";

  Instructions instructions = Instructions::scalar;  // Set by the rewrite that gives it to glue.

  void fields(FieldVisitor& field) override { field.added("instructions", instructions); }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::matmul; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  // Only for a region that a rewrite has given to glue.
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

// Whether the operands of a rank-3 matmul lie so that its kernel in glue can fetch them quickly.
bool suits_matmul_kernel(const Region& matmul);

}  // namespace cudnnkit::detail
