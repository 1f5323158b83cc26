#pragma once

#include <cstdint>
#include <cudnnkit/context.hpp>
#include <cudnnkit/plan.hpp>
#include <cudnnkit/policy.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "check/verdict.hpp"
#include "graph/graph_data.hpp"
#include "plan/route.hpp"

// Runs a graph on random inputs and compares every output and update with the f64 reference.
// A wrong result is a verdict. A failure to run at all, such as a device fault, is thrown.
namespace cudnnkit::detail {

// Both lists are indexed by BufferId. Inputs and outputs have pointers, null if they are empty.
using Launch =
    std::function<void(const std::vector<void*>& pointers, const std::vector<double>& scalars)>;

// Replays the route's steps on the CPU. Skipped above 2e9 multiply-adds or 2 GiB of tensors.
Verdict check_on_host(const GraphData& graph, const Route& route, const CheckOptions& options = {});
// For a launcher that works on host memory.
Verdict check_on_host(const GraphData& graph, const Launch& launch,
                      const CheckOptions& options = {});
// For any launcher. Synchronises the device before and after it.
Verdict check_on_device(const GraphData& graph, const Launch& launch,
                        const CheckOptions& options = {});
// Runs on the context's handle and stream, in a guarded workspace full of NaN. If the graph has
// constants, it runs once with them loaded and once with them bound.
Verdict check_plan(Context& context, const GraphData& graph, const Plan& plan,
                   const CheckOptions& options = {});

// The first failure among the kinds of values, or else the verdict on the first kind.
Verdict check_with_each(const std::vector<Values>& kinds, CheckOptions options,
                        const std::function<Verdict(const CheckOptions&)>& check);

std::vector<Binding> bindings_for(const GraphData& graph, const std::vector<void*>& pointers,
                                  const std::vector<double>& scalars);

// A plan's loaded constants, and the bindings of all else.
struct LoadedRun {
  LoadedRun(Context& context, const GraphData& graph, const Plan& plan,
            const std::vector<void*>& pointers, const std::vector<double>& scalars);

  Constants constants;
  std::vector<Binding> bindings;
};

// Memory on the current device for every input and output of a graph, with random inputs.
class DeviceBuffers {
 public:
  explicit DeviceBuffers(const GraphData& graph, std::uint64_t seed = 1);
  DeviceBuffers(DeviceBuffers&&) noexcept;
  DeviceBuffers& operator=(DeviceBuffers&&) noexcept;
  ~DeviceBuffers();

  // Indexed by BufferId.
  const std::vector<void*>& pointers() const;
  const std::vector<double>& scalars() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudnnkit::detail
