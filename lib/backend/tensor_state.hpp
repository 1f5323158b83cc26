#pragma once

#include <cudnnkit/backend/operations.hpp>
#include <optional>

#include "backend/descriptor_state.hpp"
#include "core/access.hpp"

namespace cudnnkit::detail {

// What a tensor has no accessor for.
struct TensorState {
  TensorUse use = TensorUse::usual;
  std::size_t vector_axis = 0;
  std::int64_t vector_count = 1;
  backend::Reordering reordering = backend::Reordering::none;
  std::optional<backend::Tensor> transpose_of{};
  // Its descriptor is the user's, and may have attributes that we cannot see.
  bool wrapped = false;
  std::int64_t ragged_unit = 1;
  // Only the copies that Operation::result gives have it, so that nothing owns itself.
  std::optional<backend::Operation> producer{};
};

inline const TensorState& state_of(const backend::Tensor& tensor) { return *Access::state(tensor); }

inline const void* identity_of(const backend::Tensor& tensor) {
  return identity_of(tensor.descriptor());
}
inline bool is_same(const backend::Tensor& a, const backend::Tensor& b) {
  return identity_of(a) == identity_of(b);
}

// Whether the user gives it a pointer or a number.
bool is_bound(const backend::Tensor& tensor);

}  // namespace cudnnkit::detail
