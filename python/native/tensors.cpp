#include "tensors.hpp"

#include <cudnnkit/error.hpp>

#include "core/footprint.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::python {
namespace {

namespace nb = nanobind;
using detail::cat;
using detail::fail;

// DLPack's numbers for kinds of elements.
enum class Code : std::uint8_t {
  integer = 0,
  natural = 1,
  real = 2,
  bfloat = 4,
  boolean = 6,
  fp8_e4m3 = 10,
  fp8_e5m2 = 12,
  fp8_e8m0 = 14,
};

std::optional<DataType> type_of(const ReadOnlyArray& array) {
  using Type = DataType;
  const nb::dlpack::dtype given = array.dtype();
  for (const auto& [code, type] : {std::pair{Code::real, f16},
                                   {Code::real, f32},
                                   {Code::real, f64},
                                   {Code::bfloat, bf16},
                                   {Code::integer, Type::int8},
                                   {Code::integer, Type::int32},
                                   {Code::integer, Type::int64},
                                   {Code::natural, Type::uint8},
                                   {Code::natural, Type::uint32},
                                   {Code::boolean, Type::boolean},
                                   {Code::fp8_e4m3, Type::fp8_e4m3},
                                   {Code::fp8_e5m2, Type::fp8_e5m2},
                                   {Code::fp8_e8m0, Type::fp8_e8m0}}) {
    if (static_cast<Code>(given.code) == code && given.bits == bits_of(type) && given.lanes == 1)
      return type;
  }
  return std::nullopt;
}

Dims strides_of(const ReadOnlyArray& array) {
  Dims strides;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) strides.push_back(array.stride(axis));
  return strides;
}

// The strides of an empty tensor are never used.
bool has_strides(const ReadOnlyArray& array, const Dims& strides) {
  return array.size() == 0 || detail::same_places(dims_of(array), strides_of(array), strides);
}

// The start of the table of C functions that a tensor's type may offer, as of DLPack 1.2.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const void* older;
  const void* allocate;
  int (*export_tensor)(void* object, void** managed);
};

// The start of what that exports.
struct ManagedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* owner;
  void (*release)(ManagedTensor* self);
};

// A capsule for the tensor if its type has that table, which is ten times as fast as `__dlpack__`.
// Otherwise the tensor itself.
nb::object exported(nb::handle tensor) {
  static const nb::handle attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nb::object table = nb::getattr(tensor.type(), attribute, nb::none());
  if (PyCapsule_IsValid(table.ptr(), "dlpack_exchange_api") == 0) return nb::borrow(tensor);
  const auto& api = *static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(table).data());
  if (api.major != 1) return nb::borrow(tensor);
  void* managed = nullptr;
  if (api.export_tensor(tensor.ptr(), &managed) != 0) throw nb::python_error();
  // Whoever takes the tensor renames the capsule.
  static constexpr const char* unused = "dltensor_versioned";
  return nb::steal(PyCapsule_New(managed, unused, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, unused) == 0) return;
    auto* const left = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, unused));
    if (left->release != nullptr) left->release(left);
  }));
}

// PyTorch may keep a view's sign apart from its memory, and DLPack does not carry that sign.
bool is_negated_view(nb::handle tensor) {
  static const nb::handle method = PyUnicode_InternFromString("is_neg");
  const nb::object is_neg = nb::getattr(tensor.type(), method, nb::none());
  return !is_neg.is_none() && is_neg(tensor).is(Py_True);
}

template <class Array>
ReadOnlyArray imported(nb::handle tensor, const std::string& name, const char* needed) {
  if (is_negated_view(tensor)) {
    fail(ErrorKind::invalid_binding, name,
         " is a negated view, so its memory holds the other sign. Call resolve_neg() on it.");
  }
  Array array;
  if (nb::try_cast(exported(tensor), array, /*convert=*/false)) return ReadOnlyArray(array);
  fail(ErrorKind::invalid_binding, name, " needs ", needed, " that supports DLPack, and this ",
       nb::inst_name(tensor).c_str(), " is not one.");
}

std::string description_of(const ReadOnlyArray& array) {
  const std::optional<DataType> type = type_of(array);
  return cat(type ? to_string(*type) : "of another type, with sizes ", dims_of(array));
}

void require_form(const PlanTensor& wanted, Extent extent, const ReadOnlyArray& array) {
  const auto refuse = [&](const auto&... words) {
    fail(ErrorKind::invalid_binding, wanted.name, " must be ", words...);
  };
  if (extent == Extent::unknown) {
    if (type_of(array) != (bits_of(wanted.type) < 8 ? DataType::uint8 : wanted.type))
      refuse(wanted.type, ", but the tensor is ", description_of(array), ".");
  } else if (bits_of(wanted.type) < 8) {
    if (type_of(array) != DataType::uint8 || array.size() != wanted.bytes ||
        !has_strides(array, packed.strides(dims_of(array)))) {
      refuse(wanted.bytes, " contiguous bytes of uint8, which hold its ", wanted.type,
             ", but the tensor is ", description_of(array), ".");
    }
  } else if (type_of(array) != wanted.type || dims_of(array) != wanted.dims) {
    refuse(wanted.type, wanted.dims, ", but the tensor is ", description_of(array), ".");
  } else if (!has_strides(array, wanted.strides)) {
    refuse("laid out with strides ", wanted.strides, ", but the tensor has ", strides_of(array),
           ". Copy it, or declare it with its own layout.");
  }
}

}  // namespace

ReadOnlyArray array_of(nb::handle tensor, const std::string& name) {
  return imported<ReadOnlyArray>(tensor, name, "a tensor");
}

bool is_writable(nb::handle tensor) {
  nb::ndarray<> array;
  return nb::try_cast(exported(tensor), array, /*convert=*/false);
}

Dims dims_of(const ReadOnlyArray& array) {
  Dims dims;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis)
    dims.push_back(static_cast<std::int64_t>(array.shape(axis)));
  return dims;
}

Storage storage_of(const ReadOnlyArray& array) {
  const std::optional<DataType> type = type_of(array);
  if (!type)
    fail(ErrorKind::invalid_problem, "the tensor's type is none of those in DataType. Convert it.");
  const Layout layout = array.size() > 0 ? Layout::strided(strides_of(array)) : packed;
  return Storage(*type, layout).alignment(detail::alignment_of(detail::address_of(array.data())));
}

ReadOnlyArray array_for(const PlanTensor& wanted, Extent extent, nb::handle tensor) {
  const bool is_written =
      wanted.use == PlanTensor::Use::output || wanted.use == PlanTensor::Use::updated;
  ReadOnlyArray array = is_written
                            ? imported<nb::ndarray<>>(tensor, wanted.name, "a writable tensor")
                            : array_of(tensor, wanted.name);
  require_form(wanted, extent, array);
  return array;
}

void require_on_device(const PlanTensor& wanted, const ReadOnlyArray& array, int device) {
  const bool is_on_a_card = array.device_type() == nb::device::cuda::value;
  if (array.device_type() == nb::device::cuda_managed::value ||
      (is_on_a_card && array.device_id() == device))
    return;
  fail(ErrorKind::invalid_binding, wanted.name, " is on ",
       is_on_a_card ? cat("device ", array.device_id()) : "no CUDA device",
       ", but the context is on device ", device, ". Move it there.");
}

}  // namespace cudnnkit::python
