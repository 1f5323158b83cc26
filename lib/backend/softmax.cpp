#include <cudnnkit/backend/attention_parts.hpp>

#include "backend/operation_draft.hpp"

namespace cudnnkit::backend {

Operation SoftmaxBuilder::build() const {
  const detail::Checks check("softmax");
  check.rank(x_, 4, "batch, heads, rows and columns");
  const Dims& dims = x_.dims();
  const DataType compute = detail::real_compute_type({x_}, y_);
  for (const std::optional<Tensor>& each : {maxima_, sums_, statistics_}) {
    check.sizes(each, {dims[0], dims[1], dims[2], 1},
                detail::cat("one number for each row of ", detail::named(x_)));
    check.type(each, {compute});
  }
  check.sizes(sinks_, {1, dims[1], 1, 1}, "one sink for each head");
  check.type(sinks_, {compute});
  if (log_base_ != LogBase::e && !statistics_)
    check.refuse("log_base applies to the statistics. Ask for those too.");

  detail::OperationDraft operation("SOFTMAX", check.operation(), {9, 20, 0});
  if (log_base_ != LogBase::e)
    operation.needs("statistics in base 2", {9, 27, 0}).set("STATS_LOG2", true);
  return operation.reads("XDESC", x_)
      .reads("SINK_DESC", sinks_)
      .writes("YDESC", check.output_like(y_, x_, compute))
      .writes("MAX_DESC", maxima_)
      .writes("SUM_EXP_DESC", sums_)
      .writes("STATS_DESC", statistics_)
      .finish_or_decline(*this, compute);
}

}  // namespace cudnnkit::backend
