#pragma once

#include <cudnnkit/norm.hpp>
#include <optional>

#include "backend/operation_draft.hpp"

namespace cudnnkit::detail {

// How a norm divides x, as the sizes of its other tensors imply. cuDNN has no attribute for it.
struct NormShape {
  Dims statistics;
  Dims parameters;  // Of the scale and the bias.
};

struct NormHints {
  std::optional<backend::Tensor> parameter;
  std::optional<backend::Tensor> statistic;
  std::optional<std::int64_t> groups;
};

// Throws invalid_problem if the hints are too few, or do not fit x.
NormShape norm_shape(const Checks& check, NormMode mode, const backend::Tensor& x,
                     const NormHints& hints);

void check_running(const Checks& check, const backend::RunningStatistics& running,
                   const backend::Tensor& statistic);

}  // namespace cudnnkit::detail
