#pragma once

#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>

namespace cudnnkit {

namespace detail {
enum class LayoutName { packed, channels_last, hwio, iohw, transposed };
}  // namespace detail

/// Where a tensor's elements lie in memory. Sizes always stay in logical order (N, C, spatial for
/// data; K, C/groups, spatial for filters): a layout changes only the strides.
class CUDNNKIT_API Layout {
 public:
  /// Packed. The other named layouts are the constants below.
  constexpr Layout() = default;
  constexpr explicit Layout(detail::LayoutName name) : name_(name) {}

  /// Explicit strides in elements, one per size. An input may use 0 to repeat its values.
  static Layout strided(const Dims& strides);

  /// The strides that this layout gives a tensor of these sizes.
  /// Throws invalid_problem if the ranks do not agree.
  Dims strides(const Dims& dims) const;

 private:
  detail::LayoutName name_ = detail::LayoutName::packed;
  bool explicit_ = false;
  Dims strides_;
};

/// Packed in the order of the sizes: row-major, NCHW, KCRS.
inline constexpr Layout packed{detail::LayoutName::packed};
/// The second size varies fastest: NHWC, NDHWC, KRSC.
inline constexpr Layout channels_last{detail::LayoutName::channels_last};
/// TensorFlow's filter order: spatial, input channels, output channels.
inline constexpr Layout hwio{detail::LayoutName::hwio};
/// Packed with the first two sizes swapped.
inline constexpr Layout iohw{detail::LayoutName::iohw};
/// Packed with the last two sizes swapped: column-major matrices.
inline constexpr Layout transposed{detail::LayoutName::transposed};

}  // namespace cudnnkit
