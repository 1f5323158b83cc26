// How a kernel is chosen: heuristics, engines, knobs, workspace, tuning and the plan store.
//
// An engine is a family of kernels, and its knobs pick one of them. Heuristics guess a good choice
// without running anything. `compile` measures instead, for longer if it is asked to tune, and
// the store saves measuring twice.
#include <cuda_fp16.h>

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cudnnkit/cudnnkit.hpp>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

namespace {

// One f16 NHWC convolution, which every part of this example runs in its own way.
example::cpu::ConvShape conv_shape() {
  return {{4, 32, 28, 28}, {32, 32, 3, 3}, {4, 32, 28, 28}, ck::Conv{}.padding(1)};
}

class Problem {
 public:
  const example::cpu::ConvShape shape = conv_shape();

  /// Calls `convolve(x, w, y)` with a fresh y, and checks what it writes there.
  template <class Convolve>
  void check(const std::string& name, const Convolve& convolve) const {
    const example::DeviceArray<__half> y_gpu(y_.values.size());
    convolve(x_gpu_.data(), w_gpu_.data(), y_gpu.data());
    example::check_close(name, example::to_host(y_gpu, shape.y, ck::channels_last), y_,
                         example::f16_tolerance);
  }

 private:
  example::HostTensor x_ = example::random_tensor(shape.x);
  example::HostTensor w_ = example::random_tensor(shape.w);
  example::HostTensor y_ = example::cpu::conv(x_, w_, shape);
  example::DeviceArray<__half> x_gpu_ = example::to_device<__half>(x_, ck::channels_last);
  example::DeviceArray<__half> w_gpu_ = example::to_device<__half>(w_, ck::channels_last);
};

// An engine's number and its knob values are all that it takes to get the same kernel again. Both
// mean something only for this pattern of operations and this version of cuDNN.
be::EngineConfig copy_by_hand(const be::EngineConfig& suggestion) {
  const be::Engine engine =
      be::EngineBuilder{suggestion.graph(), suggestion.engine().index()}.build();
  std::cout << "engine " << engine.index() << ", with " << engine.numerical_notes().size()
            << " numerical notes\n";
  for (const be::Knob& knob : engine.knobs()) {
    std::cout << "  knob " << knob.type << " runs from " << knob.minimum << " to " << knob.maximum
              << '\n';
  }
  be::EngineConfigBuilder config{engine};
  for (const be::KnobChoice& choice : suggestion.knob_choices()) {
    std::cout << "  the heuristic sets knob " << choice.type << " to " << choice.value << '\n';
    config.knob(choice.type, choice.value);
  }
  return config.build();
}

// Any suggestion may fail to become a plan, so a caller goes down the list.
be::ExecutionPlan plan_by_hand(const be::OperationGraph& graph) {
  const be::Heuristics heuristics = be::HeuristicsBuilder{graph}.mode(be::HeuristicMode::a).build();
  std::cout << heuristics.configs().size() << " configs are suggested, from "
            << graph.engine_count() << " engines\n";
  for (const be::EngineConfig& suggestion : heuristics.configs()) {
    try {
      return be::ExecutionPlanBuilder{copy_by_hand(suggestion)}.build();
    } catch (const ck::Error& error) {
      std::cout << "  passed over: " << error.what() << '\n';
    }
  }
  throw std::runtime_error("no suggested config became a plan");
}

be::OperationGraph graph_for(const be::Target& card) {
  const auto tensor = [](const char* name, const ck::Dims& dims) {
    return be::TensorBuilder{name, ck::f16, dims}.layout(ck::channels_last).build();
  };
  const auto [x, w, y, conv] = conv_shape();
  return be::OperationGraphBuilder{card}
      .add(be::ConvBuilder::forward(tensor("x", x), tensor("w", w), tensor("y", y), conv).build())
      .build();
}

void choose_by_hand(const Problem& problem) {
  const be::Handle handle;
  const be::OperationGraph graph = graph_for(handle);
  const be::ExecutionPlan plan = plan_by_hand(graph);
  const be::Operation& conv = graph.operations()[0];

  const example::DeviceArray<std::byte> workspace(plan.workspace_size());
  problem.check("the engine chosen by hand", [&](void* x_data, void* w_data, void* y_data) {
    be::VariantPackBuilder pack{plan};
    pack.bind(conv.inputs()[0], x_data).bind(conv.inputs()[1], w_data).bind(conv.result(), y_data);
    be::execute(handle, pack.workspace(workspace.data(), workspace.bytes()).build());
  });
}

// A directory that is removed with its contents. A real program would keep its store.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = (std::filesystem::temp_directory_path() / "cudnnkit-XXXXXX").string();
};

ck::Context context_with_store(const std::string& directory) {
  // [store]
  // Plans and tuned choices are kept in `directory`, where later processes find them.
  ck::Context context{ck::ContextOptions{}.cache(ck::PlanCache{directory})};
  // [/store]
  return context;
}

ck::Plan tune(ck::Context& context, const ck::Graph& graph) {
  // [tuning]
  ck::Tuning tuning;
  tuning.budget = std::chrono::seconds{2};
  tuning.progress = [](const ck::TuningProgress& timed) {
    std::cout << timed.candidate << ": " << timed.microseconds << " us\n";
  };
  ck::Plan plan = ck::compile(context, graph, ck::Policy{}.tune(tuning));
  // [/tuning]
  return plan;
}

void choose_by_policy(const Problem& problem) {
  ck::Graph graph{ck::f16};
  const auto x = graph.input("x", problem.shape.x, ck::channels_last);
  const auto w = graph.input("w", problem.shape.w, ck::channels_last);
  const auto y = graph.output("y", graph.conv(x, w, problem.shape.conv), ck::channels_last);
  const auto check = [&](const char* name, ck::Context& context, const ck::Plan& plan) {
    std::cout << plan.report();
    problem.check(name, [&](void* x_data, void* w_data, void* y_data) {
      plan.run(context, {{x, x_data}, {w, w_data}, {y, y_data}});
    });
  };

  const TemporaryDirectory store;
  ck::Context context = context_with_store(store.path());

  // Some engines buy speed with scratch memory. A cap rules them out.
  const ck::Plan frugal = ck::compile(context, graph, ck::Policy{}.max_workspace(0));
  check("the plan with no workspace", context, frugal);
  example::check(frugal.report().workspace == 0, "the cap on workspace holds");

  // Tuning runs on scratch buffers, so it needs no data and harms none.
  check("the tuned plan", context, tune(context, graph));

  // A new cache over the same directory stands for the next run of the program.
  ck::Context later = context_with_store(store.path());
  check("the stored plan", later, tune(later, graph));
  const ck::PlanCache::Statistics statistics = later.cache().statistics();
  example::check(statistics.loaded == 1 && statistics.searched == 0,
                 "the tuned choice comes from the store, with no new search");
}

}  // namespace

int main() {
  return example::run([] {
    if (!ck::gpu_present()) plan_by_hand(graph_for(example::v100()));
    example::require_gpu();
    const Problem problem;
    choose_by_hand(problem);
    choose_by_policy(problem);
  });
}
