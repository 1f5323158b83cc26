#pragma once

namespace cudnnkit {

/// How a reduction combines elements. Over no elements a sum or norm is 0, a product 1, a min +inf
/// and a max -inf, and a mean is refused. For integers and booleans, the ends of their type stand
/// for the infinities. Later releases may add modes.
enum class ReduceMode {
  sum,
  mean,
  min,
  max,
  product,
  abs_max,              ///< The largest magnitude.
  norm1,                ///< The sum of the magnitudes.
  norm2,                ///< The root of the sum of the squares.
  product_of_nonzeros,  ///< Zeros are left out.
};

}  // namespace cudnnkit
