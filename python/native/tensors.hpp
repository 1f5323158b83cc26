#pragma once

#include <nanobind/ndarray.h>

#include <cudnnkit/plan.hpp>

// Tensors of other libraries, as DLPack describes them.
namespace cudnnkit::python {

// It keeps the tensor's memory alive.
using ReadOnlyArray = nanobind::ndarray<nanobind::ro>;

// The tensor, with no copy. Throws invalid_binding if the object is none. `name` is for the
// message.
ReadOnlyArray array_of(nanobind::handle tensor, const std::string& name);

bool is_writable(nanobind::handle tensor);
Dims dims_of(const ReadOnlyArray& array);
Storage storage_of(const ReadOnlyArray& array);

// The sizes of a ragged tensor do not say how much memory it has, so only its type is checked.
enum class Extent { known, unknown };

// The tensor, with no copy. Throws invalid_binding unless it has the type, sizes and strides that
// are `wanted`, and is writable if the plan writes it. Types of under a byte come as their bytes.
ReadOnlyArray array_for(const PlanTensor& wanted, Extent extent, nanobind::handle tensor);

// Throws invalid_binding unless a kernel on this device can reach the array.
void require_on_device(const PlanTensor& wanted, const ReadOnlyArray& array, int device);

}  // namespace cudnnkit::python
