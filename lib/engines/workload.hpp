#pragma once

#include <array>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/policy.hpp>
#include <optional>

#include "core/strides.hpp"

namespace cudnnkit::detail {

// A small group has at most this many pairs of an input and an output channel.
inline constexpr int small_group_pairs = 256;

// A matmul or a convolution, as `groups` products of a [rows, taps * inputs] matrix and a
// [taps * inputs, outputs] one.
struct Workload {
  OperationKind kind = OperationKind::matmul;
  DataType type = f32;
  double groups = 1;
  double rows = 0;
  double inputs = 0;
  double outputs = 0;
  double taps = 1;
  double bytes = 0;
  // Those of the tensors that tensor cores cannot read as they lie, for their layout or alignment.
  double unaligned_bytes = 0;
  double unaligned_tensors = 0;
  bool has_unaligned_operand = false;
  bool has_odd_rows = false;  // Some tensor cannot even be read in pairs of elements.
  // Whether it is an ungrouped f32 convolution or data gradient of 3x3 taps that keeps the size of
  // its image, or nearly so.
  bool suits_winograd = false;
  // How many tiles an FFT engine would cut each image into. It is 0 but for an ungrouped f32
  // convolution in two dimensions, with a filter of 5x5 or more and a stride of 1.
  double fft_tiles = 0;
  double images = 1;
  // Whether it is the weight gradient of a depthwise convolution of 16-bit channels_last images,
  // with a filter of 5x5 or 7x7. cuDNN has an engine made for that.
  bool suits_depthwise_engine = false;
  // Whether it is an f32 data gradient.
  bool suits_scatter = false;
  bool has_irregular_groups = false;  // It has several, which fail `is_native_group`.
  // Whether the engines that compile at run time take its groups. They want each in whole 16-byte
  // rows of channels_last tensors, and a data gradient with no stride.
  bool suits_compiled_groups = false;

  double multiply_adds() const { return groups * rows * inputs * outputs * taps; }
  bool has_wide_groups() const { return groups > 1 && inputs * outputs > small_group_pairs; }
};

// From Ampere on, a precompiled tensor-core engine takes all the groups as they lie only if each
// has as many inputs as outputs, and that is a power of 2 up to 256. This is the least such width
// that holds a group; empty if none does.
std::optional<std::int64_t> native_group_width(std::int64_t inputs, std::int64_t outputs);
inline bool is_native_group(std::int64_t inputs, std::int64_t outputs) {
  return inputs == outputs && native_group_width(inputs, outputs) == inputs;
}

// Whether a convolution steps over pixels along some axis.
enum class Stepping { every_pixel, strided };

// From a product's two operands and its result.
Workload workload_of(OperationKind kind, DataType type, const std::array<StridedDims, 3>& tensors,
                     Stepping stepping);

}  // namespace cudnnkit::detail
