#include "batches.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace mnist {

PixelStatistics measure(const Images& images) {
  std::uint64_t sum = 0;
  std::uint64_t squares = 0;
  for (const std::uint64_t pixel : images.pixels) {
    sum += pixel;
    squares += pixel * pixel;
  }
  const auto count = static_cast<double>(images.pixels.size());
  const double mean = static_cast<double>(sum) / count;
  const double variance = static_cast<double>(squares) / count - mean * mean;
  return {mean, std::sqrt(std::max(variance, 1.0))};  // The floor is for images of one shade.
}

void gather(const Images& images, const std::vector<std::int64_t>& order,
            const PixelStatistics& statistics, Batches& batches) {
  const auto mean = static_cast<float>(statistics.mean);
  const auto scale = static_cast<float>(1 / statistics.deviation);
  batches.images.resize(order.size() * pixels_per_image);
  batches.targets.assign(order.size() * classes, 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::uint8_t* image = &images.pixels[order[i] * pixels_per_image];
    std::transform(image, image + pixels_per_image, &batches.images[i * pixels_per_image],
                   [=](float pixel) { return (pixel - mean) * scale; });
    batches.targets[i * classes + images.labels[order[i]]] = 1;
  }
}

}  // namespace mnist
