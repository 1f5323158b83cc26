#pragma once

#include <array>
#include <cudnnkit/device_profile.hpp>
#include <optional>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

// Rough times in microseconds, from launches, bytes, multiply-adds and a card's published rates.
// They only order and prune candidates. Where the choice matters, the race measures it.
namespace cudnnkit::detail {

// What one kernel moves and multiplies. A product is `groups` products of a [rows, taps * inputs]
// matrix and a [taps * inputs, outputs] one.
struct Work {
  double bytes = 0;
  // Those of the tensors that tensor cores cannot read as they lie, for their layout or alignment.
  double unaligned_bytes = 0;
  // Whether that slows the arithmetic too. A convolution's result is only copied into place.
  bool multiplies_unaligned = false;
  DataType type = f32;
  double rows = 0;
  double taps = 1;
  std::int64_t groups = 1;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  double terms = 0;  // Of the sum that one thread of the direct kernel walks.

  double multiply_adds() const {
    return rows * taps * static_cast<double>(groups) * static_cast<double>(inputs) *
           static_cast<double>(outputs);
  }
};

// From a product's two operands and its result.
Work work_of(OperationKind kind, DataType type, const std::array<StridedDims, 3>& tensors);

// The kinds of kernel that multiply.
enum class Kernel {
  tensor_cores,  // It takes a launch for each group, unless `is_native_group` holds.
  tiles,         // A tiled kernel without tensor cores. It takes a launch for each group.
  direct,        // It has no tiles to fill, and takes all the groups in one launch.
  fused_matmul,  // Glue's matmul, on tensor cores.
  catch_all,     // cuDNN's convolution that takes any problem, with a thread for each result.
};

double likely_time(const Work& work, Kernel kernel, ComputeCapability card);

// What Kernel::fused_matmul takes for its sums, even when it need not wait for memory's bandwidth.
double fused_matmul_delay(const Work& work, ComputeCapability card);

// As `likely_time`, for a kernel that wastes nothing, with or without tensor cores.
double ideal_time(const Work& work, Kernel kernel, ComputeCapability card);

// The roofline's word is taken where it sees a gap of this factor, even with nothing measured.
inline constexpr double far_slower = 4;

// Tensor-core engines take all the groups as they lie if each has as many inputs as outputs, and
// that is a power of 2 up to 256. This is the least such width that holds a group, if one does.
std::optional<std::int64_t> native_group_width(std::int64_t inputs, std::int64_t outputs);
inline bool is_native_group(std::int64_t inputs, std::int64_t outputs) {
  return inputs == outputs && native_group_width(inputs, outputs) == inputs;
}

}  // namespace cudnnkit::detail
