#include "backend/engine_rules.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {

MaybeRewrite split_images(const Task& task) {
  // A multiple of 8 keeps each piece as well aligned as the first.
  constexpr std::int64_t step = most_pooled_images / 8 * 8;
  if (task.kind() != OperationKind::pool) return std::nullopt;
  const std::int64_t images = task.head().output.dims[0];
  if (images <= most_pooled_images) return std::nullopt;

  Rewrite rewrite{"split images", "cuDNN pools at most 65,535 images in one launch", {}};
  for (std::int64_t first = 0; first < images; first += step) {
    Op piece = task.head();
    for (Ref* ref : {&piece.inputs[0], &piece.output}) {
      *ref = sliced(*ref, 0, first, std::min(step, images - first));
    }
    rewrite.tasks.push_back({{std::move(piece)}});
  }
  return rewrite;
}

}  // namespace cudnnkit::detail
