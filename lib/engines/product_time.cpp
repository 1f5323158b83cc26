#include "engines/product_time.hpp"

#include <algorithm>
#include <cmath>

#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {
namespace {

// What good kernels reach in a microsecond: bytes moved, and multiply-adds in each unit.
struct Rates {
  int architecture;
  double bytes;
  double f32;
  double f64;
  double tensor_cores;  // In 16 bits. TF32 runs at half of this.
};

// Each row is the usual server card of its architecture, at about 80% of its data sheet.
constexpr Rates all_rates[] = {
    {60, 5.8e5, 4.0e6, 2.0e6, 0},      // P100
    {70, 7.5e5, 6.3e6, 3.1e6, 4.5e7},  // V100
    {75, 2.5e5, 3.0e6, 1.0e5, 2.2e7},  // T4
    {80, 1.4e6, 8.0e6, 7.8e6, 1.2e8},  // A100
    {86, 5.0e5, 1.1e7, 2.0e5, 5.0e7},  // A10
    {89, 7.0e5, 2.5e7, 5.0e5, 1.2e8},  // L40S
    {90, 2.7e6, 2.6e7, 2.6e7, 3.4e8},  // H100
};

const Rates& rates_of(ComputeCapability card) {
  const Rates* nearest = all_rates;
  for (const Rates& rates : all_rates) {
    if (rates.architecture <= sm_number(card)) nearest = &rates;
  }
  return *nearest;
}

double scalar_rate(DataType type, const Rates& rates) {
  return type == f64 ? rates.f64 : rates.f32;
}

double tensor_core_rate(DataType type, const Rates& rates) {
  if (type == f64 || rates.tensor_cores == 0) return scalar_rate(type, rates);
  return type == f32 ? rates.tensor_cores / 2 : rates.tensor_cores;
}

// A kernel works on whole tiles, however little of one is filled.
double in_tiles(double size, double tile) { return std::ceil(size / tile) * tile; }

double matrix_time(const Workload& work, double rate) {
  return work.groups * in_tiles(work.rows, 32) * in_tiles(work.outputs, 32) *
         in_tiles(work.inputs, 8) / rate;
}

// How many times slower a matmul on tensor cores is if the rows of some matrix are not aligned.
struct Unaligned {
  double arithmetic_by_operand;
  double arithmetic_by_result;
  double own_bytes;  // In moving the matrices with such rows.
  double other_bytes;
  double term_time;  // The microseconds for each term of a sum with an unaligned operand.
};

// cuDNN's compiled kernels move only those matrices element by element. For odd rows, cuBLASLt
// moves all of them so.
Unaligned unaligned_loss(const Workload& work, Method method) {
  constexpr double quick_term = 0.0048;
  if (method == Method::cublas) {
    return work.has_odd_rows ? Unaligned{12, 12, 2.3, 2.3, quick_term}
                             : Unaligned{6, 3, 2, 1, quick_term};
  }
  const double own_bytes = work.has_odd_rows ? 10 : work.has_unaligned_operand ? 5 : 2;
  // A few unaligned rows beside a large aligned matrix are a small part of each tile's loads.
  if (work.rows <= 32 && work.unaligned_bytes < work.bytes / 16)
    return {8, 3, own_bytes, 1, quick_term};
  return {16, 3, own_bytes, 1, 0.0128};
}

double matmul_time(const Workload& work, Method method, const Rates& rates) {
  const double rate = tensor_core_rate(work.type, rates);
  if (work.unaligned_bytes == 0) {
    const bool lags = method == Method::tensor_cores && is_half(work.type) && is_deep_matmul(work);
    return launch_time +
           std::max(work.bytes / rates.bytes, matrix_time(work, rate) * (lags ? 1.35 : 1));
  }
  const Unaligned loss = unaligned_loss(work, method);
  const double bytes = loss.own_bytes * work.unaligned_bytes +
                       loss.other_bytes * (work.bytes - work.unaligned_bytes);
  const double slowdown =
      work.has_unaligned_operand ? loss.arithmetic_by_operand : loss.arithmetic_by_result;
  constexpr double deepest_unsplit = 1500;
  const double walk =
      work.has_unaligned_operand ? std::min(work.inputs, deepest_unsplit) * loss.term_time : 0;
  return launch_time + std::max({bytes / rates.bytes, matrix_time(work, rate / slowdown), walk});
}

// However few its results are, a kernel must walk along a sum, so many terms at a step. The engines
// for weight gradients split their sums among blocks.
double walk_time(const Workload& work, double terms, double microseconds_per_step) {
  constexpr double pieces = 128;
  const double steps = work.kind == OperationKind::wgrad
                           ? work.rows / pieces / terms
                           : work.taps * std::ceil(work.inputs / terms);
  return steps * microseconds_per_step;
}

double tensor_core_conv_time(const Workload& work, const Rates& rates) {
  // Small square groups share a tile.
  const bool shares = work.groups > 1 && work.inputs == work.outputs && work.inputs >= 4 &&
                      std::fmod(64, work.inputs) == 0;
  const double tiles = shares ? std::ceil(work.groups * work.inputs / 64) : work.groups;
  // Odd channels leave only the older kernels, whose tiles are smaller.
  const bool has_odd_outputs = std::fmod(work.outputs, 8) != 0;
  const bool is_odd = !shares && (std::fmod(work.inputs, 8) != 0 || has_odd_outputs);
  const double slowdown = is_odd ? 3 : shares ? 2 : 1.3;
  const double arithmetic = tiles * in_tiles(work.rows, 64) * work.taps *
                            in_tiles(work.inputs, is_odd ? 32 : 64) * in_tiles(work.outputs, 64) *
                            slowdown / tensor_core_rate(work.type, rates);
  // The engine copies such tensors itself, each in a kernel of its own. If it pads the channels of
  // dy, it must also copy the weight gradient out of one with more filters.
  const bool pads_filters =
      work.kind == OperationKind::wgrad && work.groups == 1 && has_odd_outputs;
  const double copies = (work.unaligned_tensors + (pads_filters ? 1 : 0)) * launch_time +
                        2 * work.unaligned_bytes / rates.bytes;
  return launch_time + copies +
         std::max({work.bytes / rates.bytes, arithmetic, walk_time(work, 64, 0.2)});
}

// The engine's kernels for the copies are slow to start, and slowest on channels_last tensors.
double padded_groups_time(const Workload& work, const Rates& rates) {
  const double passes = work.unaligned_bytes > 0 ? 4.5 : 15;
  return tensor_core_conv_time(work, rates) + 8 * launch_time + passes * work.bytes / rates.bytes;
}

double compiled_groups_time(const Workload& work, const Rates& rates) {
  const bool is_wgrad = work.kind == OperationKind::wgrad;
  const double arithmetic = work.groups * in_tiles(work.rows, 128) * work.taps *
                            in_tiles(work.inputs, is_wgrad ? 128 : 32) *
                            in_tiles(work.outputs, 128) /
                            (0.42 * tensor_core_rate(work.type, rates));
  const double walk = is_wgrad ? 1.4 * unsplit_wgrad_time(work) : walk_time(work, 32, 0.4);
  return launch_time + std::max({1.5 * work.bytes / rates.bytes, arithmetic, walk});
}

// What a kernel without tensor cores takes for each term of a sum that it walks.
constexpr double term_time = 0.03;

double tiles_time(const Workload& work, const Rates& rates) {
  const double filter = work.kind == OperationKind::wgrad ? in_tiles(work.inputs * work.taps, 32)
                                                          : in_tiles(work.inputs, 8) * work.taps;
  // Starting and storing a tile takes as long as this many terms of its sums.
  constexpr double fewest_terms = 128;
  const double terms = work.kind == OperationKind::wgrad ? filter : std::max(filter, fewest_terms);
  // A weight gradient fills its tiles worse, which shows in wide groups.
  const bool is_grouped_wgrad =
      work.kind == OperationKind::wgrad && work.type == f32 && work.has_wide_groups();
  const double efficiency = work.kind == OperationKind::dgrad || is_grouped_wgrad ? 0.47 : 0.6;
  const double outputs = in_tiles(work.outputs, is_grouped_wgrad ? 64 : 32);
  const double arithmetic =
      in_tiles(work.rows, 64) * outputs * terms / (efficiency * scalar_rate(work.type, rates));
  // They move one element at a time, however narrow.
  const double bytes = work.bytes * (is_half(work.type) ? 3 : 1);
  return work.groups * (launch_time + std::max({bytes / work.groups / rates.bytes, arithmetic,
                                                walk_time(work, 1, term_time)}));
}

// The taps of all the channels are the columns of one product, so few channels still fill a tile.
double scatter_time(const Workload& work, const Rates& rates) {
  constexpr double bytes_per_atomic_add = 16;
  const double columns = work.outputs * work.taps;
  const double arithmetic = in_tiles(work.rows, 64) * in_tiles(columns, 32) *
                            in_tiles(work.inputs, 8) / (0.6 * rates.f32);
  const double additions = work.rows * columns * bytes_per_atomic_add / rates.bytes;
  return work.groups * (2 * launch_time + additions + arithmetic);
}

// Each tile of 4x4 pixels and each filter becomes 6x6 numbers, which are written and read again.
// The transforms take 8 images at a time.
double winograd_time(const Workload& work, const Rates& rates) {
  const double tiles = in_tiles(work.rows / work.images * in_tiles(work.images, 8) / 16, 32);
  const double numbers = 36 * (tiles * (work.inputs + work.outputs) + work.inputs * work.outputs);
  return 4 * launch_time + (work.bytes + 2 * numbers * sizeof(float)) / rates.bytes +
         36 * tiles * work.inputs * in_tiles(work.outputs, 64) / (0.7 * rates.f32);
}

// The spectrum of a tile of 32x32 pixels has so many complex numbers.
constexpr double frequencies = 32 * 17;

// Each tile takes a transform, a product for each frequency, and a transform back.
double fft_time(const Workload& work, const Rates& rates) {
  const double transform = 1.4 * frequencies * 2 * sizeof(float) / rates.bytes;
  const double filters = work.inputs * work.outputs * transform;
  const double products = 4 * frequencies * in_tiles(work.images, 32) * in_tiles(work.inputs, 8) *
                          in_tiles(work.outputs, 32) / (0.8 * rates.f32);
  const double tile = 3 * launch_time + work.images * (work.inputs + work.outputs) * transform +
                      std::max(products, filters);
  return launch_time + filters + work.fft_tiles * tile;
}

// However few its images and channels are, the engine takes time for each tap of one whole image.
double depthwise_engine_time(const Workload& work, const Rates& rates) {
  constexpr double tap_time = 8e-5;
  const double walk = work.rows / work.images * work.taps * tap_time;
  return 2 * launch_time +
         std::max({2 * work.bytes / rates.bytes, 3 * work.multiply_adds() / rates.f32, walk});
}

double catch_all_slowdown(OperationKind kind) {
  return kind == OperationKind::wgrad ? 100 : kind == OperationKind::dgrad ? 50 : 25;
}

// The direct kernel is slower where a thread has fewer results to share each of its loads.
double direct_slowdown(const Workload& work) {
  if (work.suits_depthwise_engine) return 4.2;
  const auto outputs_come_in = [&](double count) { return std::fmod(work.outputs, count) == 0; };
  if (work.kind == OperationKind::conv && outputs_come_in(8)) return 2.4;
  if (work.groups > 1 || work.inputs * work.outputs == 1) return 3;
  if (work.kind == OperationKind::wgrad) return outputs_come_in(4) ? 4.5 : 9;
  return outputs_come_in(2) || work.outputs == 3 ? 3 : 5;
}

// One thread walks the whole sum of a result, but a weight gradient splits its sums. Each term
// takes longer in a wide group.
double direct_time(const Workload& work, const Rates& rates) {
  const double arithmetic =
      direct_slowdown(work) * work.multiply_adds() / scalar_rate(work.type, rates);
  const double walk = work.kind == OperationKind::wgrad
                          ? 0
                          : walk_time(work, 1, (work.has_wide_groups() ? 4 : 1) * term_time);
  return launch_time + std::max({work.bytes / rates.bytes, arithmetic, walk});
}

}  // namespace

