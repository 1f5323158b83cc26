// Contexts, compiling and running.

#include <nanobind/stl/filesystem.h>

#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>

#include "bind.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "graph/graph_data.hpp"
#include "runtime/bound_plan.hpp"

namespace cudnnkit::python {
namespace {

using detail::Access;
using Given = nb::typed<nb::dict, nb::any, nb::any>;

// Another thread could change the graph itself once the GIL is released.
Graph copy_of(const Graph& graph) {
  Graph copy;
  detail::data_of(copy) = detail::data_of(graph);
  return copy;
}

// Bindings whose tensors have been checked against their declarations.
class Bound {
 public:
  // With no `device`, a tensor may lie anywhere. `call` starts an error.
  Bound(const Plan& plan, const Given& given, std::optional<int> device, const char* call)
      : plan_(plan), device_(device), call_(call) {
    bindings.reserve(given.size());
    held.objects.reserve(given.size());
    held.arrays.reserve(given.size());
    for (const auto& [key, object] : given) {
      if (nb::isinstance<Value>(key)) {
        add(nb::cast<const Value&>(key), object);
      } else if (nb::isinstance<backend::Tensor>(key)) {
        add(nb::cast<const backend::Tensor&>(key), object);
      } else {
        add(nb::cast<std::string>(nb::str(key)), object);
      }
    }
  }

  std::vector<Binding> bindings;
  Held held;

 private:
  template <class Key>
  void add(const Key& key, nb::handle object) {
    const detail::Executable& executable = *Access::executable(plan_);
    const detail::Slot& wanted = executable.slots()[detail::slot_for(
        executable, Binding(key, 0.0), bindings.size() + 1, Access::graph(plan_), call_)];
    if (wanted.use == PlanTensor::Use::scalar) {
      Number number;
      if (!nb::try_cast(object, number))
        detail::fail(ErrorKind::invalid_binding, wanted.name,
                     " is a scalar, so it needs a number.");
      std::visit([&](auto exact) { bindings.emplace_back(key, exact); }, number);
      return;
    }
    const ReadOnlyArray& array = held.arrays.emplace_back(
        array_for(wanted, wanted.has_known_extent ? Extent::known : Extent::unknown, object));
    held.objects.push_back(nb::borrow(object));
    if (device_) require_on_device(wanted, array, *device_);
    // `array_for` has refused a read-only tensor that the plan writes.
    bindings.emplace_back(key, const_cast<void*>(array.data()));
  }

