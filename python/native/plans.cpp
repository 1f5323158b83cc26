// Contexts, compiling and running.

#include <nanobind/stl/filesystem.h>

#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>
#include <unordered_map>

#include "bind.hpp"
#include "core/text.hpp"
#include "graph/graph_data.hpp"
#include "queue.hpp"
#include "tensors.hpp"

namespace cudnnkit::python {
namespace {

using detail::fail;
using Given = nb::typed<nb::dict, nb::any, nb::any>;

// Another thread could change the graph itself once the GIL is released.
Graph copy_of(const Graph& graph) {
  Graph copy;
  detail::data_of(copy) = detail::data_of(graph);
  return copy;
}

// A plan that checks each tensor against its declaration.
class CheckedPlan {
 public:
  explicit CheckedPlan(Plan plan) : plan_(std::move(plan)) {
    for (const PlanTensor& tensor : plan_.tensors()) tensors_.emplace(tensor.name, tensor);
  }

  const Plan& plan() const { return plan_; }

  Constants load(Queue& queue, const Given& constants) const {
    const Bound bound = bind(constants, std::nullopt);
    const nb::gil_scoped_release release;
    return plan_.load(queue.context(), bound.bindings);
  }

  void run(Queue& queue, const Given& bindings, const Constants& constants) const {
    queue_work(queue, bindings,
               [&](const auto& bound) { plan_.run(queue.context(), constants, bound); });
  }

  Report profile(Queue& queue, const Given& bindings, const Constants& constants) const {
    Report report;
    queue_work(queue, bindings, [&](const auto& bound) {
      report = plan_.profile(queue.context(), constants, bound);
    });
    return report;
  }

 private:
  struct Bound {
    std::vector<Binding> bindings;
    std::vector<ReadOnlyArray> arrays;
  };

  template <class Work>
  void queue_work(Queue& queue, const Given& given, const Work& work) const {
    Bound bound = bind(given, queue.context().device());
    std::exception_ptr failure;
    try {
      const nb::gil_scoped_release release;
      work(bound.bindings);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::invalid_binding || error.kind() == ErrorKind::device_fault)
        throw;
      failure = std::current_exception();  // The steps before it may be queued.
    }
    queue.hold(std::move(bound.arrays));
    if (failure) std::rethrow_exception(failure);
  }

  // With no `device`, a tensor may lie anywhere.
  Bound bind(const Given& given, std::optional<int> device) const {
    Bound bound;
    for (const auto& [key, object] : given) {
      if (nb::isinstance<Value>(key)) {
        const auto& value = nb::cast<const Value&>(key);
        add(value, declared(value.name()), object, device, bound);
      } else {
        const std::string name = nb::str(key).c_str();
        add(name, declared(name), object, device, bound);
      }
    }
    return bound;
  }

  const PlanTensor& declared(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found != tensors_.end()) return found->second;
    std::vector<std::string> names;
    for (const PlanTensor& tensor : plan_.tensors()) names.push_back(tensor.name);
    fail(ErrorKind::invalid_binding, "the plan has no tensor ", name,
         ". It has: ", detail::join(names), ".");
  }

  template <class Key>
  static void add(const Key& key, const PlanTensor& wanted, nb::handle object,
                  std::optional<int> device, Bound& bound) {
    if (wanted.use == PlanTensor::Use::scalar) {
      Number number;
      if (!nb::try_cast(object, number))
        fail(ErrorKind::invalid_binding, wanted.name, " is a scalar, so it needs a number.");
      std::visit([&](auto exact) { bound.bindings.emplace_back(key, exact); }, number);
      return;
    }
    const ReadOnlyArray& array = bound.arrays.emplace_back(array_for(wanted, object));
    if (device) require_on_device(wanted, array, *device);
    // `array_for` has refused a read-only tensor that the plan writes.
    bound.bindings.emplace_back(key, const_cast<void*>(array.data()));
  }

  Plan plan_;
  std::unordered_map<std::string, PlanTensor> tensors_;
};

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
      .def("statistics", &PlanCache::statistics);

  Class<Queue>(module, "Context")
      .property("device", [](Queue& self) { return self.context().device(); })
      .property("cache", [](Queue& self) { return self.context().cache(); })
      .def("synchronize", &Queue::synchronize)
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
  Class<CheckedPlan>(module, "Plan")
      .def("load", &CheckedPlan::load, "context"_a, "constants"_a)
      .def("run", &CheckedPlan::run, "context"_a, "bindings"_a, constants)
      .def("profile", &CheckedPlan::profile, "context"_a, "bindings"_a, constants)
      .def(
          "prepare",
          [](const CheckedPlan& self, Queue& queue) { self.plan().prepare(queue.context()); },
          "context"_a, nb::call_guard<nb::gil_scoped_release>())
      .def("tensors", [](const CheckedPlan& self) { return self.plan().tensors(); })
      .def("report", [](const CheckedPlan& self) { return self.plan().report(); });
}

}  // namespace

void bind_plans(nb::module_& module) {
  bind_context(module);
  bind_plan(module);
  const auto usual = "policy"_a.sig("Policy()") = Policy();
  const auto compile_copy = [](Queue& queue, const ListedGraph& graph, const Policy& policy) {
    const Graph copy = copy_of(graph);
    const nb::gil_scoped_release release;
    return CheckedPlan(compile(queue.context(), copy, policy));
  };
  module.def("compile", compile_copy, "context"_a, "graph"_a, usual, doc("compile"));
  const auto explain_copy = [](const DeviceProfile& card, const ListedGraph& graph,
                               const Policy& policy) {
    const Graph copy = copy_of(graph);
    const nb::gil_scoped_release release;
    return explain(card, copy, policy);
  };
  module.def("explain", explain_copy, "card"_a, "graph"_a, usual, doc("explain"));
}

}  // namespace cudnnkit::python
