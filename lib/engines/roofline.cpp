#include "engines/roofline.hpp"

#include <algorithm>

#include "engines/engine_rules.hpp"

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

constexpr double launch_time = 4;
// A tiled kernel works on this many channels at once, however few there are.
constexpr std::int64_t tile = 32;
// How many times slower than in full tiles the arithmetic is: in glue's kernels or in a launch
// for each group, and in the catch-all engine or on tensor cores that get unaligned rows.
constexpr double partial_slowdown = 3;
constexpr double poor_slowdown = 8;
// What a thread takes for each term of a sum that it walks alone.
constexpr double term_time = 0.03;
// The same for a block of glue's matmul, which waits for memory once in 64 terms.
constexpr double block_term_time = 0.004;

const Rates& rates_of(ComputeCapability card) {
  const Rates* nearest = all_rates;
  for (const Rates& rates : all_rates) {
    if (rates.architecture <= sm_number(card)) nearest = &rates;
  }
  return *nearest;
}

double rate_of(DataType type, Kernel kernel, ComputeCapability card) {
  const Rates& rates = rates_of(card);
  if (type == f64) return rates.f64;
  if (kernel != Kernel::tensor_cores || (type == f32 && before_ampere(card))) return rates.f32;
  return std::max(rates.f32, rates.tensor_cores / (type == f32 ? 2 : 1));
}

std::int64_t size(const Dims& dims, std::size_t begin, std::size_t end) {
  return element_count(sublist(dims, begin, end));
}

}  // namespace

Work work_of(OperationKind kind, DataType type, const std::array<StridedDims, 3>& tensors) {
  Work work;
  work.type = type;
  const std::size_t rank = tensors[2].dims.size();
  if (kind == OperationKind::matmul) {
    const Dims& a = tensors[0].dims;
    work.rows = static_cast<double>(size(tensors[2].dims, 0, rank - 1));
    work.outputs = size(tensors[2].dims, rank - 1, rank);
    work.inputs = size(a, a.size() - 1, a.size());
  } else {
    const ConvRoles roles = conv_roles(kind);
    const Dims& w = tensors[roles.w].dims;
    const Dims& y = tensors[roles.y].dims;
    work.inputs = w[1];
    work.groups =
        std::max<std::int64_t>(tensors[roles.x].dims[1] / std::max<std::int64_t>(w[1], 1), 1);
    work.outputs = w[0] / work.groups;
    work.rows = static_cast<double>(y[0] * size(y, 2, rank));
    work.taps = static_cast<double>(size(w, 2, rank));
    if (kind != OperationKind::wgrad)
      work.terms =
          work.taps * static_cast<double>(kind == OperationKind::conv ? work.inputs : work.outputs);
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const auto& [dims, strides] = tensors[i];
    const double bytes =
        static_cast<double>(element_count(dims)) * static_cast<double>(bits_of(type)) / 8;
    const bool is_aligned =
        has_whole_rows(type, dims, strides) && (kind == OperationKind::matmul || strides[1] == 1);
    work.bytes += bytes;
    if (!is_aligned) work.unaligned_bytes += bytes;
    work.multiplies_unaligned |= !is_aligned && (i < 2 || kind == OperationKind::matmul);
  }
  return work;
}

double ideal_time(const Work& work, Kernel kernel, ComputeCapability card) {
  return launch_time + std::max(work.bytes / rates_of(card).bytes,
                                work.multiply_adds() / rate_of(work.type, kernel, card));
}

double fused_matmul_delay(const Work& work, ComputeCapability card) {
  const double rate = rate_of(work.type, Kernel::tensor_cores, card);
  return partial_slowdown * work.multiply_adds() / rate +
         static_cast<double>(work.inputs) * block_term_time;
}

double likely_time(const Work& work, Kernel kernel, ComputeCapability card) {
  Work done = work;
  if (kernel == Kernel::catch_all) {
    done.rows *= poor_slowdown;
    return far_slower * ideal_time(done, kernel, card);
  }
  if (kernel == Kernel::direct) {
    done.rows *= partial_slowdown;
    return std::max(ideal_time(done, kernel, card), work.terms * term_time);
  }
  if (kernel == Kernel::fused_matmul) {
    // Its waits between steps are left out, as those of the libraries' kernels are.
    done.rows *= partial_slowdown;
    return ideal_time(done, Kernel::tensor_cores, card);
  }
  const bool on_tensor_cores = kernel == Kernel::tensor_cores;
  const bool goes_by_group =
      work.groups > 1 && !(on_tensor_cores && is_native_group(work.inputs, work.outputs));
  done.inputs = round_up(work.inputs, tile);
  // Small native groups share a tile, but for the very smallest.
  constexpr std::int64_t narrowest_shared = 4;
  if (work.groups == 1 || goes_by_group || work.inputs < narrowest_shared)
    done.outputs = round_up(work.outputs, tile);
  if (on_tensor_cores) {
    done.bytes += 2 * work.unaligned_bytes;  // They are read and written once more.
    if (work.multiplies_unaligned || goes_by_group) done.rows *= poor_slowdown;
  } else if (goes_by_group) {
    done.rows *= partial_slowdown;
  }
  const double more_launches = goes_by_group ? static_cast<double>(work.groups - 1) : 0;
  return more_launches * launch_time + ideal_time(done, kernel, card);
}

std::optional<std::int64_t> native_group_width(std::int64_t inputs, std::int64_t outputs) {
  constexpr std::int64_t widest = 256;
  for (std::int64_t width = 1; width <= widest; width *= 2) {
    if (width >= std::max(inputs, outputs)) return width;
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
