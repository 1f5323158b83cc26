#pragma once

#include <cudnnkit/backend/tensor.hpp>
#include <optional>

#include "core/access.hpp"

namespace cudnnkit::detail {

// What a tensor has no accessor for.
struct TensorState {
  TensorUse use = TensorUse::usual;
  std::int64_t vector_axis = 0;
  std::int64_t vector_count = 1;
  backend::Reordering reordering = backend::Reordering::none;
  std::optional<backend::Tensor> transpose_of{};
  bool wrapped =
      false;  // Its descriptor is the user's, and may have attributes that we cannot see.
};

inline const TensorState& state_of(const backend::Tensor& tensor) { return *Access::state(tensor); }

inline bool is_same(const backend::Tensor& a, const backend::Tensor& b) {
  return a.raw() == b.raw();
}

// Whether the user gives it a pointer or a number.
bool is_bound(const backend::Tensor& tensor);
// Whether its sizes and strides, with the size of its type, say where each element is.
bool is_plainly_strided(const backend::Tensor& tensor);

}  // namespace cudnnkit::detail
