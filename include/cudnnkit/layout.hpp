#pragma once

#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>

namespace cudnnkit {

/// Where a tensor's elements lie in memory. Sizes always stay in logical order (N, C, spatial for
/// data; K, C/groups, spatial for filters): a layout changes only the strides.
class CUDNNKIT_API Layout {
 public:
  /// The named layouts. Use them through the constants below.
  enum class Name { packed, channels_last, hwio, iohw, transposed };

  constexpr explicit Layout(Name name = Name::packed) : name_(name) {}

  /// Explicit strides in elements, one per size. An input may use 0 to repeat its values.
  static Layout strided(const Dims& strides);

  /// The strides that this layout gives a tensor of these sizes.
  /// Throws invalid_problem if the ranks do not agree.
  Dims strides(const Dims& dims) const;

 private:
  Name name_;
  bool explicit_ = false;
  Dims strides_;
};

/// Packed in the order of the sizes: row-major, NCHW, KCRS.
inline constexpr Layout packed{Layout::Name::packed};
/// The second size varies fastest: NHWC, NDHWC, KRSC.
inline constexpr Layout channels_last{Layout::Name::channels_last};
/// TensorFlow's filter order: spatial, input channels, output channels.
inline constexpr Layout hwio{Layout::Name::hwio};
/// Packed with the first two sizes swapped.
inline constexpr Layout iohw{Layout::Name::iohw};
/// Packed with the last two sizes swapped: column-major matrices.
inline constexpr Layout transposed{Layout::Name::transposed};

}  // namespace cudnnkit
