#include "backend/norm_shape.hpp"

#include "core/names.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;

NormShape layer_shape(const Checks& check, NormMode mode, const Tensor& x, const NormHints& hints) {
  const std::optional<Tensor>& hint = hints.parameter ? hints.parameter : hints.statistic;
  if (!hint)
    check.refuse("nothing says which axes of ", named(x),
                 " to normalize. Give a scale or the statistics.");
  check.rank(hint, x.dims().size(), "that of x, with size 1 along the axes that it lacks");
  NormShape shape{x.dims(), x.dims()};
  for (std::size_t axis = 0; axis < x.dims().size(); ++axis) {
    if (axis == 0 && mode == NormMode::adaptive_layer) continue;
    const bool normalized = (hint->dims()[axis] > 1) == hints.parameter.has_value();
    (normalized ? shape.statistics : shape.parameters)[axis] = 1;
  }
  return shape;
}

}  // namespace

NormShape norm_shape(const Checks& check, NormMode mode, const Tensor& x, const NormHints& hints) {
  check_enumerator(mode);
  if (hints.groups && mode != NormMode::group)
    check.refuse("only a group norm has groups. Leave them out, or use NormMode::group.");
  if (mode == NormMode::layer || mode == NormMode::rms || mode == NormMode::adaptive_layer)
    return layer_shape(check, mode, x, hints);
  if (mode == NormMode::group && !hints.groups && !hints.statistic)
    check.refuse("nothing says how many groups ", named(x), " has. Set groups.");
  const std::int64_t groups = hints.groups.value_or(
      mode == NormMode::group && hints.statistic ? hints.statistic->dims()[1] : 1);
  NormShape shape;
  shape.parameters = per_channel(x.dims());
  shape.statistics = channel_statistics(check.operation(), mode, named(x), groups);
  return shape;
}

void check_running(const Checks& check, const backend::RunningStatistics& running,
                   const Tensor& statistic) {
  for (const Tensor& tensor :
       {running.mean, running.variance, running.new_mean, running.new_variance}) {
    check.sizes_like(tensor, statistic);
    check.type(tensor, {statistic.type()});
  }
  check.residence(running.momentum, backend::Residence::by_value);
  check.rank(running.momentum, statistic.dims().size(), "that of x");
  check.type(running.momentum, {f32, f64});
}

}  // namespace cudnnkit::detail
