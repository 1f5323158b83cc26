#pragma once

#include <cudnnkit/graph.hpp>
#include <cudnnkit/pool.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (x) forward, and (dy, x) backward. The gradient of an average may lack x.
struct Pooling final : OperatorOf<Pooling, Family::other> {
  static constexpr const char* stored_name = "pool";

  OperationKind direction = OperationKind::pool;  // Or pool_backward.
  Pool geometry{PoolMode::max, 1};                // With one value for each spatial dimension.

  // A forward max pooling may give where its maxima are, and its gradient may take that for x.
  enum class Yield { values, indices };
  Yield yields = Yield::values;

  Pooling() = default;
  Pooling(OperationKind kind, const Pool& pool) : direction(kind), geometry(pool) {}

  bool is_forward() const { return direction == OperationKind::pool; }

  void fields(FieldVisitor& field) override;
  std::string title(const Node& node) const override;
  bool commutes_with_rounding(DataType /*type*/) const override {
    return is_forward() && geometry.mode() == PoolMode::max && yields == Yield::values;
  }
  std::optional<DataType> result_type(std::size_t /*result*/) const override {
    return is_forward() && yields == Yield::indices ? std::optional(DataType::int64) : std::nullopt;
  }
  bool keeps_layout() const override { return true; }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return direction; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  // The gradient of an average needs no x.
  std::size_t cudnn_input_count(const Node& /*node*/) const override { return 1; }
  backend::Operation to_cudnn(const std::vector<backend::Tensor>& inputs,
                              const std::vector<backend::Tensor>& outputs) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

const std::vector<std::string>& names_of(Pooling::Yield);

Value average_pool_backward(Graph& graph, const Value& dy, const Dims& x_dims, const Pool& pool);
// `indices` are as Graph::max_pool_indices gives them. One that is outside its window is ignored.
Value max_pool_backward(Graph& graph, const Value& dy, const Value& indices, const Dims& x_dims,
                        const Pool& pool);

}  // namespace cudnnkit::detail
