#include <cudnnkit/backend/grouped_matmul.hpp>

#include "backend/operation_draft.hpp"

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
  const DataType compute = detail::real_compute_type({tokens_}, y_);
  const Tensor y =
      check.output(y_, {1, rows, weights.dims[2]}, detail::cat(tokens, " and ", weights), compute);
  if (ranks_ && (top_k_ < 1 || top_k_ > weights.dims[0]))
    check.refuse("top_k must be from 1 to the ", weights.dims[0], " experts, not ", top_k_, ".");

  const char* const mode = ranks_ ? "SCATTER" : order_ ? "GATHER" : "NONE";
  detail::OperationDraft operation("MOE_GROUPED_MATMUL", check.operation(), {9, 15, 0});
  operation.set_as(
      "MODE", "CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE",
      {detail::cudnn_value<std::int32_t>(detail::cat("CUDNN_MOE_GROUPED_MATMUL_MODE_", mode))});
  if (order_)
    operation.set_as("TOP_K", "CUDNN_TYPE_INT32", {static_cast<std::int32_t>(ranks_ ? top_k_ : 1)});
  return operation.set("MATH_PREC", CUDNN_DATA_FLOAT)
      .reads("TOKEN_DESC", tokens_)
      .reads("WEIGHT_DESC", weights_)
      .reads("FIRST_TOKEN_OFFSET_DESC", starts_)
      .reads("TOKEN_INDEX_DESC", order_)
      .reads("TOKEN_KS_DESC", ranks_)
      .writes("OUTPUT_DESC", y)
      .finish_or_decline(*this, compute);
}

Operation GroupedMatmulBackwardBuilder::build() const {
  const detail::Checks check("grouped_matmul_backward");
  for (const Tensor& tensor : {dy_, tokens_}) {
    check.rank(tensor, 3, "1, tokens and features");
    check.sizes(tensor, {1, tokens_.dims()[1], tensor.dims()[2]}, "one row for each token");
  }
  check.same_type(tokens_, dy_);
  check.counts(starts_, DataType::int32, 3, starts_.dims()[0], "each expert");
  const DataType compute = detail::real_compute_type({tokens_}, dw_);
  const Tensor dw = check.output(dw_, {starts_.dims()[0], tokens_.dims()[2], dy_.dims()[2]},
                                 "the experts, and the features of the tokens and of dy", compute);
  return detail::OperationDraft("MOE_GROUPED_MATMUL_BWD", check.operation(), {9, 22, 0})
      .set("MATH_PREC", CUDNN_DATA_FLOAT)
      .reads("DOUTPUT_DESC", dy_)
      .reads("TOKEN_DESC", tokens_)
      .reads("FIRST_TOKEN_OFFSET_DESC", starts_)
      .writes("DWEIGHT_DESC", dw)
      .finish_or_decline(*this, compute);
}

}  // namespace cudnnkit::backend
