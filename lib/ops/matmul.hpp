#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (a, b).
struct Matmul final : OperatorOf<Matmul, Family::product> {
  static constexpr const char* stored_name = "matmul";

  void fields(FieldVisitor& /*field*/) override {}
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return OperationKind::matmul; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
};

}  // namespace cudnnkit::detail
