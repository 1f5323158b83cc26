#include <array>

#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite split_tf32(const Task& task, Buffers& buffers) {
  // Tensor cores truncate as they accumulate, so the error grows with the depth.
  constexpr std::int64_t deepest = 4096;
  const Op& head = task.head();
  if (!is_bare(task) || task.kind() != OperationKind::matmul || head.inputs[0].type != f32 ||
      head.precision != Precision::tf32x3 || head.inputs[0].dims[2] > deepest) {
    return std::nullopt;
  }
  // a b = low(a) high(b) + high(a) low(b) + high(a) high(b), less a term below f32's rounding.
  // The small terms go first, while the sum is still small enough to keep their bits. Infinities
  // enter only the last term: times a low part of 0 they would make NaN.
  constexpr std::array<std::array<Tf32Part, 3>, 2> parts{
      {{Tf32Part::low, Tf32Part::finite_high, Tf32Part::high},
       {Tf32Part::finite_high, Tf32Part::low, Tf32Part::high}}};
  Staging staging(task, buffers);
  for (std::size_t i = 0; i < 2; ++i) {
    const std::size_t axis = 2 - i;
    const Ref whole = staging.distinct(i);
    const std::int64_t depth = whole.dims[axis];
    Dims dims = whole.dims;
    dims[axis] *= 3;
    // TF32 engines are fastest with the depth contiguous in both operands.
    const Ref stacked =
        staging.stand_in(i, f32, dims, (i == 0 ? packed : transposed).strides(dims));
    Task split;
    for (const Tf32Part part : parts[i]) {
      const auto begin = static_cast<std::int64_t>(split.ops.size()) * depth;
      split.ops.push_back(copy_task(whole, sliced(stacked, axis, begin, depth)).ops[0]);
      split.ops.back().part = part;
    }
    staging.before(std::move(split));
    dims[0] = head.output.dims[0];
    staging.tensor(i) = broadcast(stacked, dims);
  }
  staging.head().precision = Precision::tf32;
  return staging.finish("tf32x3", "three TF32 products of high and low parts");
}

}  // namespace cudnnkit::detail
