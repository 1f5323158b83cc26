#pragma once

#include <cudnnkit/backend/tensor.hpp>
#include <optional>
#include <string>

#include "core/coded_memory.hpp"

// How the memory of a tensor of the builders is laid out.
namespace cudnnkit::detail {

// Whether its sizes and strides, with the size of its type, say where each element is.
bool is_plainly_strided(const backend::Tensor& tensor);
// Why nothing but cuDNN can read it; empty if a fallback can.
std::optional<std::string> why_unreadable(const backend::Tensor& tensor);

// Its memory, as a Graph declares it. A ragged tensor is one long vector, a vectorized one has an
// axis more, and one of a coded type is bytes.
Memory memory_of(const backend::Tensor& tensor);
std::optional<std::size_t> paired_axis(const backend::Tensor& tensor);
// Whether `memory_of` gives all of its memory, and no more.
bool has_known_extent(const backend::Tensor& tensor);

}  // namespace cudnnkit::detail
