// The builders of engines, plans and variant packs.

#include <nanobind/stl/map.h>

#include <cudnnkit/error.hpp>

#include "backend/enum_names.hpp"
#include "backend/tensor_memory.hpp"
#include "bind.hpp"
#include "core/text.hpp"

namespace cudnnkit::python {
namespace {

using namespace backend;

// cuDNN's enumerators are given by the names that reports use.
template <class Note>
std::vector<std::string> short_names(const std::vector<Note>& notes) {
  std::vector<std::string> names;
  for (const Note note : notes) names.push_back(detail::short_name(note));
  return names;
}

// It knows its engine, whose knobs have the names.
struct NamingConfigBuilder {
  explicit NamingConfigBuilder(const Engine& given) : engine(given), builder(given) {}

  NamingConfigBuilder& knob(const std::string& name, std::int64_t value) & {
    std::vector<std::string> names;
    for (const Knob& each : engine.knobs()) {
      if (names.emplace_back(detail::short_name(each.type)) == name)
        return builder.knob(each.type, value), *this;
    }
    detail::invalid("the engine has no knob ", name, ". ", detail::suggestion(name, names));
  }

  Engine engine;
  EngineConfigBuilder builder;
};

// A variant pack, or its builder, with the tensors that it points to.
template <class Pointers>
struct Holding {
  Pointers pointers;
  Held held;
};
using Pack = Holding<VariantPack>;
using PackBuilder = Holding<VariantPackBuilder>;

PackBuilder& bind(PackBuilder& self, const Tensor& tensor, nb::handle memory) {
  const auto [type, dims, strides] = detail::memory_of(tensor);
  const PlanTensor wanted{tensor.name(), PlanTensor::Use::input, type, dims, strides};
  self.held.objects.push_back(nb::borrow(memory));
  const ReadOnlyArray& array = self.held.arrays.emplace_back(array_for(
      wanted, detail::has_known_extent(tensor) ? Extent::known : Extent::unknown, memory));
  // The builder refuses a const pointer for a tensor that the graph writes.
  if (is_writable(memory)) {
    self.pointers.bind(tensor, const_cast<void*>(array.data()));
  } else {
    self.pointers.bind(tensor, array.data());
  }
  return self;
}

PackBuilder& workspace(PackBuilder& self, nb::handle memory) {
  const auto bytes = static_cast<std::int64_t>(array_of(memory, "the workspace").nbytes());
  self.held.objects.push_back(nb::borrow(memory));
  const ReadOnlyArray& array = self.held.arrays.emplace_back(
      array_for({"the workspace", PlanTensor::Use::output, DataType::uint8, {bytes}, {1}},
                Extent::known, memory));
  self.pointers.workspace(const_cast<void*>(array.data()), array.nbytes());
  return self;
}

void bind_engines(nb::module_& module) {
  Class<Knob>(module, "Knob")
      .property("type", [](const Knob& self) { return detail::short_name(self.type); })
      .field("minimum", &Knob::minimum)
      .field("maximum", &Knob::maximum)
      .field("step", &Knob::step);
  Class<Engine>(module, "Engine")
      .property("graph", &Engine::graph)
      .property("index", &Engine::index)
      .def("numerical_notes",
           [](const Engine& self) { return short_names(self.numerical_notes()); })
      .def("behavior_notes", [](const Engine& self) { return short_names(self.behavior_notes()); })
      .def("knobs", &Engine::knobs);
  Class<EngineBuilder>(module, "EngineBuilder")
      .construct<const OperationGraph&, std::int64_t>("graph"_a, "index"_a)
      .def("build", &EngineBuilder::build);
  const auto choices = [](const EngineConfig& self) {
    std::map<std::string, std::int64_t> values;
    for (const KnobChoice& choice : self.knob_choices())
      values[detail::short_name(choice.type)] = choice.value;
    return values;
  };
  Class<EngineConfig>(module, "EngineConfig")
      .property("graph", &EngineConfig::graph)
      .property("engine", &EngineConfig::engine)
      .def("knob_choices", choices);
  Class<NamingConfigBuilder>(module, "EngineConfigBuilder")
      .construct<const Engine&>("engine"_a)
      .setter("knob", &NamingConfigBuilder::knob, "type"_a, "value"_a)
      .def("build", [](const NamingConfigBuilder& self) { return self.builder.build(); });
}

void bind_heuristics(nb::module_& module) {
  bind_enum<HeuristicMode>(module, "HeuristicMode", {"a", "b", "fallback"});
  Class<LeftOut>(module, "LeftOut")
      .field("config", &LeftOut::config)
      .field("reason", &LeftOut::reason);
  Class<Heuristics>(module, "Heuristics")
      .property("configs", [](const Heuristics& self) { return self.configs(); })
      .property("left_out", [](const Heuristics& self) { return self.left_out(); });
  Class<HeuristicsBuilder>(module, "HeuristicsBuilder")
      .construct<const OperationGraph&>("graph"_a)
      .setter("mode", &HeuristicsBuilder::mode, "mode"_a)
      .setter("policy", &HeuristicsBuilder::policy, "limits"_a)
      .setter("unfiltered", &HeuristicsBuilder::unfiltered)
      .def("build", &HeuristicsBuilder::build);
}

void bind_execution_plans(nb::module_& module) {
  const nb::call_guard<LongWork> long_work;
  Class<ExecutionPlan>(module, "ExecutionPlan")
      .property("config", &ExecutionPlan::config)
      .property("workspace_size", &ExecutionPlan::workspace_size)
      .def("json", &ExecutionPlan::json);
  Class<ExecutionPlanBuilder>(module, "ExecutionPlanBuilder")
      .construct<const EngineConfig&>("config"_a)
      .setter("unchecked", &ExecutionPlanBuilder::unchecked)
      .def("build", &ExecutionPlanBuilder::build, long_work);
  module.def("plan_from_json", plan_from_json, "graph"_a, "json"_a, doc("plan_from_json"));
  module.def("first_plan", first_plan, "graph"_a,
             "policy"_a.sig("cudnnkit._native.Policy()") = Policy(), long_work, doc("first_plan"));
}

void bind_packs(nb::module_& module) {
  Class<Pack>(module, "VariantPack").property("plan", [](const Pack& self) {
    return self.pointers.plan();
  });
  const auto value = [](PackBuilder& self, const Tensor& tensor,
                        const Number& number) -> PackBuilder& {
    std::visit([&](auto exact) { self.pointers.value(tensor, exact); }, number);
    return self;
  };
  Class<PackBuilder>(module, "VariantPackBuilder")
      .init(
          +[](const ExecutionPlan& plan) {
            return PackBuilder{VariantPackBuilder(plan), {}};
          },
          "plan"_a)
      .def("bind", bind, "tensor"_a, "memory"_a, nb::rv_policy::none)
      .def("value", value, "tensor"_a, "number"_a, nb::rv_policy::none)
      .def("workspace", workspace, "memory"_a, nb::rv_policy::none)
      .def("build", [](const PackBuilder& self) {
        return Pack{self.pointers.build(), self.held};
      });
  // It keeps the GIL, since a handle serves one thread at a time.
  const auto queue = [](HoldingHandle& on, const Pack& pack) {
    execute(on.handle, pack.pointers);
    on.stream.hold(pack.held);
  };
  module.def("execute", queue, "handle"_a, "pack"_a, doc("execute"));
}

}  // namespace

void bind_engine_builders(nb::module_& backend) {
  bind_engines(backend);
  bind_heuristics(backend);
  bind_execution_plans(backend);
  bind_packs(backend);
}

}  // namespace cudnnkit::python
