#pragma once

// Turns the bytes of a data set into the floats that a network reads.
#include <cstdint>
#include <vector>

#include "idx.hpp"

namespace mnist {

struct PixelStatistics {
  double mean;
  double deviation;
};

PixelStatistics measure(const Images& images);

/// Images one after another, so that any run of them is a batch.
struct Batches {
  std::vector<float> images;   ///< [count, 1, 28, 28].
  std::vector<float> targets;  ///< [count, classes], one-hot.
};

/// Fills `batches` with the images that `order` lists, scaled to mean 0 and deviation 1.
/// It reuses the memory that `batches` has, since this is done for every epoch.
void gather(const Images& images, const std::vector<std::int64_t>& order,
            const PixelStatistics& statistics, Batches& batches);

}  // namespace mnist
