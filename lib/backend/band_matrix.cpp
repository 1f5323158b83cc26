#include <cudnnkit/backend/attention.hpp>

#include "backend/operation_draft.hpp"
#include "core/names.hpp"
#include "driver/versions.hpp"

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
  detail::require_cudnn("a band matrix", {9, 10, 0});

  const char* const stem = kind_ == OperationKind::expand_band ? "OPERATION_EXPAND_BAND_MATRIX_"
                                                               : "OPERATION_CONTRACT_BAND_MATRIX_";
  const auto attribute = [&](const char* name) {
    return detail::AttributeName(detail::cat("CUDNN_ATTR_", stem, name).c_str());
  };
  return detail::OperationDraft(detail::cat("CUDNN_BACKEND_", stem, "DESCRIPTOR").c_str(),
                                check.operation())
      .set(attribute("LOWER_BANDWIDTH"), band_.lower)
      .set(attribute("UPPER_BANDWIDTH"), band_.upper)
      .set(attribute("AXIS"), axis)
      .set(attribute("PAD_VALUE"), static_cast<float>(fill_))
      .reads(attribute("XDESC"), x_)
      .writes(attribute("YDESC"), y_)
      .finish();
}

}  // namespace cudnnkit::backend
