// The module, with its enums, its exception and the command.

#include <dlfcn.h>

#include <chrono>
#include <cudnnkit/cudnnkit.hpp>
#include <map>

#include "bind.hpp"
#include "core/text.hpp"
#include "driver/versions.hpp"
#include "tool/command.hpp"

namespace cudnnkit::python {
namespace {

// NVRTC opens this by name, and does not search the extension's run path as this call does. If it
// is missing, the first compilation gives the remedy.
void load_nvrtc_builtins() {
  const detail::Version nvrtc = detail::nvrtc_version();
  dlopen(detail::cat("libnvrtc-builtins.so.", nvrtc.major, ".", nvrtc.minor).c_str(), RTLD_LAZY);
}

void bind_enums(nb::module_& module) {
  bind_enum<DataType>(module, "DataType");
  for (const DataType type : {f16, bf16, f32, f64}) module.attr(to_string(type).c_str()) = type;
  bind_enum<ConvMode>(module, "ConvMode");
  bind_enum<Coordinates>(module, "Coordinates");
  bind_enum<Corner>(module, "Corner");
  bind_enum<Determinism>(module, "Determinism");
  bind_enum<EngineNote>(module, "EngineNote");
  bind_enum<Intermediates>(module, "Intermediates");
  bind_enum<Launching>(module, "Launching");
  bind_enum<NearestMode>(module, "NearestMode");
  bind_enum<NonFinite>(module, "NonFinite");
  bind_enum<NormMode>(module, "NormMode");
  bind_enum<OperationKind>(module, "OperationKind");
  bind_enum<OutOfRange>(module, "OutOfRange");
  bind_enum<PointwiseMode>(module, "PointwiseMode");
  bind_enum<PoolMode>(module, "PoolMode");
  bind_enum<PoolRounding>(module, "PoolRounding");
  bind_enum<Precision>(module, "Precision");
  bind_enum<ReduceMode>(module, "ReduceMode");
  bind_enum<ResizeMode>(module, "ResizeMode");
  bind_enum<SelfCheck>(module, "SelfCheck");
  bind_enum<Sizes>(module, "Sizes");
  bind_enum<RopePairs>(module, "RopePairs", {"halves", "neighbours"});
  bind_enum<Feature>(module, "Feature");
  bind_enum<ErrorKind>(module, "ErrorKind");
}

void bind_error(nb::module_& module) {
  const nb::object type = nb::steal(PyErr_NewExceptionWithDoc(
      "cudnnkit._native.Error", "Its message says what to change, and its `kind` is an ErrorKind.",
      PyExc_RuntimeError, nullptr));
  type.attr("kind") = ErrorKind::library_call;
  module.attr("Error") = type;
  const auto translate = [](const std::exception_ptr& thrown, void* error_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::handle python_type(static_cast<PyObject*>(error_type));
      const nb::object raised = python_type(error.what());
      raised.attr("kind") = error.kind();
      PyErr_SetObject(python_type.ptr(), raised.ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

}  // namespace

LongWork::LongWork()
    : interruptible_([last = std::chrono::steady_clock::now()]() mutable {
        // Taking the GIL from a busy thread costs milliseconds.
        constexpr std::chrono::milliseconds interval{50};
        if (std::chrono::steady_clock::now() - last < interval) return;
        const nb::gil_scoped_acquire acquired;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        last = std::chrono::steady_clock::now();
      }) {}

const char* doc(const std::string& name) {
  static const std::map<std::string, const char*> comments{
#include "docstrings.inc"
  };
  const auto found = comments.find(name);
  return found != comments.end() ? found->second : "";
}

}  // namespace cudnnkit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): The macro declares the parameter.
NB_MODULE(_native, module) {
  using namespace cudnnkit::python;
  nb::set_leak_warnings(false);  // PyTorch keeps its operators, and so their plans, past the end.
  load_nvrtc_builtins();
  bind_enums(module);
  bind_error(module);
  bind_value(module);
  bind_options(module);
  nb::module_ backend = module.def_submodule("backend", "The builders of cuDNN's descriptors.");
  bind_tensor_builders(backend);
  bind_operation_builders(backend);
  bind_engine_builders(backend);
  bind_graph(module);
  bind_reports(module);
  bind_plans(module);
  nb::module_ internals = module.def_submodule("_internals");
  bind_checks(internals);
  internals.def("run_command", [](const std::vector<std::string>& words) {
    return static_cast<int>(cudnnkit::detail::run_command_line(words));
  });
}
