#include "ops/encode.hpp"

#include <algorithm>
#include <cmath>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Mode = PointwiseMode;

double largest_of(DataType code) {
  if (code == DataType::fp4_e2m1) return 6;
  if (is_coded(code)) return code == DataType::int4 ? 7 : 15;
  return rounded(code, HUGE_VAL);
}

// The least number of the type that is not below x, which must not be negative.
Value rounded_up(Graph& graph, const Value& x, DataType type) {
  Value nearest = graph.cast(x, type);
  if (type == f32 || type == f64) return nearest;
  // This much more is between half a step and one and a half, and so rounds to the next number.
  const TypeTraits& traits = traits_of(type);
  const Value wide = graph.cast(nearest, f32);
  const Value more = graph.pointwise(
      Mode::max, graph.mul(wide, graph.literal(1 + std::ldexp(0.625, -traits.mantissa_bits))),
      graph.add(wide, graph.literal(traits.underflow_step)));
  return graph.cast(graph.pointwise(Mode::select, more, wide, graph.pointwise(Mode::less, wide, x)),
                    type);
}

}  // namespace

void Encode::lower(Lowering& lowering) const {
  const TensorView x = lowering.node().inputs[0];
  Node node = pointwise_node(Mode::neg, {x}, lowering.place(0, strides_like({x}, x.dims)));
  node.op = clone();
  lowering.emit(std::move(node));
}

Value encoded(Graph& graph, const Value& x, DataType type, std::optional<std::size_t> paired_axis) {
  Encode op;
  op.code = type;
  const auto codes_of = [&](const Value& numbers) {
    return NodeDraft(graph, "encode", {numbers}, Takes::convertible)
        .commit(op, {numbers.dims(), DataType::uint8});
  };
  if (!paired_axis) return codes_of(x);
  const auto every_other = [&](std::int64_t first) {
    const std::int64_t size = x.dims()[*paired_axis];
    return codes_of(
        graph.slice(x, static_cast<std::int64_t>(*paired_axis), std::min(first, size), size, 2));
  };
  const Value low = every_other(0);
  const Value high = every_other(1);
  return graph.cast(graph.add(low, graph.mul(high, graph.literal(16))), DataType::uint8);
}

}  // namespace detail

Quantized Graph::quantize(const Value& x, const Dims& block, DataType type, DataType scale_type) {
  using namespace detail;
  NodeDraft draft(*this, "quantize", {x});
  const Dims& dims = x.dims();
  check_code_type("quantize", {"the result", dims}, type);
  if (!is_real(scale_type) && !is_fp8(scale_type) && scale_type != DataType::fp8_e8m0)
    invalid("quantize: scales cannot be ", scale_type,
            ". Use a floating-point type of 8 bits or more.");
  const Dims blocks = blocks_in("quantize", draft.named(0), block);
  // Each axis that has blocks becomes two.
  Dims split;
  Dims within;
  Dims padding = filled(dims.size(), 0);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::size_t from_last = dims.size() - axis;
    const std::int64_t size =
        std::min(from_last <= block.size() ? block[block.size() - from_last] : 1,
                 std::max<std::int64_t>(dims[axis], 1));
    if (split.size() + from_last + (size > 1 ? 1 : 0) > Dims::max_rank)
      invalid("quantize: ", draft.named(0), " has too many axes for blocks of ", block,
              ". Merge some with reshape.");
    split.push_back(blocks[axis]);
    if (size == 1) continue;
    within.push_back(static_cast<std::int64_t>(split.size()));
    split.push_back(size);
    padding[axis] = blocks[axis] * size - dims[axis];
  }
  check_room(draft.graph(), "quantize", 40 + dims.size());

  const Dims none = filled(dims.size(), 0);
  const Value padded = padding == none ? x : pad(x, none, padding);
  // The cast keeps Intermediates::narrow from rounding what follows.
  const Value numbers = cast(reshape(padded, split), compute_type(x.type()));
  const Value largest =
      within.empty() ? pointwise(Mode::abs, numbers) : reduce(ReduceMode::abs_max, numbers, within);
  const Value scales = rounded_up(*this, div(largest, literal(largest_of(type))), scale_type);
  const Value quotients = pointwise(Mode::select, div(numbers, scales), literal(0), scales);
  Value codes = reshape(cast(quotients, type), padded.dims());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (padding[axis] > 0) codes = slice(codes, static_cast<std::int64_t>(axis), 0, dims[axis]);
  }
  return {codes, reshape(scales, blocks)};
}

}  // namespace cudnnkit
