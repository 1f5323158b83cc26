#include "backend/descriptor_state.hpp"
#include "backend/operation_parts.hpp"
#include "backend/to_cudnn.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace cudnnkit {

std::optional<OperationKind> backend::Operation::kind() const {
  switch (descriptor().type()) {
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return OperationKind::matmul;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return OperationKind::conv;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return OperationKind::dgrad;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return OperationKind::wgrad;
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      return OperationKind::pointwise;
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      return OperationKind::reduce;
    case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR:
      return OperationKind::pool;
    case CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR:
      return OperationKind::pool_backward;
    default:
      return std::nullopt;
  }
}

namespace detail {

cudnnDataType_t compute_type_of(const std::vector<backend::Tensor>& tensors) {
  DataType type = f32;
  for (const backend::Tensor& tensor : tensors) type = common_type(type, tensor.type());
  return to_cudnn(type);
}

void check_same_type(const std::string& operation, const backend::Tensor& a,
                     const backend::Tensor& b) {
  if (a.type() == b.type()) return;
  invalid(operation, ": ", named(a), " is ", a.type(), " but ", named(b), " is ", b.type(),
          ". Give both one type, or use cudnnkit::Graph, which converts.");
}

backend::Operation finish_operation(backend::Descriptor descriptor,
                                    const std::vector<cudnnBackendAttributeName_t>& attributes,
                                    std::vector<backend::Tensor> tensors) {
  const backend::Tensor output = tensors.back();
  check_writable(named(output), output.strides());
  if (output.residence() == backend::Residence::by_value) {
    invalid(state_of(descriptor).label, ": the output ", named(output),
            " cannot be passed by value. Give it device memory.");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    descriptor.set(attributes[i], tensors[i].descriptor());
  }
  tensors.pop_back();
  return {descriptor.finalize(), std::move(tensors), {output}};
}

}  // namespace detail
}  // namespace cudnnkit
