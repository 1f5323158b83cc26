#pragma once

#include <array>
#include <cstddef>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/operation_kind.hpp>
#include <optional>

namespace cudnnkit::detail {

inline bool is_conv(std::optional<OperationKind> kind) {
  return kind == OperationKind::conv || kind == OperationKind::dgrad ||
         kind == OperationKind::wgrad;
}

// A matmul or convolution.
inline bool is_product(std::optional<OperationKind> kind) {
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

// How many terms the sum behind one result has, from the same sizes. For a data gradient this
// counts the taps that a stride skips too.
inline std::int64_t product_terms(OperationKind kind, const std::array<Dims, 3>& dims) {
  if (kind == OperationKind::matmul) return dims[0][dims[0].size() - 1];
  const ConvRoles roles = conv_roles(kind);
  const Dims& w = dims[roles.w];
  if (element_count(w) == 0) return 0;
  if (kind == OperationKind::wgrad) return element_count(dims[roles.y]) / w[0];
  return element_count(w) / (kind == OperationKind::conv ? w[0] : dims[roles.x][1]);
}

}  // namespace cudnnkit::detail
