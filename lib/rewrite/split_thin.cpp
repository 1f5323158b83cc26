// The true-f32 convolutions give each tile of the result to one block, which then walks the whole
// depth. With few tiles most of the card waits, so such a matmul is cut along its depth.

#include "driver/versions.hpp"
#include "rewrite/cuts.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  constexpr std::int64_t few_outputs = 1 << 16;
  constexpr std::int64_t deep = 2048;
  const Node& head = situation.region.head();
  if (head.kind() != OperationKind::matmul || before_ampere(situation.card) || !is_large(head))
    return {};
  const TensorView& a = head.inputs[0];
  const TensorView& b = head.inputs[1];
  // Splitting copies a, and b too unless it is row-major.
  const bool pays = a.type == f32 && head.precision == Precision::exact && a.dims[2] >= deep &&
                    element_count(head.result().dims) <= few_outputs && a.dims[1] <= b.dims[2] &&
                    has_layout(b, packed);
  return pays ? cut_depth(situation.region, {4}, situation.buffers) : Rewrites{};
}

}  // namespace

constexpr Strategy strategy::split_thin{
    When::always, propose, {StrategyId::matmul_as_conv, StrategyId::change_layout}};

}  // namespace cudnnkit::detail
