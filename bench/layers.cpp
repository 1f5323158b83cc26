// Times layers in CUDA graphs, and prints one line of JSON for each. layers.py and models.py run it
// beside PyTorch. Each argument is a case line, or one of the names in `measure`.
#include <CLI/CLI.hpp>
#include <chrono>
#include <cudnnkit/cudnnkit.hpp>
#include <functional>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <thread>

#include "../examples/support/cuda.hpp"
#include "check/random.hpp"
#include "driver/event.hpp"
#include "layer_graphs.hpp"
#include "model_graphs.hpp"
#include "ops/subgraph.hpp"
#include "race.hpp"
#include "route_check/check.hpp"
#include "timing.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::bench {
namespace {

using nlohmann::json;

std::map<std::string, std::function<Graph()>> models() {
  return {{"llama decode 1", [] { return llama_layers(1, 1); }},
          {"llama decode 8", [] { return llama_layers(8, 1); }},
          {"llama decode 1, int4", [] { return llama_layers(1, 1, DataType::int4); }},
          {"llama decode 8, int4", [] { return llama_layers(8, 1, DataType::int4); }},
          {"llama prefill", [] { return llama_layers(1, 512); }},
          {"bert", [] { return bert_layers(32, 128); }},
          {"vit", vision_transformer},
          {"unet", unet_block},
          {"resnet50", resnet50},
          {"mobilenet_v3_large", mobilenet_v3_large},
          {"convnext_tiny", convnext_tiny},
          {"training step", basic_block_step},
          {"adam", adam_step}};
}

class Bench {
 public:
  // A name may end as "on t4 routes" does. That of a model may first have ", wide" or ", tuned".
  json measure(std::string name) {
    std::optional<DeviceProfile> card;
    if (std::smatch parts; std::regex_match(name, parts, std::regex("(.*) on (.*) routes"))) {
      card = DeviceProfile::named(parts[2]);
      name = parts[1];
    }
    const auto routed = [&](Policy policy) { return card ? policy.route_for(*card) : policy; };
    const Policy narrow = routed(Policy{}.intermediates(Intermediates::narrow));
    for (const auto& [model, graph] : models()) {
      if (name == model) return in_cuda_graph(graph(), narrow);
      if (name == model + ", wide") return in_cuda_graph(graph(), routed({}));
      if (name == model + ", tuned")
        return in_cuda_graph(graph(), Policy(narrow).tune({std::chrono::seconds(5), {}}));
    }
    if (name == "new sizes") return new_sizes(narrow);
    if (name == "swiglu") return in_cuda_graph(swiglu(), routed({}), 4);
    if (name == "builders") return builders();
    const detail::Case problem = detail::parse_case(name);
    return in_cuda_graph(problem.graph, routed(problem.policy), enough_sets(problem.graph));
  }

 private:
  // So many sets of tensors that none is still in the L2 cache when its turn comes again.
  static std::size_t enough_sets(const Graph& graph) {
    constexpr std::size_t wanted_bytes = std::size_t{256} << 20;
    const detail::GraphData& data = detail::data_of(graph);
    std::size_t bytes = 1;
    for (const detail::GraphValue& value : data.values)
      bytes += value.has_pointer() ? data.ir.buffers[value.view.buffer].bytes : 0;
    return std::min<std::size_t>(wanted_bytes / bytes + 1, 16);
  }

  std::vector<double> medians(const std::vector<Run>& runs, Clock clock = Clock::device) {
    std::vector<Lane> lanes;
    for (const Run& run : runs) lanes.push_back({{run}, {}});
    time_lanes(lanes, stream_.get(), clock);
    std::vector<double> times;
    for (const Lane& lane : lanes) times.push_back(lane.samples[lane.samples.size() / 2]);
    return times;
  }

  std::pair<Plan, double> timed_compile(const Graph& graph, const Policy& policy) {
    const auto began = std::chrono::steady_clock::now();
    const Plan plan = compile(context_, graph, policy);
    return {plan,
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
                .count()};
  }

