#pragma once

#include <array>
#include <cstddef>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/policy.hpp>

namespace cudnnkit::detail {

inline bool is_conv(OperationKind kind) {
  return kind == OperationKind::conv || kind == OperationKind::dgrad ||
         kind == OperationKind::wgrad;
}

// A matmul or convolution: the work that always stays in cuDNN.
inline bool multiplies(OperationKind kind) {
  return kind == OperationKind::matmul || is_conv(kind);
}

// Where the forward convolution's x, w and y stand among (first input, second input, output).
struct ConvRoles {
  std::size_t x;
  std::size_t w;
  std::size_t y;
};

inline ConvRoles conv_roles(OperationKind kind) {
  if (kind == OperationKind::dgrad) return {2, 1, 0};
  if (kind == OperationKind::wgrad) return {0, 2, 1};
  return {0, 1, 2};
}

// The work of a matmul or convolution, from the sizes of its two inputs and its output.
inline double multiply_adds(OperationKind kind, const std::array<Dims, 3>& dims) {
  const auto count = [&](std::size_t i) { return static_cast<double>(element_count(dims[i])); };
  if (kind == OperationKind::matmul) {
    return count(2) * static_cast<double>(dims[0][dims[0].size() - 1]);
  }
  const ConvRoles roles = conv_roles(kind);
  const auto filters = static_cast<double>(dims[roles.w][0]);
  return filters == 0 ? 0 : count(roles.y) * count(roles.w) / filters;
}

}  // namespace cudnnkit::detail
