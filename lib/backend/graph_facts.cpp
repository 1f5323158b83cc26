#include <algorithm>

#include "backend/descriptor_state.hpp"
#include "backend/engine_rules.hpp"
#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;

bool has_unequal_padding(const backend::Operation& operation) {
  for (const Setting& setting : state_of(operation.descriptor()).settings) {
    for (const backend::Descriptor& part : setting.descriptors) {
      if (part.type() != CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR) continue;
      return part.get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS) !=
             part.get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
    }
  }
  return false;
}

void add_conv_facts(GraphFacts& facts, const std::vector<Tensor>& tensors) {
  const ConvRoles roles = conv_roles(facts.leader);
  const Dims& w = tensors[roles.w].dims();
  facts.spatial_rank = w.size() - 2;
  facts.groups = std::max<std::int64_t>(tensors[roles.x].dims()[1] / w[1], 1);
  const auto row = static_cast<std::int64_t>(useful_alignment / size_of(facts.operand_type));
  const bool depthwise = w[1] == 1 && w[0] == facts.groups;
  const bool whole_rows =
      depthwise ? w[0] % row == 0 : w[1] % row == 0 && w[0] / facts.groups % row == 0;
  facts.needs_rearranging =
      !whole_rows || std::any_of(tensors.begin(), tensors.end(), [](const Tensor& t) {
        return !same_places(t.dims(), t.strides(), channels_last.strides(t.dims()));
      });
}

}  // namespace

GraphFacts facts_of(const backend::OperationGraph& graph) {
  GraphFacts facts;
  facts.operations = graph.operations().size();
  facts.card = graph.target().compute_capability();
  for (const Tensor& tensor : graph.bound_tensors()) {
    facts.low_alignment |=
        tensor.residence() == backend::Residence::device && tensor.alignment() < useful_alignment;
  }
  for (const backend::Operation& operation : graph.operations()) {
    const OperationKind kind = operation.kind().value_or(OperationKind::pointwise);
    if (kind == OperationKind::pointwise || multiplies(facts.leader)) continue;
    facts.leader = kind;
    if (!multiplies(kind) || operation.inputs().size() < 2 || operation.outputs().empty()) continue;
    const std::vector<Tensor> tensors{operation.inputs()[0], operation.inputs()[1],
                                      operation.outputs()[0]};
    facts.operand_type = tensors[0].type();
    facts.multiply_adds =
        multiply_adds(kind, {tensors[0].dims(), tensors[1].dims(), tensors[2].dims()});
    if (is_conv(kind)) {
      add_conv_facts(facts, tensors);
      facts.unequal_padding = has_unequal_padding(operation);
    } else {
      const auto batch = [](const Tensor& t) { return sublist(t.dims(), 0, t.dims().size() - 2); };
      facts.shared_operand = batch(tensors[0]) != batch(tensors[1]);
    }
  }
  return facts;
}

}  // namespace cudnnkit::detail
