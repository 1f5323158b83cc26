#include <algorithm>
#include <cudnnkit/backend/block_scale.hpp>
#include <vector>

#include "backend/operation_draft.hpp"
#include "backend/tensor_state.hpp"
#include "core/names.hpp"

namespace cudnnkit::backend {

Operation BlockScaleBuilder::build() const {
  const detail::Checks check(detail::name_of(kind_));
  const bool quantizes = kind_ == OperationKind::quantize;
  Dims blocks = detail::blocks_in(check.operation(), detail::named(x_), block_);
  const bool is_tiled = detail::state_of(scales_).reordering != Reordering::none;
  // Reordered scales are padded to whole tiles.
  for (std::size_t axis = 0; is_tiled && axis < std::min(blocks.size(), scales_.dims().size());
       ++axis)
    blocks[axis] = std::max(blocks[axis], scales_.dims()[axis]);
  check.sizes(scales_, blocks, detail::cat(detail::named(x_), " in blocks of ", block_));
  const Tensor y = check.output_like(y_, x_, f32);
  detail::check_code_type(check.operation(), detail::named(quantizes ? y : x_),
                          (quantizes ? y : x_).type());
  const std::int64_t longest = *std::max_element(block_.begin(), block_.end());
  if (quantizes && longest != element_count(block_))
    check.refuse("the block ", block_, " may be longer than 1 along only one axis.");

  detail::OperationDraft operation(quantizes ? "BLOCK_SCALE_QUANTIZE" : "BLOCK_SCALE_DEQUANTIZE",
                                   check.operation(), {9, 7, 0});
  const Dims sizes = quantizes ? Dims{longest} : block_;
  operation
      .set_as("BLOCK_SIZE", "CUDNN_TYPE_INT32",
              std::vector<std::int32_t>(sizes.begin(), sizes.end()))
      .set("MATH_PREC", CUDNN_DATA_FLOAT)
      .reads("XDESC", x_);
  if (quantizes) {
    operation.writes("YDESC", y).writes("SCALE_DESC", scales_);
  } else {
    operation.reads("SCALE_DESC", scales_).writes("YDESC", y);
  }
  return operation.finish_or_decline(*this);
}

}  // namespace cudnnkit::backend
