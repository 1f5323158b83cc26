#include "runtime/fold_check.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/numbers.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double largest_f16 = 65504;
// Every weight down to a sixteenth of this is a normal f16.
constexpr double least_peak = 0x1p-10;

// The largest magnitude among `count` elements, `stride` apart. A NaN is the largest.
double peak_of(DataType type, const char* first, std::int64_t count, std::int64_t stride) {
  const std::size_t step = static_cast<std::size_t>(stride) * size_of(type);
  if (type == f16) {
    // Magnitudes are in the order of their bits, which is far quicker than converting each.
    std::uint16_t peak = 0;
    for (std::int64_t i = 0; i < count; ++i, first += step) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, first, sizeof bits);
      peak = std::max<std::uint16_t>(peak, bits & 0x7fff);
    }
    return load_number(f16, &peak);
  }
  double peak = 0;
  for (std::int64_t i = 0; i < count && !std::isnan(peak); ++i, first += step)
    peak = std::max(std::fabs(load_number(type, first)), peak);
  return peak;
}

}  // namespace

bool fits_f16(const Fold& fold, const TensorView& view, const char* buffer) {
  const bool has_channels = fold.channel_axis && *fold.channel_axis < view.dims.size();
  std::vector<double> peaks(has_channels ? view.dims[*fold.channel_axis] : 1);
  // Each run of elements goes along the longest axis that stays within one channel.
  Dims starts = view.dims;
  std::int64_t count = 1;
  std::int64_t stride = 0;
  std::optional<std::size_t> along;
  for (std::size_t axis = 0; axis < starts.size(); ++axis) {
    if (axis != fold.channel_axis && (!along || starts[axis] > starts[*along])) along = axis;
  }
  if (along) {
    count = std::exchange(starts[*along], 1);
    stride = view.strides[*along];
  }
  Dims index = filled(starts.size(), 0);
  do {
    const char* const first =
        buffer + (view.offset + offset_of(index, view.strides)) * size_of(view.type);
    const double peak = peak_of(view.type, first, count, stride);
    if (!(peak <= largest_f16)) return false;
    double& of_channel = peaks[has_channels ? index[*fold.channel_axis] : 0];
    of_channel = std::max(of_channel, peak);
  } while (advance(index, starts));
  return !fold.channel_axis || *std::min_element(peaks.begin(), peaks.end()) >= least_peak;
}

}  // namespace cudnnkit::detail
