// What the project's own tests and benchmarks need beyond the public names.

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <chrono>

#include "bind.hpp"
#include "check/inspect.hpp"
#include "choose/planner.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "route_check/check.hpp"
#include "route_check/every_engine.hpp"
#include "route_check/replay.hpp"
#include "runtime/link.hpp"

namespace cudnnkit::python {
namespace {

using namespace detail;
// By name: the bytes of an input, gaps and all, or the number of a scalar.
using Contents = std::map<std::string, std::variant<nb::bytes, double>>;
using Stored = std::map<std::string, nb::bytes>;
// A live card, or one whose routes are replayed on the CPU.
using Card = std::variant<HoldingContext*, DeviceProfile>;

enum class Routes { chosen, every_engine, every_route };
enum class ConstantsAre { bound, loaded };

Stored run_guarded(Context* context, const GraphData& graph, const Route& route,
                   const Policy& policy, const Contents& contents, ConstantsAre constants) {
  TestTensors tensors(graph, context != nullptr ? Site(MemorySource{}) : on_host, 1);
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    const auto given = contents.find(graph.ir.buffers[id].name);
    if (given == contents.end()) continue;
    if (const auto* const bytes = std::get_if<nb::bytes>(&given->second)) {
      tensors.assign(id,
                     std::vector<unsigned char>(bytes->c_str(), bytes->c_str() + bytes->size()));
    } else {
      tensors.assign(id, std::get<double>(given->second));
    }
  }
  if (context != nullptr) {
    const Plan plan = link_route(*context, graph, route, policy);
    if (constants == ConstantsAre::loaded) {
      const LoadedRun loaded(*context, graph, plan, tensors.pointers(), tensors.scalars());
      plan.run(*context, loaded.constants, loaded.bindings);
    } else {
      plan.run(*context, bindings_for(graph, tensors.pointers(), tensors.scalars()));
    }
    context->synchronize();
  } else if (const std::string fault = replay(route, tensors); !fault.empty()) {
    invalid(fault);
  }

  Stored stored;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].kind != ValueKind::output && graph.updated.count(id) == 0) continue;
    const TestTensor& tensor = tensors.tensors()[id].value();
    if (const std::string fault = inspect_output(tensor).fault; !fault.empty()) invalid(fault);
    std::string bytes(tensor.memory.size(), '\0');
    tensor.memory.read(0, bytes.data(), bytes.size());
    stored.emplace(tensor.name, nb::bytes(bytes.data(), bytes.size()));
  }
  return stored;
}

std::vector<std::pair<Report, Stored>> guarded_runs(const Card& card, const ListedGraph& given,
                                                    const Policy& policy, const Contents& contents,
                                                    Routes which, ConstantsAre constants) {
  const GraphData& graph = data_of(given);
  Context* const context = card.index() == 0 ? &std::get<0>(card)->context : nullptr;
  const backend::Target target = context != nullptr
                                     ? backend::Target(backend::Handle::borrow(context->raw()))
                                     : backend::Target(std::get<DeviceProfile>(card));
  std::vector<Route> routes = which == Routes::every_route
                                  ? every_route(target, graph, policy)
                                  : std::vector{plan_route(target, graph, policy)};
  if (which == Routes::every_engine) routes = with_every_engine(routes[0], policy);
  std::vector<std::pair<Report, Stored>> runs;
  for (const Route& route : routes) {
    try {
      runs.emplace_back(route.report,
                        route.report.failure
                            ? Stored()
                            : run_guarded(context, graph, route, policy, contents, constants));
    } catch (const Error& error) {
      fail(error.kind(), error.what(), "\n", route.report.text());
    }
  }
  return runs;
}

std::map<std::string, std::vector<double>> samples_of(const ListedGraph& given) {
  const GraphData& graph = data_of(given);
  std::map<std::string, std::vector<double>> samples;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (!graph.values[id].sample.empty())
      samples[graph.ir.buffers[id].name] = graph.values[id].sample;
  }
  return samples;
}

double microseconds_in_cpp(const Plan& plan, HoldingContext& queue,
                           const std::map<std::string, std::uintptr_t>& addresses, int runs) {
  std::vector<Binding> bindings;
  for (const auto& [name, address] : addresses)
    bindings.emplace_back(name, reinterpret_cast<void*>(address));
  const auto began = std::chrono::steady_clock::now();
  for (int run = 0; run < runs; ++run) plan.run(queue.context, bindings);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began)
             .count() /
         runs;
}

}  // namespace

void bind_checks(nb::module_& module) {
  bind_enum<Routes>(module, "Routes", {"chosen", "every_engine", "every_route"});
  bind_enum<ConstantsAre>(module, "ConstantsAre", {"bound", "loaded"});
  module.def("guarded_runs", guarded_runs, "card"_a, "graph"_a, "policy"_a, "contents"_a,
             "routes"_a = Routes::chosen, "constants"_a = ConstantsAre::bound,
             "Runs routes in guarded memory. Each gives its report, and the bytes that it stored.");
  module.def("samples_of", samples_of, "graph"_a,
             "The numbers, to be repeated, of each input of a case that may not be random.");
  module.def("microseconds_in_cpp", microseconds_in_cpp, "plan"_a, "context"_a, "addresses"_a,
             "runs"_a, "The host's time for one of these runs, with no Python between them.");
}

}  // namespace cudnnkit::python
