#include <array>

#include "backend/operation_draft.hpp"
#include "backend/tensor_state.hpp"
#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {
namespace {

struct Attributes {
  cudnnBackendDescriptorType_t type;
  Descriptor::Attribute settings, alpha, beta, first, second, output;
};

Attributes attributes_of(OperationKind kind) {
  if (kind == OperationKind::dgrad) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX};
  }
  if (kind == OperationKind::wgrad) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
}

// A vectorized y counts its channels in vectors, where the filters are counted one by one.
detail::Named in_elements(const Tensor& y) {
  detail::Named named = detail::named(y);
  named.dims[1] *= detail::state_of(y).vector_count;
  return named;
}

// cuDNN takes a filter's strides only as a hint of which of two layouts it has.
void check_filter(const std::string& operation, const Tensor& w) {
  const Dims first = packed.strides(w.dims());
  const Dims last = channels_last.strides(w.dims());
  if (w.strides() == first || w.strides() == last) return;
  if (detail::same_places(w.dims(), w.strides(), first) &&
      detail::same_places(w.dims(), w.strides(), last)) {
    return;  // Either guess reads the same memory.
  }
  detail::invalid(operation, ": the filter ", detail::named(w), " has strides ", w.strides(),
                  ", which cuDNN would misread with no error. Store it packed, with strides ",
                  first, ", or channels_last, with strides ", last,
                  "; or use cudnnkit::conv or cudnnkit::Graph, which repack it.");
}

}  // namespace

ConvBuilder ConvBuilder::forward(const Tensor& x, const Tensor& w, const Output& y,
                                 const Conv& conv) {
  return {OperationKind::conv, x, w, y, conv};
}

ConvBuilder ConvBuilder::dgrad(const Tensor& dy, const Tensor& w, const Tensor& dx,
                               const Conv& conv) {
  return {OperationKind::dgrad, dy, w, dx, conv};
}

ConvBuilder ConvBuilder::wgrad(const Tensor& x, const Tensor& dy, const Tensor& dw,
                               const Conv& conv) {
  return {OperationKind::wgrad, x, dy, dw, conv};
}

Operation ConvBuilder::build() const {
  const std::string& name = detail::name_of(kind_);
  const detail::ConvRoles roles = detail::conv_roles(kind_);
  const detail::Checks check(name);
  const DataType sums = detail::product_compute_type(first_, second_, output_);
  const auto inferred = [&] {
    const Dims dims =
        detail::resolve_conv(name, detail::named(first_), detail::named(second_), conv_).y;
    return check.output(output_, dims, "", sums, first_);
  };
  const std::array tensors{first_, second_, output_.tensor() ? *output_.tensor() : inferred()};
  const Conv conv =
      detail::resolve_conv(name, detail::named(tensors[roles.x]), detail::named(tensors[roles.w]),
                           in_elements(tensors[roles.y]), conv_);
  check.same_type(tensors[0], tensors[1]);
  check_filter(name, tensors[roles.w]);
  if (beta_ != 0 && tensors[2].residence() == Residence::virtual_tensor) {
    detail::invalid(
        name, ": beta blends with the old contents of ", detail::named(tensors[2]),
        ", but a virtual tensor has none. Leave beta at 0, and add a pointwise operation.");
  }

  // There is no attribute for groups: cuDNN divides the channels of x by those of w.
  const DataType compute = compute_type_.value_or(sums);
  Descriptor settings(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, name + " settings");
  settings.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, detail::to_cudnn(compute))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
           conv.mode() == ConvMode::convolution ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, conv.stride().size())
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, conv.padding())
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, conv.post_padding())
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, conv.stride())
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, conv.dilation())
      .finalize();

  const Attributes attributes = attributes_of(kind_);
  detail::OperationDraft operation(attributes.type, name);
  operation.set(attributes.settings, settings);
  if (compute == f64) {
    operation.set(attributes.alpha, alpha_).set(attributes.beta, beta_);
  } else {
    operation.set(attributes.alpha, static_cast<float>(alpha_))
        .set(attributes.beta, static_cast<float>(beta_));
  }
  return operation.reads(attributes.first, tensors[0])
      .reads(attributes.second, tensors[1])
      .writes(attributes.output, tensors[2])
      .finish(*this, compute);
}

}  // namespace cudnnkit::backend
