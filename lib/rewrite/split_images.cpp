// A pooling of more images than cuDNN launches, as several.

#include "engines/engine_rules.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_images(const Situation& situation) {
  const Region& region = situation.region;
  // A multiple of 8 keeps each piece as well aligned as the first.
  constexpr std::int64_t step = most_pooled_images / 8 * 8;
  if (region.kind() != OperationKind::pool) return {};
  const std::int64_t images = region.head().result().dims[0];
  if (images <= most_pooled_images) return {};

  Rewrite rewrite{"split images", "cuDNN pools at most 65,535 images in one launch", {}};
  for (std::int64_t first = 0; first < images; first += step) {
    Node piece = region.head();
    for (TensorView* view : {&piece.inputs[0], &piece.result()}) {
      *view = sliced(*view, 0, first, std::min(step, images - first));
    }
    rewrite.regions.push_back({{std::move(piece)}});
  }
  return {rewrite};
}

}  // namespace cudnnkit::detail
