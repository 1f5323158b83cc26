#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/operation_draft.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {
namespace {

using Mode = PointwiseMode;

std::vector<detail::Named> checked_operands(const Pointwise& op,
                                            const std::vector<Tensor>& tensors) {
  std::vector<detail::Named> operands;
  std::transform(tensors.begin(), tensors.end(), std::back_inserter(operands), detail::named);
  detail::check_pointwise(op, operands);
  return operands;
}

bool decides(Mode mode) {
  return mode == Mode::logical_not || (mode >= Mode::equal && mode <= Mode::logical_or);
}

// cuDNN finalizes operations whose sizes do not fit, so nothing here can be left to it.
void check_sizes(const std::string& name, const std::vector<detail::Named>& operands,
                 const Tensor& y) {
  for (const detail::Named& operand : operands) {
    if (operand.dims.size() == y.dims().size()) continue;
    detail::invalid(name, ": ", operand, " has rank ", operand.dims.size(), " but ",
                    detail::named(y), " has rank ", y.dims().size(),
                    ". Add sizes of 1 to make them equal, as in [1,C,1,1] for a bias.");
  }
  const Dims dims = detail::broadcast_result(name, operands);
  if (operands[0].dims != dims) {
    detail::invalid(name, ": cuDNN cannot broadcast the first operand, ", operands[0], ", to ",
                    dims, ". Put the full-sized operand first, or use cudnnkit::Graph.");
  }
  detail::check_result(name, detail::named(y), dims, "its operands");
}

void set_parameters(Descriptor& settings, const Pointwise& op, const Tensor& y) {
  const auto either = [&](Mode a, Mode b) { return op.mode() == a || op.mode() == b; };
  if (either(Mode::relu, Mode::relu_backward)) {
    constexpr double largest = std::numeric_limits<float>::max();
    settings.set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, std::max(op.lower_clip(), -largest))
        .set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, op.slope());
    if (std::isfinite(op.upper_clip())) {
      settings.set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, op.upper_clip());
    }
  } else if (either(Mode::elu, Mode::elu_backward)) {
    settings.set(CUDNN_ATTR_POINTWISE_ELU_ALPHA, op.alpha());
  } else if (either(Mode::softplus, Mode::softplus_backward)) {
    settings.set(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, op.beta());
  } else if (either(Mode::swish, Mode::swish_backward)) {
    settings.set(CUDNN_ATTR_POINTWISE_SWISH_BETA, op.beta());
  } else if (op.mode() == Mode::index) {
    const std::size_t axis = detail::resolve_axis("index", detail::named(y), op.axis());
    if (axis == 0 && y.dims()[0] > 1) {
      detail::invalid("index: along axis 0 of ", detail::named(y),
                      " cuDNN would give zeros with no error. Put a size of 1 first and count "
                      "along axis 1, or use cudnnkit::Graph.");
    }
    settings.set(CUDNN_ATTR_POINTWISE_AXIS, axis);
  }
}

// cuDNN does logic only in its boolean type.
DataType usual_compute_type(Mode mode, const std::vector<Tensor>& tensors, const Output& y) {
  const bool logical =
      mode == Mode::logical_not || mode == Mode::logical_and || mode == Mode::logical_or;
  const DataType first = tensors[0].type();
  return logical && (first == DataType::boolean || first == DataType::bit)
             ? DataType::boolean
             : detail::real_compute_type(tensors, y);
}

std::vector<Descriptor::Attribute> tensor_attributes(Mode mode) {
  if (mode >= Mode::relu_backward && mode <= Mode::swish_backward) {
    return {CUDNN_ATTR_OPERATION_POINTWISE_DYDESC, CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
            CUDNN_ATTR_OPERATION_POINTWISE_DXDESC};
  }
  std::vector<Descriptor::Attribute> attributes{CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                                CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                                CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  attributes.resize(detail::operand_count(mode));
  attributes.push_back(CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
  return attributes;
}

}  // namespace

Operation PointwiseBuilder::build() const {
  const std::string& name = detail::name_of(op_.mode());
  const std::vector<detail::Named> operands = checked_operands(op_, operands_);
  const DataType compute = compute_type_.value_or(usual_compute_type(op_.mode(), operands_, y_));
  const Tensor y = y_.tensor()
                       ? *y_.tensor()
                       : detail::Checks(name).output_like(
                             y_, operands_[0], decides(op_.mode()) ? DataType::boolean : compute);
  check_sizes(name, operands, y);
  Descriptor settings(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, name + " settings");
  if (op_.mode() == Mode::floor_mod) detail::add_need(settings, {name, {9, 27, 0}});
  settings.set(CUDNN_ATTR_POINTWISE_MODE, detail::to_cudnn(op_.mode()))
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, detail::to_cudnn(compute));
  set_parameters(settings, op_, y);

  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, name);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings.finalize());
  const std::vector<Descriptor::Attribute> attributes = tensor_attributes(op_.mode());
  for (std::size_t i = 0; i < operands_.size(); ++i) operation.reads(attributes[i], operands_[i]);
  return operation.writes(attributes.back(), y).finish(*this, compute);
}

}  // namespace cudnnkit::backend
