#pragma once

#include <cudnnkit/backend/operations.hpp>
#include <string>
#include <vector>

// What the operation builders share. `tensors` always lists the inputs, then the output.
namespace cudnnkit::detail {

cudnnDataType_t compute_type_of(const std::vector<backend::Tensor>& tensors);
void check_same_type(const std::string& operation, const backend::Tensor& a,
                     const backend::Tensor& b);

// Checks that the output can be written, sets each tensor under its attribute, and finalizes.
backend::Operation finish_operation(backend::Descriptor descriptor,
                                    const std::vector<cudnnBackendAttributeName_t>& attributes,
                                    std::vector<backend::Tensor> tensors);

}  // namespace cudnnkit::detail
