#include "route_check/route_memory.hpp"

#include <algorithm>
#include <cstring>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

// Calls `visit(offset)` for each element, in logical order.
template <class Visit>
void for_each_offset(const Dims& dims, const Dims& strides, const Visit& visit) {
  if (element_count(dims) == 0) return;
  Dims index = filled(dims.size(), 0);
  do {
    visit(offset_of(index, strides));
  } while (advance(index, dims));
}

}  // namespace

RouteMemory::RouteMemory(const Route& route, const TestTensors& tensors)
    : route_(route),
      tensors_(tensors),
      workspace_(on_host, route.workspace_bytes, workspace_alignment),
      cached_(on_host, route.cached_bytes, workspace_alignment) {}

unsigned char* RouteMemory::address(const TensorView& view) const {
  const Buffer& buffer = route_.buffers.at(view.buffer);
  const GuardedMemory* block = buffer.role == Role::temporary ? &workspace_ : &cached_;
  std::size_t start = buffer.offset;
  if (buffer.role == Role::user || buffer.role == Role::constant) {
    const auto& tensor = tensors_.tensors().at(buffer.binding);
    if (!tensor) throw RouteFault(cat(buffer.name, " is bound to no input or output"));
    block = &tensor->memory;
    start = 0;
  }
  if (start + buffer.bytes > block->size()) {
    throw RouteFault(cat(buffer.name, " takes ", buffer.bytes, " bytes from byte ", start,
                         " of memory that has ", block->size()));
  }
  const std::int64_t elements = span(view.dims, view.strides);
  if (elements == 0) return block->data();
  const bool backwards =
      std::any_of(view.strides.begin(), view.strides.end(), [](auto stride) { return stride < 0; });
  if (view.offset < 0 || backwards ||
      (view.offset + elements) * size_of(view.type) > buffer.bytes) {
    throw RouteFault(cat("the ", view.type, " window ", view.dims, " with strides ", view.strides,
                         " and offset ", view.offset, " leaves ", buffer.name, ", which has ",
                         buffer.bytes, " bytes"));
  }
  const std::size_t alignment = std::max(view.buffer_alignment, size_of(view.type));
  if (address_of(block->data() + start) % alignment != 0) {
    throw RouteFault(cat(buffer.name, " is not aligned to ", alignment, " bytes, as is claimed"));
  }
  return block->data() + start + view.offset * size_of(view.type);
}

Loaded RouteMemory::load(const TensorView& view) const {
  const Buffer& buffer = route_.buffers.at(view.buffer);
  Dims distinct = view.dims;
  for (std::size_t axis = 0; axis < distinct.size(); ++axis) {
    if (view.strides[axis] == 0 && distinct[axis] > 1) distinct[axis] = 1;
  }
  Loaded loaded{{view.type, static_cast<std::size_t>(element_count(distinct))},
                view.dims,
                broadcast_strides(distinct, packed.strides(distinct), view.dims)};
  std::size_t next = 0;
  const unsigned char* first = in_memory(buffer.role) ? address(view) : nullptr;
  const auto element = [&](std::int64_t offset) -> Exact {
    if (buffer.role == Role::scalar) return tensors_.scalars().at(buffer.binding);
    if (buffer.role == Role::literal) return buffer.value;
    if (buffer.role == Role::position) return static_cast<double>(view.offset + offset);
    return load_exactly(view.type, first + offset * size_of(view.type));
  };
  for_each_offset(distinct, view.strides, [&](std::int64_t offset) {
    loaded.values.set(next++, exactly(element(offset)));
  });
  return loaded;
}

void RouteMemory::store(const TensorView& view, const Elements& values) {
  if (!in_memory(view.role) || view.role == Role::constant) {
    throw RouteFault(cat(name_of(view), " cannot be written"));
  }
  if (overlaps_itself(view.dims, view.strides)) {
    throw RouteFault(cat("the output ", name_of(view), " ", view.dims,
                         " overlaps itself under the strides ", view.strides));
  }
  unsigned char* first = address(view);
  std::size_t next = 0;
  for_each_offset(view.dims, view.strides, [&](std::int64_t offset) {
    store_number(view.type, values.at(next++).exact(), first + offset * size_of(view.type));
  });
}

void RouteMemory::poison_scratch(const Step& step) {
  const std::size_t bytes = step.scratch_bytes();
  if (bytes == 0) return;
  if (step.scratch_offset + bytes > workspace_.size()) {
    throw RouteFault(cat("the engine takes ", bytes, " bytes from byte ", step.scratch_offset,
                         " of a workspace that has ", workspace_.size()));
  }
  std::memset(workspace_.data() + step.scratch_offset, poison, bytes);
}

}  // namespace cudnnkit::detail
