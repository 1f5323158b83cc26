#pragma once

#include "core/strides.hpp"
#include "driver/versions.hpp"
#include "rewrite/rewrite.hpp"

// What the rewrites share.
namespace cudnnkit::detail {

// A region, with copies before it and after it.
class Staging {
 public:
  Staging(Region region, Buffers& buffers) : region_(std::move(region)), buffers_(buffers) {}

  Node& head() { return region_.nodes.front(); }
  // The head's two inputs are 0 and 1, and the region's final output is 2.
  TensorView& tensor(std::size_t i) {
    return i < 2 ? head().inputs[i] : region_.nodes.back().result();
  }
  // The part of a tensor that a copy must hold: all of it, less a matmul's repeated batches.
  TensorView distinct(std::size_t i);

  // A temporary to stand in for a tensor. One for a constant input is filled only once.
  TensorView stand_in(std::size_t i, DataType type, const Dims& dims, const Dims& strides);
  // Has the region work on `replacement`, where `window` of it is copied to or from `original`.
  void replace(std::size_t i, const TensorView& replacement, const TensorView& window,
               const TensorView& original);
  // The usual case of both: a copy of `distinct(i)` with these strides.
  void stage(std::size_t i, DataType type, const Dims& strides);
  // Has the product alone write a new temporary. The operations after it, or else a copy, read the
  // corner of that which has the old sizes.
  void cut_after_head(const Dims& dims, const Dims& strides);
  // The same, but they read `window` of it, whose sizes may split an old axis in two.
  void cut_after_head(const Dims& dims, const Dims& strides, const StridedDims& window);
  void before(Region region) { before_.push_back(std::move(region)); }

  bool changed() const { return !before_.empty() || !after_.empty(); }
  Rewrite finish(std::string name, std::string reason);

 private:
  Region region_;
  Buffers& buffers_;
  std::vector<Region> before_;
  std::vector<Region> after_;
};

// The tensors of a convolution or its gradient, under the names that they have going forward.
struct ConvTensors {
  const TensorView& x;
  const TensorView& w;
  const TensorView& y;
};
ConvTensors conv_tensors(const Node& conv);

// Whether both operands and the result of a region's matmul have rows of whole 16 bytes.
bool has_whole_rows(const Region& matmul);

// The layout in which a product would write its result, given that of its first operand.
Layout natural_layout(const Node& product);

// The sizes of a matmul's tensor, with its batch axes merged into one.
Dims as_one_batch(const Dims& dims);

// Whether a product has a tensor of 2^31 elements or more.
bool is_huge(const Node& product);
// Whether both operands of a rank-3 matmul repeat along its batch, which cuDNN cannot express.
bool repeats_product(const Node& product);
// Whether the card has no engine at all for the type of a product's operands.
bool lacks_type(ComputeCapability card, const Node& product);

// Tensor cores truncate as they accumulate, so the error of Precision::tf32x3 grows with the depth.
// Those of a V100 keep one bit less than those of a T4.
inline std::int64_t deepest_tf32x3(ComputeCapability card) {
  return sm_number(card) < 75 ? 2048 : 4096;
}

// A 16-bit product on f32 copies. TF32 holds such values exactly, so it is allowed where there is
// any.
Rewrite in_f32(const Situation& situation);

// Gives the head's result, and every tensor of the operations after it, new sizes.
// Nothing if a tensor in memory cannot take them.
std::optional<Region> reshape_results(Region region, const Dims& dims);

}  // namespace cudnnkit::detail
