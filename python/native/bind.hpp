#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <cudnnkit/backend.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/graph.hpp>
#include <map>
#include <string>
#include <vector>

#include "core/interruption.hpp"
#include "core/names.hpp"
#include "holds.hpp"

namespace cudnnkit::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

// Integers are kept exactly.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

// The comment that the C++ header has for a name such as "Graph.matmul", or else "".
const char* doc(const std::string& name);

// The object that a constructor fills. nanobind knows a constructor by the name of this parameter's
// type, so it must be that of T alone, and not of all that converts to T.
template <class T>
struct Unbuilt {
  T* address;
};

// A Python class whose members take their docstrings from the C++ header.
template <class T>
class Class {
 public:
  enum class Doc { own, with_members };

  // `path` is such as "Report.Step".
  Class(nb::handle scope, const std::string& path, Doc kind = Doc::own)
      : path_(path),
        name_(path.substr(path.rfind('.') + 1)),
        type_(scope, name_.c_str(), doc(kind == Doc::own ? path : path + ".*")) {}

  template <class Function, class... Extra>
  Class& def(const char* name, Function function, const Extra&... extra) {
    type_.def(name, function, extra..., doc_of(name));
    return *this;
  }
  template <class Function, class... Extra>
  Class& def_static(const char* name, Function function, const Extra&... extra) {
    type_.def_static(name, function, extra..., doc_of(name));
    return *this;
  }
  // `make` returns the new object.
  template <class... Arguments, class... Extra>
  Class& init(T (*make)(Arguments...), const Extra&... extra) {
    type_.def(
        "__init__",
        [make](Unbuilt<T> self, Arguments... arguments) {
          new (self.address) T(make(arguments...));
        },
        extra...);
    return *this;
  }
  // With the C++ constructor that takes these.
  template <class... Arguments, class... Extra>
  Class& construct(const Extra&... extra) {
    const auto make = [](Unbuilt<T> self, Arguments... arguments) {
      new (self.address) T(std::move(arguments)...);
    };
    type_.def("__init__", make, extra..., doc_of(name_.c_str()));
    return *this;
  }
  // A builder's setter, which returns the builder.
  template <class Owner, class... Arguments, class... Extra>
  Class& setter(const char* name, T& (Owner::*set)(Arguments...) &, const Extra&... extra) {
    const auto call = [set](T& self, Arguments... arguments) -> T& {
      return (self.*set)(std::move(arguments)...);
    };
    return def(name, call, extra..., nb::rv_policy::none);
  }
  // The next members have their comments in this base class.
  Class& from_base(const std::string& path) { return path_ = path, *this; }
  template <class Member>
  Class& field(const char* name, Member T::*member) {
    type_.def_ro(name, member, doc_of(name));
    return *this;
  }
  template <class Getter>
  Class& property(const char* name, Getter getter) {
    type_.def_prop_ro(name, getter, nb::rv_policy::copy, doc_of(name));
    return *this;
  }

  nb::class_<T>& type() { return type_; }

 private:
  // Overloads must be defined in the order of the header.
  const char* doc_of(const char* member) {
    const int overload = ++overloads_[member];
    return doc(path_ + "." + member + (overload > 1 ? " " + std::to_string(overload) : ""));
  }

  std::map<std::string, int> overloads_;
  std::string path_;
  std::string name_;
  nb::class_<T> type_;
};

// Picks one of a builder's setters that share a name.
template <class Builder, class Argument>
auto overload(Builder& (Builder::*set)(Argument) &) {
  return set;
}

// The names are in the order of the enum.
template <class Enum>
void bind_enum(nb::handle scope, const char* name,
               const std::vector<std::string>& names = detail::names_of(Enum{})) {
  nb::enum_<Enum> type(scope, name, doc(name + std::string(".*")));
  for (std::size_t i = 0; i < names.size(); ++i) type.value(names[i].c_str(), static_cast<Enum>(i));
}

// While it lives, other Python threads run, and a signal such as Ctrl-C ends a search.
class LongWork {
 public:
  LongWork();

 private:
  nb::gil_scoped_release released_;
  detail::Interruptible interruptible_;
};

// A Graph that the operators of its values can find. It is used only with the GIL held.
class ListedGraph : public Graph {
 public:
  explicit ListedGraph(Graph graph);
  explicit ListedGraph(DataType type) : ListedGraph(Graph(type)) {}
  ListedGraph(const ListedGraph&) = delete;
  ListedGraph& operator=(const ListedGraph&) = delete;
  ~ListedGraph();

  static Graph& of(const Value& value);
};

void bind_value(nb::module_& module);
void bind_options(nb::module_& module);
void bind_tensor_builders(nb::module_& backend);
void bind_operation_builders(nb::module_& backend);
void bind_engine_builders(nb::module_& backend);
void bind_graph(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_checks(nb::module_& module);

}  // namespace cudnnkit::python

namespace nanobind::detail {

template <class T>
struct type_caster<cudnnkit::python::Unbuilt<T>> : type_caster_base<T> {
  template <class>
  using Cast = cudnnkit::python::Unbuilt<T>;
  explicit operator cudnnkit::python::Unbuilt<T>() { return {this->operator T*()}; }
};

// Has the stubs name the types that convert to T.
template <class T, class... Sources>
struct ConvertingCaster : type_caster_base<T> {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind looks for this name.
  static constexpr auto Name = union_name(const_name<T>(), const_name<Sources>()...);
};
template <>
struct type_caster<cudnnkit::Storage>
    : ConvertingCaster<cudnnkit::Storage, cudnnkit::Layout, cudnnkit::DataType> {};
template <>
struct type_caster<cudnnkit::Pointwise>
    : ConvertingCaster<cudnnkit::Pointwise, cudnnkit::PointwiseMode> {};
template <>
struct type_caster<cudnnkit::Norm> : ConvertingCaster<cudnnkit::Norm, cudnnkit::NormMode> {};
template <>
struct type_caster<cudnnkit::Resize> : ConvertingCaster<cudnnkit::Resize, cudnnkit::ResizeMode> {};
template <>
struct type_caster<cudnnkit::backend::Tensor> : type_caster_base<cudnnkit::backend::Tensor> {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind looks for this name.
  static constexpr auto Name =
      io_name("cudnnkit.backend.Tensor | cudnnkit.backend.Operation", "cudnnkit.backend.Tensor");
};
template <>
struct type_caster<cudnnkit::backend::Output>
    : ConvertingCaster<cudnnkit::backend::Output, cudnnkit::backend::Tensor, cudnnkit::DataType> {};
template <>
struct type_caster<cudnnkit::backend::Target>
    : ConvertingCaster<cudnnkit::backend::Target, cudnnkit::DeviceProfile,
                       cudnnkit::python::HoldingHandle> {};

// Sizes are one integer or a sequence on the way in, and a tuple on the way out.
template <>
struct type_caster<cudnnkit::Dims> {
  using Value = cudnnkit::Dims;
  template <class T>
  using Cast = Value;
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind looks for this name.
  static constexpr auto Name = io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]");

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (try_cast(source, sizes)) return true;
    sizes.resize(1);
    return try_cast(source, sizes[0]);
  }

  static handle from_cpp(const Value& dims, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return nanobind::tuple(cast(std::vector<std::int64_t>(dims.begin(), dims.end()))).release();
  }

  template <class T>
  static constexpr bool can_cast() {
    return true;
  }
  // Too many sizes throw here, since `from_python` may not. So this type must not be put inside
  // an optional or a list of arguments.
  explicit operator Value() const { return sizes; }

  std::vector<std::int64_t> sizes;
};

}  // namespace nanobind::detail
