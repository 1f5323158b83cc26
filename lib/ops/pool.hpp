#pragma once

#include <cudnnkit/pool.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (x) forward, and (dy, x) backward.
struct Pooling final : OperatorOf<Pooling, Family::other> {
  static constexpr const char* stored_name = "pool";

  OperationKind direction = OperationKind::pool;  // Or pool_backward.
  Pool geometry{PoolMode::max, 1};                // With one value for each spatial dimension.

  Pooling() = default;
  Pooling(OperationKind kind, const Pool& pool) : direction(kind), geometry(pool) {}

  bool is_forward() const { return direction == OperationKind::pool; }

  void fields(FieldVisitor& field) override;
  std::string title(const Node& node) const override;
  bool commutes_with_rounding(DataType /*type*/) const override {
    return is_forward() && geometry.mode() == PoolMode::max;
  }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return direction; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  // The gradient of an average needs no x.
  std::size_t cudnn_input_count(const Node& /*node*/) const override { return 1; }
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region) const override;
};

}  // namespace cudnnkit::detail