  // Of plain launches that were all queued before the first began, as those of a profile are.
  double queued_time(const Run& run) {
    const detail::Event start;
    const detail::Event stop;
    const auto pause = [](void* /*unused*/) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    };
    example::check_cuda(cudaLaunchHostFunc(stream_.get(), pause, nullptr), "cudaLaunchHostFunc");
    start.record(stream_.get());
    run();
    stop.record(stream_.get());
    return stop.microseconds_since(start);
  }

  json in_cuda_graph(const Graph& graph, const Policy& policy, std::size_t sets = 1) {
    const auto compiled = timed_compile(graph, policy);
    const Plan& plan = compiled.first;
    const detail::GraphData& data = detail::data_of(graph);
    std::vector<detail::DeviceBuffers> memory;
    while (memory.size() < sets) memory.emplace_back(data, memory.size() + 1);
    std::vector<detail::LoadedRun> runs;
    for (const detail::DeviceBuffers& set : memory)
      runs.emplace_back(context_, data, plan, set.pointers(), set.scalars());
    const auto run_each = [&] {
      for (const detail::LoadedRun& run : runs) plan.run(context_, run.constants, run.bindings);
    };
    run_each();
    const example::CudaGraph captured = example::capture(stream_.get(), run_each);
    const double time = medians({[&] {
      example::check_cuda(cudaGraphLaunch(captured.get(), stream_.get()), "cudaGraphLaunch");
    }})[0];
    return {{"microseconds", time / static_cast<double>(sets)},
            {"sets", sets},
            {"queued_microseconds", queued_time(run_each) / static_cast<double>(sets)},
            {"compile_milliseconds", compiled.second},
            {"report",
             json::parse(plan.profile(context_, runs[0].constants, runs[0].bindings).json())}};
  }

  // BERT at random sizes that are new to the process, with weights that were loaded once. Every
  // third also runs in a CUDA graph, beside a plan for that size alone.
  json new_sizes(const Policy& fixed) {
    constexpr std::int64_t most_samples = 32;
    constexpr std::int64_t most_tokens = 512;
    const Policy changing = Policy(fixed).sizes(Sizes::changing);
    const Graph largest = bert_layers(most_samples, most_tokens);
    const detail::DeviceBuffers memory(detail::data_of(largest));
    const detail::LoadedRun first(context_, detail::data_of(largest),
                                  compile(context_, largest, changing), memory.pointers(),
                                  memory.scalars());
    const std::vector<Binding> bindings{{"x", memory.pointers().front()},
                                        {"y", memory.pointers().back()}};
    detail::Random random(1);
    json sizes;
    while (sizes.size() < 30) {
      const std::int64_t samples = random.between(1, most_samples);
      const std::int64_t tokens = random.between(8, most_tokens);
      const auto began = std::chrono::steady_clock::now();
      const Graph graph = bert_layers(samples, tokens);
      compile(context_, graph, changing).run(context_, first.constants, bindings);
      const double queued = milliseconds_since(began);
      context_.synchronize();
      json size{{"samples", samples},
                {"tokens", tokens},
                {"queued_milliseconds", queued},
                {"first_milliseconds", milliseconds_since(began)}};
      if (sizes.size() % 3 == 0) {
        size["changing"] = in_cuda_graph(graph, changing);
        size["fixed"] = in_cuda_graph(graph, fixed);
      }
      sizes.push_back(size);
    }
    return sizes;
  }

