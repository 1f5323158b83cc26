// A 16-bit matmul on copies that zeros fill to rows of whole 16 bytes. The fast tensor-core kernels
// take no others.

#include <array>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "ops/unfold.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// 1 for a column-major matrix, and else 2.
std::size_t fastest_axis(const TensorView& matrix) {
  return matrix.dims[2] == 1 || (matrix.dims[1] > 1 && matrix.strides[1] == 1) ? 1 : 2;
}

Dims strides_along(std::size_t axis, const Dims& dims) {
  return (axis == 2 ? packed : transposed).strides(dims);
}

void pad_operand(Staging& staging, std::size_t i, std::int64_t rows, std::int64_t columns) {
  const TensorView given = staging.distinct(i);
  const Dims dims{given.dims[0], rows, columns};
  if (dims == given.dims && has_whole_rows(given.type, dims, given.strides) &&
      alignment_of(given) >= useful_alignment)
    return;
  const std::size_t axis = fastest_axis(given);
  const TensorView copy = staging.stand_in(i, given.type, dims, strides_along(axis, dims));
  // As an image, its channels are the fastest axis.
  const Dims order = axis == 2 ? Dims{0, 2, 1} : Dims{0, 1, 2};
  staging.before(
      {{{std::make_shared<Unfold>(1), {permuted(given, order)}, {permuted(copy, order)}}}});
  staging.tensor(i) = broadcast(copy, {staging.tensor(i).dims[0], rows, columns});
}

}  // namespace

Rewrites rewrite::pad_matmul(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul) return {};
  const TensorView& a = region.head().inputs[0];
  const TensorView& b = region.head().inputs[1];
  const TensorView& c = region.result();
  if (!has_tensor_cores(situation.card, a.type)) return {};

  // M, K and N. Each is padded if some matrix has its rows along it.
  const Dims given{a.dims[1], a.dims[2], b.dims[2]};
  Dims sizes = given;
  for (const std::size_t along : {fastest_axis(a) - 1, fastest_axis(b), 2 * (fastest_axis(c) - 1)})
    sizes[along] = round_up(sizes[along], aligned_length(a.type));
  if (sizes == given) return {};

  Staging staging(region, situation.buffers);
  pad_operand(staging, 0, sizes[0], sizes[1]);
  pad_operand(staging, 1, sizes[1], sizes[2]);
  const Dims product{c.dims[0], sizes[0], sizes[2]};
  if (product != c.dims) staging.cut_after_head(product, strides_along(fastest_axis(c), product));
  return {staging.finish("pad matrices", cat("zeros make M, K and N ", sizes))};
}

}  // namespace cudnnkit::detail
