#include "engines/workload.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {
namespace {

double fft_tiles_of(OperationKind kind, const Dims& x, const Dims& w, const Dims& y) {
  constexpr std::int64_t fft_tile = 32;
  double tiles = 1;
  for (std::size_t axis = 2; axis < w.size(); ++axis) {
    if (w[axis] < 5 || w[axis] >= fft_tile || y[axis] + w[axis] <= x[axis]) return 0;
    const std::int64_t results = (kind == OperationKind::dgrad ? x : y)[axis];
    tiles *= static_cast<double>(divide_up(results, fft_tile + 1 - w[axis]));
  }
  return tiles;
}

bool has_odd_rows(const StridedDims& tensor) {
  for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
    const std::int64_t step = tensor.strides[axis] == 1 ? tensor.dims[axis] : tensor.strides[axis];
    if (tensor.dims[axis] > 1 && step % 2 != 0) return true;
  }
  return false;
}

double bytes_of(DataType type, const Dims& dims) {
  return static_cast<double>(element_count(dims)) * static_cast<double>(bits_of(type)) / 8;
}

double size(const Dims& dims, std::size_t begin, std::size_t end) {
  return static_cast<double>(element_count(sublist(dims, begin, end)));
}

}  // namespace

std::optional<std::int64_t> native_group_width(std::int64_t inputs, std::int64_t outputs) {
  constexpr std::int64_t widest = 256;
  for (std::int64_t width = 1; width <= widest; width *= 2) {
    if (width >= std::max(inputs, outputs)) return width;
  }
  return std::nullopt;
}

Workload workload_of(OperationKind kind, DataType type, const std::array<StridedDims, 3>& tensors,
                     Stepping stepping) {
  Workload work{kind, type};
  const std::size_t rank = tensors[2].dims.size();
  if (kind == OperationKind::matmul) {
    const Dims& a = tensors[0].dims;
    work.groups = size(tensors[2].dims, 0, rank - 2);
    work.rows = size(tensors[2].dims, rank - 2, rank - 1);
    work.outputs = size(tensors[2].dims, rank - 1, rank);
    work.inputs = size(a, a.size() - 1, a.size());
  } else {
    const ConvRoles roles = conv_roles(kind);
    const Dims& w = tensors[roles.w].dims;
    const Dims& y = tensors[roles.y].dims;
    work.inputs = size(w, 1, 2);
    work.groups = std::max(size(tensors[roles.x].dims, 1, 2) / std::max(work.inputs, 1.0), 1.0);
    work.outputs = size(w, 0, 1) / work.groups;
    work.rows = size(y, 0, 1) * size(y, 2, rank);
    work.taps = size(w, 2, rank);
    const Dims& x = tensors[roles.x].dims;
    work.suits_winograd = kind != OperationKind::wgrad && type == f32 && work.groups == 1 &&
                          rank == 4 && w[2] == 3 && w[3] == 3 && y[2] + 2 >= x[2] &&
                          y[3] + 2 >= x[3];
    work.images = size(x, 0, 1);
    if (type == f32 && work.groups == 1 && rank == 4) work.fft_tiles = fft_tiles_of(kind, x, w, y);
    work.suits_depthwise_engine =
        kind == OperationKind::wgrad && is_half(type) && work.groups > 1 && w[0] == x[1] &&
        w[1] == 1 && rank == 4 && w[2] == w[3] && (w[2] == 5 || w[2] == 7) &&
        tensors[roles.x].strides[1] == 1 && tensors[roles.y].strides[1] == 1;
    work.suits_scatter = kind == OperationKind::dgrad && type == f32;
    const auto groups = static_cast<std::int64_t>(work.groups);
    const std::int64_t made = w[0] / groups;
    work.has_irregular_groups = groups > 1 && !is_native_group(w[1], made);
    const std::int64_t aligned = aligned_length(type);
    work.suits_compiled_groups =
        w[1] % aligned == 0 && made % aligned == 0 && tensors[roles.x].strides[1] == 1 &&
        tensors[roles.y].strides[1] == 1 &&
        (kind != OperationKind::dgrad || stepping == Stepping::every_pixel);
    if (kind == OperationKind::dgrad) std::swap(work.inputs, work.outputs);
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const auto& [dims, strides] = tensors[i];
    const bool is_aligned =
        has_whole_rows(type, dims, strides) && (kind == OperationKind::matmul || strides[1] == 1);
    work.bytes += bytes_of(type, dims);
    work.unaligned_bytes += is_aligned ? 0 : bytes_of(type, dims);
    work.unaligned_tensors += is_aligned ? 0 : 1;
    work.has_odd_rows |= has_odd_rows(tensors[i]);
    work.has_unaligned_operand |= !is_aligned && i < 2;
  }
  return work;
}

}  // namespace cudnnkit::detail