bool is_deep_matmul(const Workload& work) {
  return work.inputs >= 2048 && std::min(work.rows, work.outputs) >= 512;
}

double copy_time(double bytes, ComputeCapability card) {
  return launch_time + bytes / rates_of(card).bytes;
}

double product_time(const Workload& work, Method method, ComputeCapability card) {
  const Rates& rates = rates_of(card);
  const double memory = work.bytes / rates.bytes;
  const double scalar = scalar_rate(work.type, rates);
  switch (method) {
    case Method::tensor_cores:
      return work.kind == OperationKind::matmul ? matmul_time(work, method, rates)
                                                : tensor_core_conv_time(work, rates);
    case Method::padded_groups:
      return padded_groups_time(work, rates);
    case Method::group_by_group:
      return 3 * work.groups * launch_time + 2 * tensor_core_conv_time(work, rates);
    case Method::compiled_groups:
      return compiled_groups_time(work, rates);
    case Method::tiles:
      return tiles_time(work, rates);
    case Method::staged_tiles:
      return tiles_time(work, rates) + 3 * work.groups * launch_time + 2 * memory;
    case Method::by_image:
      return std::max(tiles_time(work, rates), launch_time + work.rows / work.images * term_time);
    case Method::catch_all:
      return launch_time +
             std::max({memory, catch_all_slowdown(work.kind) * work.multiply_adds() / scalar,
                       walk_time(work, 1, 0.06)});
    case Method::winograd:
      return winograd_time(work, rates);
    case Method::fft:
      return fft_time(work, rates);
    case Method::depthwise:
      return depthwise_engine_time(work, rates);
    case Method::scatter:
      return scatter_time(work, rates);
    case Method::cublas:
      return bits_of(work.type) <= 16 ? matmul_time(work, method, rates)
                                      : launch_time + std::max(memory, matrix_time(work, scalar));
    case Method::direct:
      return direct_time(work, rates);
  }
  return 0;
}

