#include "ops/conv.hpp"

#include "core/strides.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"
#include "engines/engine_rules.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/conv_kernel.hpp"

namespace cudnnkit {
namespace detail {

void geometry_fields(FieldVisitor& field, Conv& geometry) {
  geometry.post_padding(field.through("post_padding", geometry.post_padding()));
  geometry.padding(field.through("padding", geometry.padding()));
  geometry.stride(field.through("stride", geometry.stride()));
  geometry.dilation(field.through("dilation", geometry.dilation()));
  geometry.groups(field.through("groups", geometry.groups()));
  geometry.mode(field.through("mode", geometry.mode()));
}

void Convolution::fields(FieldVisitor& field) {
  geometry_fields(field("direction", direction)("alpha", alpha)("beta", beta), geometry);
  field.added("isolation", isolation);
}

const std::vector<std::string>& names_of(Isolation) {
  static const auto& names = list_names("own repaired_later repair");
  return names;
}

std::optional<Layout> Convolution::preferred_layout(const Node& node,
                                                    ComputeCapability card) const {
  if (!is_large(node)) return std::nullopt;
  const DataType type = node.inputs[0].type;
  if (tensor_cores_take(card, type)) return channels_last;
  if (type != f32) return std::nullopt;
  return suits_tensor_cores(node) && !before_ampere(card) ? channels_last : packed;
}

void Convolution::lower(Lowering& lowering) const {
  Node node = lowering.node();
  const std::optional<Layout> chosen = lowering.chosen_layout();
  for (TensorView& input : node.inputs) {
    input = lowering.materialized(input, input.type);
    if (chosen) input = lowering.in_layout(input, *chosen);
  }
  // One channel shows no layout, so the second input decides then.
  const Layout layout =
      chosen.value_or(conv_layout_of(node.inputs[node.inputs[0].dims[1] > 1 ? 0 : 1]));
  node.result() = lowering.place(0, layout.strides(node.result().dims));
  lowering.emit(std::move(node));
}

backend::Operation Convolution::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                         const std::vector<backend::Tensor>& outputs) const {
  using backend::ConvBuilder;
  const backend::Tensor& y = outputs[0];
  ConvBuilder builder =
      direction == OperationKind::conv    ? ConvBuilder::forward(inputs[0], inputs[1], y, geometry)
      : direction == OperationKind::dgrad ? ConvBuilder::dgrad(inputs[0], inputs[1], y, geometry)
                                          : ConvBuilder::wgrad(inputs[0], inputs[1], y, geometry);
  return builder.alpha(alpha).beta(beta).build();
}

GlueKernel Convolution::to_glue(const Region& region, Sizes sizes) const {
  return conv_kernel(region, sizes);
}

}  // namespace detail

using detail::Convolution;
using detail::NodeDraft;

Value Graph::conv(const Value& x, const Value& w, const Conv& conv) {
  NodeDraft draft(*this, "conv", {x, w}, detail::Takes::convertible);
  const auto resolved = detail::resolve_conv("conv", draft.named(0), draft.named(1), conv);
  return draft.commit(Convolution(OperationKind::conv, resolved.geometry),
                      detail::ResultSpec{resolved.y});
}

Value Graph::dgrad(const Value& dy, const Value& w, const Dims& x_dims, const Conv& conv) {
  NodeDraft draft(*this, "dgrad", {dy, w}, detail::Takes::convertible);
  const Conv geometry =
      detail::resolve_conv("dgrad", {"x", x_dims}, draft.named(1), draft.named(0), conv);
  return draft.commit(Convolution(OperationKind::dgrad, geometry), detail::ResultSpec{x_dims});
}

Value Graph::conv_transpose(const Value& x, const Value& w, const Conv& conv,
                            const Dims& output_padding) {
  const NodeDraft draft(*this, "conv_transpose", {x, w}, detail::Takes::convertible);
  const auto forward =
      detail::resolve_conv_transpose(draft.named(0), draft.named(1), conv, output_padding);
  const Dims none = detail::filled(x.dims().size(), 0);
  detail::check_room(detail::data_of(*this), "conv_transpose", 2);
  return dgrad(forward.zeros == none ? x : pad(x, none, forward.zeros), w, forward.x,
               forward.geometry);
}

Value Graph::wgrad(const Value& x, const Value& dy, const Dims& w_dims, const Conv& conv) {
  NodeDraft draft(*this, "wgrad", {x, dy}, detail::Takes::convertible);
  const Conv geometry =
      detail::resolve_conv("wgrad", draft.named(0), {"w", w_dims}, draft.named(1), conv);
  return draft.commit(Convolution(OperationKind::wgrad, geometry), detail::ResultSpec{w_dims});
}

}  // namespace cudnnkit
