#pragma once

#include <cudnnkit/device_profile.hpp>

#include "engines/workload.hpp"

// How long a kernel should take, in microseconds. It serves to compare routes, and is good to about
// a factor of 2. doc/fallbacks.md explains it.
namespace cudnnkit::detail {

// What a kernel costs before it does any work.
inline constexpr double launch_time = 4;

// Of a kernel that only moves this many bytes.
double copy_time(double bytes, ComputeCapability card);

// The kinds of kernel that multiply.
enum class Method {
  tensor_cores,     // A cuDNN engine that uses them, but for the one that calls cuBLASLt.
  padded_groups,    // Such an engine, on copies that it makes of irregular groups.
  group_by_group,   // Such an engine, with a launch for each group.
  compiled_groups,  // Such an engine that compiles at run time, with a large tile for each group.
  tiles,            // Any other engine but the catch-all. Most launch once for each group.
  staged_tiles,     // The same, on copies that the engine makes of each group's tensors.
  by_image,         // Tiles for a weight gradient, whose sums are split only between images.
  catch_all,        // cuDNN's convolution that takes any problem, with a thread for each result.
  winograd,   // It has a quarter of the multiplications, and passes through memory between them.
  fft,        // It multiplies the spectra of tiles, so its time hardly depends on the filter.
  depthwise,  // cuDNN's engine for the weight gradient of a depthwise convolution.
  scatter,    // A data gradient that adds the result of each tap to its pixel atomically.
  cublas,
  direct,  // The library's own convolution.
};

// Whether arithmetic takes all of a matmul's time. cuBLASLt then has better tiles than the kernels
// that cuDNN compiles.
bool is_deep_matmul(const Workload& work);

double product_time(const Workload& work, Method method, ComputeCapability card);
// Among the kinds of tensor-core engine that cuDNN should have for a convolution.
Method fastest_on_tensor_cores(const Workload& work, ComputeCapability card);
// The least that a weight gradient takes on tensor cores, if one block walks the whole of each sum.
double unsplit_wgrad_time(const Workload& work);
// The memory that an FFT engine needs for the spectra of the filters, and of one tile of each
// image.
double spectra_bytes(const Workload& work);
// What no kernel beats, even on copies that suit it.
double least_product_time(const Workload& work, Precision precision, ComputeCapability card);

}  // namespace cudnnkit::detail