Method fastest_on_tensor_cores(const Workload& work, ComputeCapability card) {
  if (!work.has_irregular_groups || before_ampere(card)) return Method::tensor_cores;
  const auto faster = [&](Method a, Method b) {
    return product_time(work, a, card) <= product_time(work, b, card) ? a : b;
  };
  const Method precompiled = faster(Method::padded_groups, Method::group_by_group);
  return work.suits_compiled_groups ? faster(precompiled, Method::compiled_groups) : precompiled;
}

double unsplit_wgrad_time(const Workload& work) { return launch_time + work.rows / 64 * 0.25; }

double spectra_bytes(const Workload& work) {
  const double planes = work.images * (work.inputs + work.outputs) + work.inputs * work.outputs;
  return planes * frequencies * 2 * sizeof(float);
}

double least_product_time(const Workload& work, Precision precision, ComputeCapability card) {
  const Rates& rates = rates_of(card);
  const bool is_exact = work.type == f32 && precision != Precision::tf32;
  const double rate = is_exact ? rates.f32 : tensor_core_rate(work.type, rates);
  const double needed = work.multiply_adds() / (work.suits_winograd ? 4 : 1);
  const double least = launch_time + std::max(work.bytes / rates.bytes, needed / rate);
  return work.fft_tiles > 0 ? std::min(least, fft_time(work, rates)) : least;
}

}  // namespace cudnnkit::detail
