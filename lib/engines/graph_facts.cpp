#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/descriptor_state.hpp"
#include "backend/graph_state.hpp"
#include "backend/operation_state.hpp"
#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Operation;
using backend::Tensor;

Dims numerators(const backend::Descriptor& descriptor, cudnnBackendAttributeName_t attribute) {
  Dims values;
  for (const cudnnFraction_t& each : descriptor.get_all<cudnnFraction_t>(attribute))
    values.push_back(each.numerator);
  return values;
}

// The descriptor of that type which holds the operation's settings, if it has one.
const backend::Descriptor* part_of(const Operation& operation, cudnnBackendDescriptorType_t type) {
  for (const Setting& setting : state_of(operation.descriptor()).settings) {
    for (const backend::Descriptor& part : setting.descriptors) {
      if (part.type() == type) return &part;
    }
  }
  return nullptr;
}

// Goes by what was set, since cuDNN refuses to give a convolution's mode back.
template <class Mode>
std::optional<Mode> mode_of(const backend::Descriptor* part,
                            cudnnBackendAttributeName_t attribute) {
  if (part == nullptr) return std::nullopt;
  std::optional<Mode> mode;
  for (const Setting& setting : state_of(*part).settings) {
    if (setting.attribute != attribute || setting.bytes.size() != sizeof(Mode)) continue;
    std::memcpy(&mode.emplace(), setting.bytes.data(), sizeof(Mode));
  }
  return mode;
}

bool has_setting(const Operation& operation, cudnnBackendAttributeName_t attribute) {
  const std::vector<Setting>& settings = state_of(operation.descriptor()).settings;
  return std::any_of(settings.begin(), settings.end(),
                     [&](const Setting& each) { return each.attribute == attribute; });
}

bool has_unequal_padding(const Operation& operation) {
  if (const auto* conv = part_of(operation, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)) {
    return conv->get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS) !=
           conv->get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
  }
  const auto* pool = part_of(operation, CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
  return pool != nullptr && numerators(*pool, CUDNN_ATTR_RESAMPLE_PRE_PADDINGS) !=
                                numerators(*pool, CUDNN_ATTR_RESAMPLE_POST_PADDINGS);
}

void add_pointwise_facts(GraphFacts& facts, const Operation& operation) {
  const auto mode = mode_of<cudnnPointwiseMode_t>(
      part_of(operation, CUDNN_BACKEND_POINTWISE_DESCRIPTOR), CUDNN_ATTR_POINTWISE_MODE);
  if (!mode) return;
  facts.modes.push_back(*mode);
  for (const Tensor& input : operation.inputs())
    facts.fuses_an_operand |= input.residence() == backend::Residence::device;
  facts.clips_gradient |= *mode == CUDNN_POINTWISE_RELU_BWD &&
                          mode_of<double>(part_of(operation, CUDNN_BACKEND_POINTWISE_DESCRIPTOR),
                                          CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP);
  const bool gradient = has_setting(operation, CUDNN_ATTR_OPERATION_POINTWISE_DYDESC);
  const std::vector<Tensor>& inputs = operation.inputs();
  if ((!gradient && *mode != CUDNN_POINTWISE_BINARY_SELECT) || inputs.empty()) return;
  facts.selects_by_number |= !gradient && is_real(inputs.back().type());
  facts.product_comes_last |= inputs.back().residence() == backend::Residence::virtual_tensor &&
                              std::none_of(inputs.begin(), inputs.end() - 1, [&](const Tensor& t) {
                                return t.id() == inputs.back().id();
                              });
}

