// A bf16 or f32 matmul on f16 tensor cores. Each row of a and each column of b has an exponent of
// its own. For Precision::tf32x3 the operands have a high and a low part, as in split_tf32.cpp.
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/f16_scaling.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduce.hpp"
#include "rewrite/rewrite.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

bool takes_three_products(const Node& head) {
  return head.inputs[0].type == f32 && head.precision == Precision::tf32x3;
}

// The parts of operand `i` that are stacked along the depth.
std::vector<Scaling> parts_of(const Node& head, std::size_t i) {
  if (!takes_three_products(head)) return {Scaling::high};
  if (i == 0) return {Scaling::low, Scaling::finite_high, Scaling::high};
  return {Scaling::finite_high, Scaling::low, Scaling::high};
}

// A result that only later nodes of the region read.
TensorView forwarded(Region& region, Buffers& buffers, const TensorView& like) {
  const TensorView view = new_temporary(buffers, "exponent", f32, like.dims,
                                        strides_in_order(like.dims, memory_order(like.strides)));
  region.forwarded.push_back(view.buffer);
  return view;
}

// Returns the operand's exponents.
TensorView scale_operand(Staging& staging, Buffers& buffers, std::size_t i,
                         const std::vector<Scaling>& parts) {
  const std::size_t axis = 2 - i;
  const TensorView whole = staging.distinct(i);

  const std::int64_t depth = whole.dims[axis];
  Dims dims = whole.dims;
  dims[axis] = 1;
  const TensorView exponents = staging.stand_in(i, f32, dims, packed.strides(dims));
  dims[axis] = depth * static_cast<std::int64_t>(parts.size());
  const Layout layout = whole.strides[1] == 1 && whole.strides[2] != 1 ? transposed : packed;
  const TensorView stacked = staging.stand_in(i, f16, dims, layout.strides(dims));

  Region region;
  const TensorView own = forwarded(region, buffers, whole);
  region.nodes = {scaling_node(Scaling::exponent, {whole}, own),
                  reduce_node(ReduceMode::max, own, exponents)};
  for (std::size_t k = 0; k < parts.size(); ++k)
    region.nodes.push_back(
        scaling_node(parts[k], {whole, exponents},
                     sliced(stacked, axis, static_cast<std::int64_t>(k) * depth, depth)));
  staging.before(std::move(region));
  dims[0] = staging.head().result().dims[0];
  staging.tensor(i) = broadcast(stacked, dims);
  return exponents;
}

}  // namespace

bool suits_f16_scaling(const Situation& situation) {
  const Node& head = situation.region.head();
  const Policy& policy = situation.policy;
  if (!allows_glue(policy) || policy.forbids(Feature::rewriting) ||
      policy.refuses(EngineNote::tensor_core) ||
      (!is_large(head) && policy.sizes() == Sizes::fixed))
    return false;
  if (takes_three_products(head))
    return head.kind() == OperationKind::matmul &&
           sm_number(situation.card) >= traits_of(f16).tensor_cores_from;
  return head.precision == policy.precision() &&
         may_scale_to_f16(head.inputs[0].type, policy, situation.card) &&
         (head.kind() == OperationKind::matmul || !rewrite::conv_as_matmul(situation).empty());
}

Rewrites rewrite::scale_to_f16(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  if (region.kind() != OperationKind::matmul || !suits_f16_scaling(situation)) return {};
  const std::int64_t depth = head.inputs[0].dims[2];
  if (depth == 1 || (takes_three_products(head) && depth > deepest_tf32x3(situation.card)))
    return {};

  Buffers& buffers = situation.buffers;
  Staging staging({{head}}, buffers);
  const TensorViews exponents{scale_operand(staging, buffers, 0, parts_of(head, 0)),
                              scale_operand(staging, buffers, 1, parts_of(head, 1))};
  const TensorView& result = head.result();
  const TensorView sums = staging.tensor(2) = staging.stand_in(
      2, f32, result.dims, (result.strides[1] == 1 ? transposed : packed).strides(result.dims));
  staging.head().precision = Precision::exact;
  staging.head().may_round_to.reset();

  // The epilogue follows in the kernel that scales the product back.
  Region rest = region;
  const TensorView both = forwarded(rest, buffers, sums);
  rest.nodes.front() = scaling_node(Scaling::restored, {sums, both}, result);
  rest.nodes.insert(rest.nodes.begin(), pointwise_node(PointwiseMode::add, exponents, both));
  Rewrite rewrite = staging.finish(
      "scale to f16", takes_three_products(head)
                          ? "tf32x3 as three f16 products of high and low parts"
                          : cat("the card's tensor cores take f16 and not ", head.inputs[0].type));
  rewrite.regions.push_back(std::move(rest));
  return {rewrite};
}

}  // namespace cudnnkit::detail