  // One graph through `execute` and through `compile`, and if it is given, its twin as a Graph. No
  // CUDA graph hides the cost of the calls.
  std::vector<double> side_by_side(const std::vector<backend::Operation>& operations,
                                   const Graph* twin = nullptr) {
    const backend::Handle handle = backend::Handle::borrow(context_.raw());
    const backend::OperationGraph graph =
        backend::OperationGraphBuilder(handle).add(operations).build();
    const Graph held = detail::graph_of(graph);
    const detail::DeviceBuffers memory(detail::data_of(held));
    const backend::ExecutionPlan direct = backend::first_plan(graph);
    const example::DeviceArray<char> workspace(direct.workspace_size());
    backend::VariantPackBuilder builder(direct);
    std::vector<Binding> by_tensor;
    std::vector<Binding> by_name;
    for (const auto& [tensor, value] : detail::data_of(held).tensors) {
      builder.bind(tensor, memory.pointers()[value]);
      by_tensor.emplace_back(tensor, memory.pointers()[value]);
      by_name.emplace_back(tensor.name(), memory.pointers()[value]);
    }
    const backend::VariantPack pack =
        builder.workspace(workspace.data(), workspace.bytes()).build();
    const Plan compiled = compile(context_, graph);
    std::vector<Run> runs{[&] { backend::execute(handle, pack); },
                          [&] { compiled.run(context_, by_tensor); }};
    if (twin != nullptr)
      runs.emplace_back([&, plan = compile(context_, *twin)] { plan.run(context_, by_name); });
    return medians(runs);
  }

  static backend::Tensor half(const char* name, const Dims& dims, const Layout& layout = packed) {
    return backend::TensorBuilder(name, f16, dims).layout(layout).build();
  }

  // The products are rounded to f16, as PyTorch's are.
  Graph swiglu() {
    using backend::PointwiseBuilder;
    const backend::Tensor x = half("x", {1, 512, 2048});
    const auto product = [&](const char* weights) {
      return backend::MatmulBuilder(x, half(weights, {1, 2048, 8192}), f16).build();
    };
    const backend::Operation gate = PointwiseBuilder(PointwiseMode::swish, {product("w")}).build();
    return detail::graph_of(backend::OperationGraphBuilder(backend::Handle::borrow(context_.raw()))
                                .add(PointwiseBuilder(PointwiseMode::mul, {gate, product("v")},
                                                      half("y", {1, 512, 8192}))
                                         .build())
                                .build());
  }

  json builders() {
    const auto matmul = [&](std::int64_t size) {
      const Dims dims{1, size, size};
      return side_by_side(
          {backend::MatmulBuilder(half("a", dims), half("b", dims), half("c", dims)).build()});
    };
    const Dims image{2, 32, 16, 16};
    const Dims heads{8, 12, 1024, 64};
    const detail::Case twin =
        detail::parse_case("attention q=8x12x1024x64 k=8x12x1024x64 dtype=f16 causal=top_left");
    return {{"matmul 64", matmul(64)},
            {"matmul 2048", matmul(2048)},
            {"small conv", side_by_side({backend::ConvBuilder::forward(
                                             half("x", image, channels_last),
                                             half("w", {32, 32, 3, 3}, channels_last),
                                             half("y", image, channels_last), Conv{}.padding(1))
                                             .build()})},
            {"attention",
             side_by_side(backend::AttentionBuilder::forward(half("q", heads), half("k", heads),
                                                             half("v", heads), half("o", heads))
                              .causal()
                              .build(),
                          &twin.graph)}};
  }

  example::Stream stream_ = example::make_stream();
  Context context_{ContextOptions{}.stream(stream_.get()).cache(PlanCache{})};
};

}  // namespace
}  // namespace cudnnkit::bench

int main(int argc, char** argv) try {
  std::vector<std::string> names;
  CLI::App app("Times layers in CUDA graphs. layers.py runs this.");
  app.add_option("layers", names, "Case lines, or the names of whole blocks")->required();
  CLI11_PARSE(app, argc, argv);
  cudnnkit::bench::Bench bench;
  for (const std::string& name : names) std::cout << bench.measure(name) << std::endl;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "cudnnkit-layers-bench: " << error.what() << '\n';
  return 1;
}
