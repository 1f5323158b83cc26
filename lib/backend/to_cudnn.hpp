#pragma once

#include <cudnn.h>

#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>

#include "core/rules.hpp"
#include "driver/versions.hpp"

// cuDNN's enumerators for ours.
namespace cudnnkit::detail {

cudnnDataType_t to_cudnn(DataType type);
Need need_of(DataType type);
cudnnPointwiseMode_t to_cudnn(PointwiseMode mode);
cudnnReduceTensorOp_t to_cudnn(ReduceMode mode);
cudnnResampleMode_t to_cudnn(PoolMode mode);

inline Named named(const backend::Tensor& tensor) { return {tensor.name(), tensor.dims()}; }

}  // namespace cudnnkit::detail