void add_pooling_facts(GraphFacts& facts, const Operation& operation) {
  const auto* pool = part_of(operation, CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
  if (pool == nullptr || operation.outputs().empty()) return;
  const Dims& result = operation.outputs()[0].dims();
  facts.images = result[0];
  facts.plane = element_count(sublist(result, 2, result.size()));
  facts.terms = element_count(numerators(*pool, CUDNN_ATTR_RESAMPLE_WINDOW_DIMS));
  facts.takes_extreme |=
      operation.kind() == OperationKind::pool &&
      mode_of<cudnnResampleMode_t>(pool, CUDNN_ATTR_RESAMPLE_MODE) == CUDNN_RESAMPLE_MAXPOOL;
}

void add_reduction_facts(GraphFacts& facts, const Operation& operation) {
  const auto mode = mode_of<cudnnReduceTensorOp_t>(
      part_of(operation, CUDNN_BACKEND_REDUCTION_DESCRIPTOR), CUDNN_ATTR_REDUCTION_OPERATOR);
  if (!mode) return;
  facts.takes_extreme |= *mode == CUDNN_REDUCE_TENSOR_MIN || *mode == CUDNN_REDUCE_TENSOR_MAX;
}

// Whether the tensors are dense in the axis order of x, and a layer norm's rows are contiguous.
bool lies_in_rows(const Operation& norm, bool has_rows) {
  const Tensor& x = norm.inputs()[0];
  const Dims order = memory_order(x.strides());
  for (const std::vector<Tensor>* tensors : {&norm.inputs(), &norm.outputs()}) {
    for (const Tensor& tensor : *tensors) {
      const Dims& dims = tensor.dims();
      if (dims.size() != order.size()) continue;
      if (!same_places(dims, tensor.strides(), strides_in_order(dims, order))) return false;
      // Along the memory of x, a parameter or a statistic starts or stops repeating only once.
      int changes = 0;
      std::optional<bool> repeats;
      for (const std::int64_t axis : order) {
        if (x.dims()[axis] == 1) continue;
        changes += repeats && *repeats != (dims[axis] == 1) ? 1 : 0;
        repeats = dims[axis] == 1;
      }
      if (has_rows && changes > 1) return false;
    }
  }
  return true;
}

void add_norm_facts(GraphFacts& facts, const Operation& operation) {
  if (operation.kind() != OperationKind::norm && operation.kind() != OperationKind::norm_backward)
    return;
  const backend::Descriptor* const norm = &operation.descriptor();
  facts.norm = mode_of<cudnnBackendNormMode_t>(norm, operation.kind() == OperationKind::norm
                                                         ? CUDNN_ATTR_OPERATION_NORM_FWD_MODE
                                                         : CUDNN_ATTR_OPERATION_NORM_BWD_MODE);
  facts.infers = mode_of<cudnnBackendNormFwdPhase_t>(norm, CUDNN_ATTR_OPERATION_NORM_FWD_PHASE) ==
                 CUDNN_NORM_FWD_INFERENCE;
  if (operation.inputs().empty()) return;
  facts.operand_type = operation.inputs()[0].type();
  facts.scattered_norm =
      !lies_in_rows(operation, facts.norm == CUDNN_LAYER_NORM || facts.norm == CUDNN_RMS_NORM);
  facts.lacks_affine = operation.kind() == OperationKind::norm &&
                       !(has_setting(operation, CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC) &&
                         has_setting(operation, CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC));
}

// The number that was set under one of the attributes, in either type that cuDNN takes.
double factor_of(const Operation& operation,
                 std::initializer_list<cudnnBackendAttributeName_t> attributes, double unset) {
  for (const Setting& setting : state_of(operation.descriptor()).settings) {
    if (std::count(attributes.begin(), attributes.end(), setting.attribute) > 0)
      return load_number(setting.type == CUDNN_TYPE_DOUBLE ? f64 : f32, setting.bytes.data());
  }
  return unset;
}

void add_blend_facts(GraphFacts& facts, const Operation& conv) {
  const double alpha = factor_of(conv,
                                 {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA},
                                 1);
  const double beta = factor_of(conv,
                                {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                                 CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
                                 CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
                                0);
  facts.scales_only = alpha != 1 && beta == 0;
  facts.blends = beta != 0;
}

bool lies_in(const Tensor& tensor, const Layout& layout) {
  return same_places(tensor.dims(), tensor.strides(), layout.strides(tensor.dims()));
}

// Whether `part` is all of `whole`, one number, or one for each index along `axis`.
bool is_whole_or_along(const Dims& part, const Dims& whole, std::size_t axis) {
  return part == whole || (axis < part.size() && element_count(part) == part[axis]);
}

void add_conv_facts(GraphFacts& facts, const std::vector<Tensor>& tensors) {
  const ConvRoles roles = conv_roles(facts.leader);
  const Dims& w = tensors[roles.w].dims();
  facts.spatial_rank = w.size() - 2;
  for (std::size_t axis = 2; axis < w.size(); ++axis)
    facts.widest_filter = std::max(facts.widest_filter, w[axis]);
  const Dims& x = tensors[roles.x].dims();

  facts.filter_terms = element_count(sublist(w, 1, w.size()));
  facts.groups = std::max<std::int64_t>(x[1] / w[1], 1);
  const std::int64_t row = aligned_length(facts.operand_type);
  const bool depthwise = w[1] == 1 && w[0] == facts.groups;
  const bool whole_rows =
      depthwise ? w[0] % row == 0 : w[1] % row == 0 && w[0] / facts.groups % row == 0;
  const auto has_whole_planes = [&](const Tensor& image) {
    return lies_in(image, channels_last) ||
           element_count(sublist(image.dims(), 2, w.size())) % row == 0;
  };
  facts.matmul = {element_count(tensors[2].dims()), facts.terms,
                  whole_rows && !facts.low_alignment && has_whole_planes(tensors[roles.x]) &&
                      has_whole_planes(tensors[roles.y])};
  facts.needs_rearranging =
      !whole_rows || std::any_of(tensors.begin(), tensors.end(),
                                 [](const Tensor& t) { return !lies_in(t, channels_last); });
}

void add_geometry_facts(GraphFacts& facts, const backend::Descriptor& conv, const Dims& w) {
  facts.flipped =
      mode_of<cudnnConvolutionMode_t>(&conv, CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION;
  const auto stride = conv.get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  const auto dilation = conv.get_all<std::int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  for (std::size_t i = 0; i < std::min({stride.size(), dilation.size(), w.size() - 2}); ++i) {
    facts.strided |= stride[i] > 1;
    facts.stride_outruns_filter |= stride[i] > w[2 + i];
    facts.stride_shares_factor |= std::gcd(stride[i], dilation[i]) > 1;
  }
}

void add_product_facts(GraphFacts& facts, const Operation& product) {
  if (product.inputs().size() < 2 || product.outputs().empty()) return;
  const std::vector<Tensor> tensors{product.inputs()[0], product.inputs()[1], product.outputs()[0]};
  facts.operand_type = tensors[0].type();
  const OperationState* const state = state_of(product);
  facts.sums_narrowly = state != nullptr && (is_half(state->compute_type) ||
                                             state->compute_type == DataType::fast_f32_for_fp8);
  facts.terms =
      product_terms(facts.leader, {tensors[0].dims(), tensors[1].dims(), tensors[2].dims()});
  if (is_conv(facts.leader)) {
    add_conv_facts(facts, tensors);
    if (const auto* conv = part_of(product, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR))
      add_geometry_facts(facts, *conv, tensors[conv_roles(facts.leader).w].dims());
    add_blend_facts(facts, product);
  } else {
    const auto batch = [](const Tensor& t) { return sublist(t.dims(), 0, t.dims().size() - 2); };
    facts.shared_operand = batch(tensors[0]) != batch(tensors[1]);
    facts.matmul = {element_count(tensors[2].dims()), facts.terms,
                    std::all_of(tensors.begin(), tensors.end(), [&](const Tensor& t) {
                      return has_whole_rows(facts.operand_type, t.dims(), t.strides());
                    })};
  }
  const auto shape = [&](std::size_t i) {
    return StridedDims{tensors[i].dims(), tensors[i].strides()};
  };
  facts.work = work_of(facts.leader, facts.operand_type, {shape(0), shape(1), shape(2)});
}

void add_grouped_facts(GraphFacts& facts, const Operation& operation) {
  const bool is_forward = operation.kind() == OperationKind::grouped_matmul;
  if (operation.inputs().empty() ||
      (!is_forward && operation.kind() != OperationKind::grouped_matmul_backward))
    return;
  facts.grouped_type = operation.inputs()[0].type();
  // After the tokens, the weights and the starts, a gather has one list and a scatter has two.
  facts.gathers_tokens |= is_forward && operation.inputs().size() == 4;
}

// For the pointwise operations that are fused with a matmul.
void add_epilogue_facts(GraphFacts& facts, const Operation& operation) {
  const auto is_stored = [](const Tensor& t) {
    return t.residence() == backend::Residence::device;
  };
  for (const Tensor& input : operation.inputs()) {
    const Dims& dims = input.dims();
    facts.batched_addend |=
        is_stored(input) && dims.size() > 2 && element_count(sublist(dims, 0, dims.size() - 2)) > 1;
  }
  for (const Tensor& output : operation.outputs()) {
    const Dims& strides = output.strides();
    const auto contiguous = [&](std::size_t axis) {
      return output.dims()[axis] == 1 || strides[axis] == 1;
    };
    facts.scattered_result |=
        is_stored(output) && !contiguous(strides.size() - 1) && !contiguous(strides.size() - 2);
    const bool widened = output.type() == f32 && is_half(facts.operand_type);
    facts.odd_result_type |= is_stored(output) && output.type() != facts.operand_type && !widened;
  }
}

// For a graph that multiplies nothing. cuDNN takes a pointwise graph of rank 3 for a batch of
// matrices, whose channels are the columns.
void add_memory_bound_facts(GraphFacts& facts, const backend::OperationGraph& graph) {
  for (const Tensor& tensor : graph.bound_tensors()) {
    const Dims& dims = tensor.dims();
    facts.spatial_rank = std::max<std::size_t>(dims.size(), 2) - 2;
    if (element_count(dims) == 1) continue;
    const bool matrices = dims.size() == 3 && facts.leader == OperationKind::pointwise;
    facts.needs_rearranging |= (dims.size() < 4 && !matrices) || facts.low_alignment ||
                               !lies_in(tensor, matrices ? packed : channels_last) ||
                               dims[matrices ? 2 : 1] % aligned_length(tensor.type()) != 0;
  }
}

bool has_odd_broadcast(const Operation& operation, OperationKind leader) {
  if (operation.inputs().empty() || operation.outputs().empty()) return false;
  const Dims& result = operation.outputs()[0].dims();
  if (operation.kind() == OperationKind::reduce)
    return result.size() < 2 || operation.inputs()[0].dims()[1] != element_count(result) ||
           result[1] != element_count(result);
  if (operation.kind() != OperationKind::pointwise) return false;
  const bool matrices = result.size() == 3 && leader == OperationKind::pointwise;
  return std::any_of(operation.inputs().begin(), operation.inputs().end(), [&](const Tensor& t) {
    if (matrices && result[0] > 1) return t.dims() != result;
    return !is_whole_or_along(t.dims(), result, matrices ? 2 : 1);
  });
}

}  // namespace

bool has_whole_rows(DataType type, const Dims& dims, const Dims& strides) {
  bool has_row = false;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    has_row |= strides[axis] == 1;
    if ((strides[axis] == 1 ? dims[axis] : strides[axis]) % aligned_length(type) != 0) return false;
  }
  return has_row;
}

std::vector<Tensor> blended_tensors(const std::vector<Operation>& operations) {
  std::vector<Tensor> blended;
  for (const Operation& operation : operations) {
    GraphFacts facts;
    add_blend_facts(facts, operation);
    if (facts.blends && !operation.outputs().empty()) blended.push_back(operation.outputs()[0]);
  }
  return blended;
}

GraphFacts facts_of(const backend::OperationGraph& graph) {
  const std::vector<Operation>& operations = graph.operations();
  GraphFacts facts;
  facts.operations = operations.size();
  for (const Operation& operation : operations) {
    add_pointwise_facts(facts, operation);
    add_pooling_facts(facts, operation);
    add_reduction_facts(facts, operation);
    add_norm_facts(facts, operation);
    add_grouped_facts(facts, operation);
    if (operation.kind()) facts.kinds.insert(*operation.kind());
    if (is_product(operation.kind())) ++facts.products;
    facts.overrides_sizes |=
        operation.kind() == OperationKind::matmul && operation.inputs().size() > 2;
    if (!operation.outputs().empty()) facts.result_type = operation.outputs()[0].type();
  }
  facts.card = graph.target().compute_capability();
  facts.from_profile = !graph.target().handle();
  for (const Tensor& tensor : graph.bound_tensors()) {
    if (tensor.residence() != backend::Residence::device) continue;
    facts.low_alignment |= tensor.alignment() < useful_alignment;
    facts.stored_types.insert(tensor.type());
  }
  if (const std::optional<OperationKind> kind = attention_kind(operations)) {
    facts.leader = *kind;
    add_attention_facts(facts, operations);
    return facts;
  }
  for (const Operation& operation : operations) {
    const OperationKind kind = operation.kind().value_or(OperationKind::pointwise);
    if (kind == OperationKind::pointwise || is_product(facts.leader)) continue;
    facts.leader = kind;
    facts.unequal_padding = has_unequal_padding(operation);
    facts.lacks_forward_data =
        kind == OperationKind::pool_backward && operation.inputs().size() == 1;
    if (is_product(kind)) add_product_facts(facts, operation);
  }

  if (facts.leader == OperationKind::matmul) {
    for (const Operation& operation : operations) {
      if (operation.kind() == OperationKind::pointwise) add_epilogue_facts(facts, operation);
    }
    return facts;
  }
  // What follows was seen of products, pointwise operations, reductions and pooling.
  const auto unknown = [](const Operation& operation) {
    return !operation.kind() || operation.kind() > OperationKind::pool_backward;
  };
  if (std::any_of(operations.begin(), operations.end(), unknown)) return facts;
  if (!is_product(facts.leader)) add_memory_bound_facts(facts, graph);
  for (const Operation& operation : operations)
    facts.odd_broadcast |= has_odd_broadcast(operation, facts.leader);
  return facts;
}

}  // namespace cudnnkit::detail
