#include <cudnnkit/backend/attention_parts.hpp>

#include "backend/operation_draft.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"

namespace cudnnkit::backend {

Operation BandMaskBuilder::build() const {
  const detail::Checks check("band_mask");
  check.rank(x_, 4, "batch, heads, queries and keys");
  detail::check_enumerator(corner_);
  const Dims& dims = x_.dims();
  const bool is_left = side_ == Side::left;
  if (keys_ < (is_left ? 1 : 0) || keys_ > detail::max_int32 / 2)
    check.refuse(is_left ? "a window holds from 1" : "a lookahead is from 0",
                 " to 2^30 - 1 keys, not ", keys_, ".");
  if (key_lengths_ && corner_ != Corner::bottom_right)
    check.refuse(
        "lengths move only a diagonal that ends at the bottom right. Leave out the corner.");
  const bool are_totals = key_lengths_ && key_lengths_->dims()[0] == dims[0] + 1;
  for (const std::optional<Tensor>& lengths : {query_lengths_, key_lengths_})
    check.counts(lengths, DataType::int32, 4, dims[0] + (are_totals ? 1 : 0), "each sample");

  const DataType compute = detail::real_compute_type({x_}, y_);
  // cuDNN keeps a score where row + shift >= column, or where column + bound > row.
  const std::int64_t spare =
      corner_ == Corner::bottom_right && !key_lengths_ ? dims[3] - dims[2] : 0;
  const std::int64_t bound = is_left ? keys_ - spare : keys_ + spare;
  detail::OperationDraft operation("DIAGONAL_BAND_MASK", check.operation(), {9, 20, 0});
  operation.set("COMPARISON_MODE", is_left ? CUDNN_POINTWISE_CMP_GT : CUDNN_POINTWISE_CMP_GE)
      .reads("XDESC", x_)
      .reads("BDESC", detail::fixed_number("hidden score", compute, 4, fill_));
  if (is_left || bound != 0) {
    operation.reads(is_left ? "LEFT_BOUND_DESC" : "SHIFT_RIGHT_BOUND_DESC",
                    detail::fixed_number("bound", DataType::int32, 4, static_cast<double>(bound)));
  }
  if (are_totals) operation.needs("cumulative lengths", {9, 24, 0});
  return operation.reads(are_totals ? "CU_SEQ_LEN_QDESC" : "SEQ_LEN_QDESC", query_lengths_)
      .reads(are_totals ? "CU_SEQ_LEN_KVDESC" : "SEQ_LEN_KVDESC", key_lengths_)
      .writes("YDESC", check.output_like(y_, x_, x_.type()))
      .finish_or_decline(*this, compute);
}

}  // namespace cudnnkit::backend
