#include <cudnnkit/backend/grouped_matmul.hpp>

#include "backend/operation_draft.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::backend {

Operation GroupedMatmulBuilder::build() const {
  const detail::Checks check("grouped_matmul");
  const detail::Named tokens = detail::named(tokens_);
  const detail::Named weights = detail::named(weights_);
  check.rank(tokens_, 3, "1, tokens and features");
  check.rank(weights_, 3, "experts, input features and output features");
  check.rank(order_, 3, "1, tokens and 1");
  check.sizes(tokens_, {1, tokens.dims[1], weights.dims[1]}, detail::cat(weights));
  check.same_type(tokens_, weights_);
  check.counts(starts_, DataType::int32, 3, weights.dims[0], "each expert");
  const std::int64_t rows = order_ && !ranks_ ? order_->dims()[1] : tokens.dims[1];
  for (const std::optional<Tensor>& list : {order_, ranks_}) {
    check.sizes(list, {1, rows, 1}, "one number for each row of the result");
    check.type(list, {DataType::int32});
  }
  check.sizes(y_, {1, rows, weights.dims[2]}, detail::cat(tokens, " and ", weights));
  if (ranks_ && (top_k_ < 1 || top_k_ > weights.dims[0]))
    check.refuse("top_k must be from 1 to the ", weights.dims[0], " experts, not ", top_k_, ".");
  detail::require_cudnn("a grouped matmul", {9, 15, 0});

  detail::OperationDraft operation("CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_DESCRIPTOR",
                                   check.operation());
  const auto mode = detail::cudnn_value<std::int32_t>(
      detail::cat("CUDNN_MOE_GROUPED_MATMUL_MODE_", ranks_   ? "SCATTER"
                                                    : order_ ? "GATHER"
                                                             : "NONE"));
  operation.descriptor().set_raw(
      detail::AttributeName("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MODE").value,
      detail::cudnn_value<cudnnBackendAttributeType_t>("CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE"), 1,
      &mode);
  if (order_) {
    const auto top_k = static_cast<std::int32_t>(ranks_ ? top_k_ : 1);
    operation.descriptor().set_raw(
        detail::AttributeName("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOP_K").value,
        CUDNN_TYPE_INT32, 1, &top_k);
  }
  return operation.set("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MATH_PREC", CUDNN_DATA_FLOAT)
      .reads("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC", tokens_)
      .reads("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_WEIGHT_DESC", weights_)
      .reads("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC", starts_)
      .reads("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC", order_)
      .reads("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_KS_DESC", ranks_)
      .writes("CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_OUTPUT_DESC", y_)
      .finish();
}

}  // namespace cudnnkit::backend
