#include <cudnnkit/backend/attention_parts.hpp>

#include "backend/operation_draft.hpp"
#include "core/names.hpp"

namespace cudnnkit::backend {

Operation BandMatrixBuilder::build() const {
  const detail::Checks check(detail::name_of(kind_));
  const std::size_t axis = detail::resolve_axis(check.operation(), detail::named(x_), axis_);
  if (band_.lower < 0 || band_.upper < 0)
    check.refuse("the band has ", band_.lower, " and ", band_.upper,
                 " diagonals, but neither may be negative.");
  check.rank(y_, x_.dims().size(), "that of x");
  Dims dims = x_.dims();
  dims[axis] = y_.dims()[axis];
  check.sizes(y_, dims,
              detail::cat(detail::named(x_), ", from which only axis ", axis, " may differ"));

  return detail::OperationDraft(
             kind_ == OperationKind::expand_band ? "EXPAND_BAND_MATRIX" : "CONTRACT_BAND_MATRIX",
             check.operation(), {9, 10, 0})
      .set("LOWER_BANDWIDTH", band_.lower)
      .set("UPPER_BANDWIDTH", band_.upper)
      .set("AXIS", axis)
      .set("PAD_VALUE", static_cast<float>(fill_))
      .reads("XDESC", x_)
      .writes("YDESC", y_)
      .finish_or_decline(*this, detail::real_compute_type({x_, y_}));
}

}  // namespace cudnnkit::backend
