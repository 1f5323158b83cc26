#include "core/footprint.hpp"

#include <cstdint>

#include "core/limits.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

std::int64_t bytes(const Footprint& tensor, std::int64_t elements) {
  return elements * static_cast<std::int64_t>(size_of(tensor.type));
}

// How far the tensor reaches when addresses are taken modulo `period`.
std::int64_t reach_within(const Footprint& tensor, std::int64_t period) {
  std::int64_t reach = bytes(tensor, 1);
  for (std::size_t axis = 0; axis < tensor.dims.size(); ++axis) {
    reach += (tensor.dims[axis] - 1) * (bytes(tensor, tensor.strides[axis]) % period);
  }
  return reach;
}

}  // namespace

bool may_overlap(const Footprint& a, const Footprint& b) {
  if (address_of(a.pointer) > address_of(b.pointer)) return may_overlap(b, a);
  const std::size_t apart = address_of(b.pointer) - address_of(a.pointer);
  if (apart >= static_cast<std::size_t>(bytes(a, span(a.dims, a.strides)))) return false;
  if (span(b.dims, b.strides) == 0) return false;
  for (const std::int64_t stride : a.strides) {
    const std::int64_t period = bytes(a, stride);
    if (period == 0) continue;
    const std::int64_t start = static_cast<std::int64_t>(apart) % period;
    if (reach_within(a, period) <= start && start + reach_within(b, period) <= period) return false;
  }
  return true;
}

bool coincide(const Footprint& a, const Footprint& b) {
  return a.pointer == b.pointer && size_of(a.type) == size_of(b.type) && a.dims == b.dims &&
         same_places(a.dims, a.strides, b.strides);
}

std::size_t alignment_of(std::size_t address) {
  address |= useful_alignment;
  return address & (~address + 1);
}

std::size_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace cudnnkit::detail
