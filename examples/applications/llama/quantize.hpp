#pragma once

#include <cudnnkit/context.hpp>

#include "checkpoint.hpp"

namespace llama {

/// Puts codes of this type, and their scales, in place of the matrices of every layer. With no
/// context they get only their types and sizes, which is enough to plan. Throws std::runtime_error
/// for rows that are not whole groups.
void quantize(example::Tensors& tensors, cudnnkit::DataType type, cudnnkit::Context* context);

}  // namespace llama
