#pragma once

// The textbook loops, in double, that the examples check the GPU against.
#include <cmath>
#include <cstdint>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/dims.hpp>
#include <numeric>

#include "host_tensor.hpp"

namespace example::cpu {

/// a [..., M, K] by b [..., K, N]. b has a's leading sizes, or is one matrix for the whole batch.
inline HostTensor matmul(const HostTensor& a, const HostTensor& b) {
  const std::size_t last = a.dims.size() - 1;
  const std::int64_t m = a.dims[last - 1], k = a.dims[last], n = b.dims[b.dims.size() - 1];
  const std::int64_t rows = cudnnkit::element_count(a.dims) / k;
  const std::int64_t b_matrices = cudnnkit::element_count(b.dims) / (k * n);
  cudnnkit::Dims c_dims = a.dims;
  c_dims[last] = n;
  HostTensor c = zeros(c_dims);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t b_start = row / m % b_matrices * k * n;
    for (std::int64_t i = 0; i < k; ++i) {
      for (std::int64_t column = 0; column < n; ++column) {
        c.values[row * n + column] += a.values[row * k + i] * b.values[b_start + i * n + column];
      }
    }
  }
  return c;
}

enum class Mask { none, causal };

/// One head of one sample. The last size of q is that of a key and of a value too.
inline HostTensor attention(const HostTensor& q, const HostTensor& k, const HostTensor& v,
                            Mask mask = Mask::none) {
  const std::int64_t width = q.dims[q.dims.size() - 1];
  const auto queries = static_cast<std::int64_t>(q.values.size()) / width;
  const auto keys = static_cast<std::int64_t>(k.values.size()) / width;
  HostTensor weights = zeros({queries, keys});
  for (std::int64_t i = 0; i < queries; ++i) {
    const auto query = q.values.begin() + i * width;
    const auto row = weights.values.begin() + i * keys;
    for (std::int64_t j = 0; j < (mask == Mask::causal ? i + 1 : keys); ++j) {
      const double score =
          std::inner_product(query, query + width, k.values.begin() + j * width, 0.0);
      row[j] = std::exp(score / std::sqrt(width));
    }
    const double sum = std::accumulate(row, row + keys, 0.0);
    for (std::int64_t j = 0; j < keys; ++j) row[j] /= sum;
  }
  return {q.dims, matmul(weights, {{keys, width}, v.values}).values};
}

/// The sizes of a 2-D convolution with one group, no dilation, and one padding and stride.
struct ConvShape {
  cudnnkit::Dims x, w, y;
  cudnnkit::Conv conv;
};

/// Calls `visit(x index, w index, y index)` for each product in the convolution. The forward pass
/// and both gradients are sums over these same triples.
template <class Visit>
void for_each_product(const ConvShape& shape, const Visit& visit) {
  const auto& [x, w, y, conv] = shape;
  const std::int64_t padding = conv.padding()[0], stride = conv.stride()[0], taps = w[2] * w[3];
  const std::int64_t outputs = cudnnkit::element_count(y);
  const bool flipped = conv.mode() == cudnnkit::ConvMode::convolution;
  for (std::int64_t out = 0; out < outputs; ++out) {
    const std::int64_t q = out % y[3], p = out / y[3] % y[2];
    const std::int64_t k = out / (y[3] * y[2]) % y[1], n = out / (y[3] * y[2] * y[1]);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t row = p * stride - padding + tap / w[3];
      const std::int64_t column = q * stride - padding + tap % w[3];
      if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) continue;
      for (std::int64_t c = 0; c < x[1]; ++c) {
        visit(((n * x[1] + c) * x[2] + row) * x[3] + column,
              (k * w[1] + c) * taps + (flipped ? taps - 1 - tap : tap), out);
      }
    }
  }
}

inline HostTensor conv(const HostTensor& x, const HostTensor& w, const ConvShape& shape) {
  HostTensor y = zeros(shape.y);
  for_each_product(shape,
                   [&](auto xi, auto wi, auto yi) { y.values[yi] += x.values[xi] * w.values[wi]; });
  return y;
}

inline HostTensor dgrad(const HostTensor& dy, const HostTensor& w, const ConvShape& shape) {
  HostTensor dx = zeros(shape.x);
  for_each_product(
      shape, [&](auto xi, auto wi, auto yi) { dx.values[xi] += dy.values[yi] * w.values[wi]; });
  return dx;
}

inline HostTensor wgrad(const HostTensor& x, const HostTensor& dy, const ConvShape& shape) {
  HostTensor dw = zeros(shape.w);
  for_each_product(
      shape, [&](auto xi, auto wi, auto yi) { dw.values[wi] += x.values[xi] * dy.values[yi]; });
  return dw;
}

}  // namespace example::cpu
