#include <algorithm>
#include <cudnnkit/backend/block_scale.hpp>
#include <vector>

#include "backend/operation_draft.hpp"
#include "backend/tensor_state.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::backend {

Operation BlockScaleBuilder::build() const {
  const detail::Checks check(detail::name_of(kind_));
  const bool quantizes = kind_ == OperationKind::quantize;
  const std::size_t rank = x_.dims().size();
  const auto is_unfit = [](std::int64_t size) { return size < 1 || size > detail::max_int32; };
  if (block_.empty() || block_.size() > rank ||
      std::any_of(block_.begin(), block_.end(), is_unfit)) {
    check.refuse("the block ", block_,
                 " must give a size of 1 or more for some of the last axes of ", detail::named(x_),
                 ".");
  }
  Dims blocks = x_.dims();
  for (std::size_t i = 0; i < block_.size(); ++i) {
    std::int64_t& size = blocks[rank - block_.size() + i];
    size = detail::divide_up(size, block_[i]);
  }
  // Reordered scales are padded to whole tiles.
  if (detail::is_plainly_strided(scales_))
    check.sizes(scales_, blocks, detail::cat(detail::named(x_), " in blocks of ", block_));
  check.sizes_like(y_, x_);
  check.type(quantizes ? y_ : x_, {DataType::fp8_e4m3, DataType::fp8_e5m2, DataType::fp4_e2m1,
                                   DataType::int4, DataType::uint4, DataType::int8});
  const std::int64_t longest = *std::max_element(block_.begin(), block_.end());
  if (quantizes && longest != element_count(block_))
    check.refuse("the block ", block_, " may be longer than 1 along only one axis.");
  detail::require_cudnn("block scaling", {9, 7, 0});

  if (quantizes) {
    if (rank == 3 && detail::is_plainly_strided(scales_)) {
      check.refuse(
          "cuDNN writes the scales of a rank-3 tensor only in tiles. Give ", detail::named(scales_),
          " the reordering f8_128x4, with its rows rounded up to 128 and its blocks to 4.");
    }
    const auto size = static_cast<std::int32_t>(longest);
    detail::OperationDraft operation("CUDNN_BACKEND_OPERATION_BLOCK_SCALE_QUANTIZE_DESCRIPTOR",
                                     check.operation());
    operation.descriptor().set_raw(
        detail::AttributeName("CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_BLOCK_SIZE").value,
        CUDNN_TYPE_INT32, 1, &size);
    return operation.set("CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_MATH_PREC", CUDNN_DATA_FLOAT)
        .reads("CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_XDESC", x_)
        .writes("CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_YDESC", y_)
        .writes("CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_SCALE_DESC", scales_)
        .finish();
  }
  const std::vector<std::int32_t> sizes(block_.begin(), block_.end());
  detail::OperationDraft operation("CUDNN_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR",
                                   check.operation());
  operation.descriptor().set_raw(
      detail::AttributeName("CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE").value,
      CUDNN_TYPE_INT32, sizes.size(), sizes.data());
  return operation.set("CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_MATH_PREC", CUDNN_DATA_FLOAT)
      .reads("CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_XDESC", x_)
      .reads("CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_SCALE_DESC", scales_)
      .writes("CUDNN_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC", y_)
      .finish();
}

}  // namespace cudnnkit::backend