  const Plan& plan_;
  std::optional<int> device_;
  const char* call_;
};

template <class Work>
void queue_work(const Plan& plan, HoldingContext& queue, const Given& given, const Work& work) {
  Bound bound(plan, given, queue.context.device(), "run");
  std::exception_ptr failure;
  try {
    const nb::gil_scoped_release release;
    work(bound.bindings);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_binding || error.kind() == ErrorKind::device_fault)
      throw;
    failure = std::current_exception();  // The steps before it may be queued.
  }
  queue.stream.hold(std::move(bound.held));
  if (failure) std::rethrow_exception(failure);
}

Constants load(const Plan& plan, HoldingContext& queue, const Given& constants) {
  const Bound bound(plan, constants, std::nullopt, "load");
  const LongWork work;
  return plan.load(queue.context, bound.bindings);
}

void run(const Plan& plan, HoldingContext& queue, const Given& bindings,
         const Constants& constants) {
  queue_work(plan, queue, bindings,
             [&](const auto& bound) { plan.run(queue.context, constants, bound); });
}

Report profile(const Plan& plan, HoldingContext& queue, const Given& bindings,
               const Constants& constants) {
  Report report;
  queue_work(plan, queue, bindings,
             [&](const auto& bound) { report = plan.profile(queue.context, constants, bound); });
  return report;
}

// For a caller that knows the tensors to be as declared, and keeps their memory in order on the
// stream. `addresses` follows the order of the declarations.
void run_unchecked(const Plan& plan, HoldingContext& queue,
                   const std::vector<std::uintptr_t>& addresses) {
  const std::vector<detail::Slot>& slots = Access::executable(plan)->slots();
  std::vector<Binding> bindings;
  bindings.reserve(slots.size());
  for (const detail::Slot& slot : slots)
    bindings.emplace_back(slot.name, reinterpret_cast<void*>(addresses.at(bindings.size())));
  const nb::gil_scoped_release release;
  plan.run(queue.context, bindings);
}

void bind_context(nb::module_& module) {
  using Statistics = PlanCache::Statistics;
  const auto make = [](const std::optional<std::filesystem::path>& directory,
                       std::size_t capacity) {
    return directory ? PlanCache(*directory, capacity) : PlanCache(capacity);
  };
  Class<PlanCache> cache(module, "PlanCache");
  Class<Statistics>(cache.type(), "PlanCache.Statistics")
      .field("entries", &Statistics::entries)
      .field("hits", &Statistics::hits)
      .field("loaded", &Statistics::loaded)
      .field("searched", &Statistics::searched);
  cache.init(+make, "directory"_a = nb::none(), "capacity"_a = 256, doc("PlanCache.PlanCache"))
      .def_static("with_default_store", &PlanCache::with_default_store, "capacity"_a = 256)
      .def("statistics", &PlanCache::statistics);

  Class<HoldingContext>(module, "Context")
      .property("device", [](const HoldingContext& self) { return self.context.device(); })
      .property("cache", [](const HoldingContext& self) { return self.context.cache(); })
      .def("synchronize",
           [](HoldingContext& self) {
             self.stream.release_after([&] { self.context.synchronize(); });
           })
      .type()
      .def(nb::init<const nb::object&, const std::optional<PlanCache>&>(),
           "stream"_a.none() = nb::none(), nb::kw_only(), "cache"_a = nb::none(),
           "`stream` is a handle, as an integer, or an object with `__cuda_stream__`. Default: "
           "the default stream.");
  module.def("gpu_present", gpu_present, doc("gpu_present"));
}

void bind_plan(nb::module_& module) {
  using Use = PlanTensor::Use;
  Class<PlanTensor> tensor(module, "PlanTensor");
  nb::enum_<Use>(tensor.type(), "Use")
      .value("input", Use::input)
      .value("constant", Use::constant)
      .value("scalar", Use::scalar)
      .value("updated", Use::updated)
      .value("output", Use::output);
  tensor.field("name", &PlanTensor::name)
      .field("use", &PlanTensor::use)
      .field("type", &PlanTensor::type)
      .field("dims", &PlanTensor::dims)
      .field("strides", &PlanTensor::strides)
      .field("bytes", &PlanTensor::bytes)
      .field("alignment", &PlanTensor::alignment);
  Class<Constants>(module, "Constants")
      .property("bytes", &Constants::bytes)
      .type()
      .def(nb::init<>());

  const auto constants = "constants"_a.sig("Constants()") = Constants();
  Class<Plan>(module, "Plan")
      .def("load", load, "context"_a, "constants"_a)
      .def("run", run, "context"_a, "bindings"_a, constants)
      .def("profile", profile, "context"_a, "bindings"_a, constants)
      .def(
          "prepare", [](const Plan& self, HoldingContext& queue) { self.prepare(queue.context); },
          "context"_a, nb::call_guard<LongWork>())
      .def("tensors", &Plan::tensors)
      .def("report", [](const Plan& self) { return self.report(); });
  module.def_submodule("_internals").def("run_unchecked", run_unchecked);
}

backend::OperationGraph copy_of(const backend::OperationGraph& graph) { return graph; }

template <class AnyGraph>
void bind_compiling(nb::module_& module, const std::string& overload) {
  const auto usual = "policy"_a.sig("Policy()") = Policy();
  const auto compile_copy = [](HoldingContext& queue, const AnyGraph& graph, const Policy& policy) {
    const auto& copy = copy_of(graph);
    const LongWork work;
    return compile(queue.context, copy, policy);
  };
  module.def("compile", compile_copy, "context"_a, "graph"_a, usual, doc("compile" + overload));
  const auto explain_copy = [](const DeviceProfile& card, const AnyGraph& graph,
                               const Policy& policy) {
    const auto& copy = copy_of(graph);
    const LongWork work;
    return explain(card, copy, policy);
  };
  module.def("explain", explain_copy, "card"_a, "graph"_a, usual, doc("explain" + overload));
}

}  // namespace

void bind_plans(nb::module_& module) {
  bind_context(module);
  bind_plan(module);
  bind_compiling<ListedGraph>(module, "");
  bind_compiling<backend::OperationGraph>(module, " 2");
}

}  // namespace cudnnkit::python
