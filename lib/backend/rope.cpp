#include <cmath>
#include <cudnnkit/backend/attention_parts.hpp>

#include "backend/operation_draft.hpp"
#include "core/names.hpp"

namespace cudnnkit::backend {

Operation RopeBuilder::build() const {
  const detail::Checks check(detail::name_of(kind_));
  check.rank(x_, 4, "batch, heads, length and head size");
  check.rank(angles_, 4, "length, 1, 1 and the elements that turn");
  const std::int64_t width = angles_.dims()[3];
  check.sizes(angles_, {x_.dims()[2], 1, 1, width},
              detail::cat("the length of ", detail::named(x_)));
  check.type(angles_, {f32});
  if (width % 2 != 0 || width > x_.dims()[3]) {
    check.refuse("the last size of ", detail::named(angles_),
                 " must be even, and at most the head size of ", detail::named(x_), ".");
  }
  if (!std::isfinite(static_cast<float>(scale_))) check.refuse("the scale must be a finite f32.");

  const bool is_forward = kind_ == OperationKind::rope;
  const DataType compute = detail::real_compute_type({x_}, y_);
  return detail::OperationDraft(is_forward ? "ROPE_FWD" : "ROPE_BWD", check.operation(),
                                {9, is_forward ? 24 : 25, 0})
      .set("OUTPUT_SCALE", static_cast<float>(scale_))
      .set("ROPE_DIM", width)
      .reads(is_forward ? "XDESC" : "DYDESC", x_)
      .reads("FREQSDESC", angles_)
      .writes(is_forward ? "YDESC" : "DXDESC", check.output_like(y_, x_, compute))
      .finish_or_decline(*this, compute);
}

}  // namespace cudnnkit::backend
