// A convolution's epilogue in the one form that cuDNN has precompiled for tensor cores:
// conv [+ tensor] + bias [+ relu], with the bias in the operands' type.

#include "core/rules.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

struct Epilogue {
  std::optional<TensorView> tensor;
  std::optional<TensorView> bias;
  bool has_relu = false;
  bool is_in_order = true;
};

// Empty unless the nodes after the head are a chain of such additions, and perhaps then a ReLU.
std::optional<Epilogue> epilogue_of(const Region& region) {
  Epilogue epilogue;
  for (std::size_t i = 1; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    const bool adds = is_plain(node, Mode::add) && !epilogue.has_relu;
    const std::size_t running = adds && !producer_of(region, i, node.inputs[0]) ? 1 : 0;
    if (producer_of(region, i, node.inputs[running]) != i - 1) return std::nullopt;
    if (is_plain(node, Mode::identity)) {
      epilogue.is_in_order = false;
    } else if (is_plain(node, Mode::relu) && !epilogue.has_relu) {
      epilogue.has_relu = true;
    } else if (!adds) {
      return std::nullopt;
    } else {
      const TensorView& addend = node.inputs[1 - running];
      const bool is_bias =
          without_repeats(addend).dims == per_channel(addend.dims) && !epilogue.bias;
      if (!in_memory(addend.role) || producer_of(region, i, addend)) return std::nullopt;
      if (!is_bias && (!is_whole(addend) || epilogue.tensor)) return std::nullopt;
      if (epilogue.bias) epilogue.is_in_order = false;
      (is_bias ? epilogue.bias : epilogue.tensor) = addend;
    }
  }
  return epilogue.tensor || epilogue.bias || epilogue.has_relu ? std::optional(epilogue)
                                                               : std::nullopt;
}

Region in_order(const Node& conv, const Epilogue& epilogue, const TensorView& output,
                Buffers& buffers) {
  Region region{{conv}};
  const auto apply = [&](Mode mode, TensorViews operands) {
    operands.insert(operands.begin(), region.result());
    region.forwarded.push_back(region.result().buffer);
    const std::string name = cat(buffers[conv.result().buffer].name, " ", name_of(mode));
    region.nodes.push_back(pointwise_node(
        mode, operands, new_temporary(buffers, name, f32, output.dims, output.strides)));
  };
  if (epilogue.tensor) apply(Mode::add, {*epilogue.tensor});
  apply(Mode::add, {epilogue.bias.value()});
  if (epilogue.has_relu) apply(Mode::relu, {});
  region.nodes.back().result() = output;
  return region;
}

}  // namespace

Rewrites rewrite::order_epilogue(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  if (region.kind() != OperationKind::conv || is_unfused(region) || !suits_tensor_cores(head))
    return {};
  const DataType type = head.inputs[0].type;
  const TensorView& output = region.result();
  if (output.type != type || writes_of(region).size() > 1 || rounds_on_the_way(region)) return {};
  std::optional<Epilogue> epilogue = epilogue_of(region);
  if (!epilogue || (epilogue->tensor && epilogue->tensor->type != type)) return {};
  // In other layouts the engines may round the product before they add to it.
  if (!has_layout(head.inputs[0], channels_last) || !has_layout(output, channels_last)) return {};

  Rewrite rewrite{"order epilogue", {}, {}};
  Buffers& buffers = situation.buffers;
  if (!epilogue->bias || epilogue->bias->type != type) {
    const bool narrow =
        situation.policy.intermediates() == Intermediates::narrow && head.may_round_to;
    if (epilogue->bias && !(narrow && epilogue->bias->type == compute_type(type))) return {};
    const TensorView given =
        epilogue->bias ? without_repeats(*epilogue->bias) : new_literal(buffers, 0);
    const auto make =
        is_fixed(given.role) && situation.caching == Caching::allowed ? new_cached : new_temporary;
    const Dims dims = per_channel(output.dims);
    const std::string name =
        epilogue->bias ? cat(buffers[given.buffer].name, " as ", type) : "zero bias";
    rewrite.reason =
        epilogue->bias ? cat(", with the bias rounded to ", type) : ", with a bias of zeros";
    epilogue->bias = make(buffers, name, type, dims, packed.strides(dims));
    rewrite.regions.push_back(copy_region(given, *epilogue->bias));
  } else if (epilogue->is_in_order) {
    return {};
  }
  rewrite.regions.push_back(in_order(head, *epilogue, output, buffers));
  rewrite.reason =
      cat("cuDNN has ", title_of(rewrite.regions.back()), " precompiled", rewrite.reason);
  return {rewrite};
}

}  // namespace cudnnkit::detail
