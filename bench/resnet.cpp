// Times a ResNet from a safetensors file in a CUDA graph, and prints one JSON object. resnet.py
// runs it for each spelling of the network, so that every compile starts in a fresh process.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "../examples/11_resnet/network.hpp"
#include "../examples/support/cuda.hpp"
#include "driver/event.hpp"

namespace ck = cudnnkit;

namespace {

struct Options {
  std::string weights;
  std::string images;
  std::string card;
  std::string self_check;
  bool narrow = false;
  bool nchw = false;
};

// The median of several samples, after one to warm up.
double milliseconds_of(const example::CudaGraph& graph, cudaStream_t stream) {
  constexpr int samples = 9;
  constexpr int runs = 10;
  const ck::detail::Event start;
  const ck::detail::Event stop;
  std::vector<double> times;
  for (int sample = 0; sample <= samples; ++sample) {
    start.record(stream);
    for (int run = 0; run < runs; ++run)
      example::check_cuda(cudaGraphLaunch(graph.get(), stream), "cudaGraphLaunch");
    stop.record(stream);
    const double milliseconds = stop.microseconds_since(start) / 1000 / runs;
    if (sample > 0) times.push_back(milliseconds);
  }
  std::sort(times.begin(), times.end());
  return times[samples / 2];
}

// The median time that the calling thread spends in a run, with the stream empty before it.
double host_microseconds_of(const ck::Plan& plan, ck::Context& context,
                            const ck::Constants& weights,
                            const std::vector<ck::Binding>& bindings) {
  std::vector<double> times;
  while (times.size() < 51) {
    context.synchronize();
    const auto began = std::chrono::steady_clock::now();
    plan.run(context, weights, bindings);
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began)
            .count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

nlohmann::json measure(const Options& options) {
  example::Tensors tensors = example::read_safetensors(options.weights);
  // The file has the images' sizes in the order in which they lie in memory.
  const example::Tensor& images = tensors["images"] =
      example::read_safetensors(options.images).at("images");
  const ck::Dims& given = images.dims;
  const resnet::Images input =
      options.nchw ? resnet::Images{given, ck::packed}
                   : resnet::Images{{given[0], given[3], given[1], given[2]}, ck::channels_last};
  const ck::Graph graph = resnet::build_network(tensors, images.type, input);
  ck::Policy policy;
  if (options.narrow) policy.intermediates(ck::Intermediates::narrow);
  if (options.self_check == "always") policy.self_check(ck::SelfCheck::always);
  if (options.self_check == "never") policy.self_check(ck::SelfCheck::never);
  if (!options.card.empty()) policy.route_for(ck::DeviceProfile::named(options.card));

  const example::Stream stream = example::make_stream();
  ck::Context context(ck::ContextOptions{}.stream(stream.get()));
  const auto began = std::chrono::steady_clock::now();
  const ck::Plan plan = ck::compile(context, graph, policy);
  const std::chrono::duration<double> compiling = std::chrono::steady_clock::now() - began;

  const ck::Constants weights = plan.load(
      context, [&](const ck::PlanTensor& tensor) { return tensors.at(tensor.name).bytes.data(); });
  const std::chrono::duration<double> loading =
      std::chrono::steady_clock::now() - began - compiling;
  const example::DeviceArray<char> pixels(images.bytes);
  const example::DeviceArray<float> logits(
      static_cast<std::size_t>(given[0] * tensors.at("fc.bias").dims[0]));
  const std::vector<ck::Binding> bindings{{"images", pixels.data()}, {"logits", logits.data()}};
  plan.run(context, weights, bindings);
  const example::CudaGraph captured =
      example::capture(stream.get(), [&] { plan.run(context, weights, bindings); });
  const double milliseconds = milliseconds_of(captured, stream.get());
  const std::vector<float> results = logits.download();
  const ck::Report report = plan.profile(context, weights, bindings);
  const ck::Plan replaying =
      ck::compile(context, graph, policy.launching(ck::Launching::cuda_graph));
  return {
      {"milliseconds", milliseconds},
      {"host_microseconds", host_microseconds_of(plan, context, weights, bindings)},
      {"replayed_host_microseconds", host_microseconds_of(replaying, context, weights, bindings)},
      {"compile_seconds", compiling.count()},
      {"load_seconds", loading.count()},
      {"logits", results},
      {"summary", report.summary()},
      {"report", nlohmann::json::parse(report.json())}};
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Times a ResNet in a CUDA graph. resnet.py runs this.");
  app.add_option("weights", options.weights, "A safetensors file")->required();
  app.add_option("images", options.images,
                 "One with a tensor named images, whose type becomes the graph's")
      ->required();
  app.add_flag("--nchw", options.nchw, "The images are NCHW, and not NHWC");
  app.add_flag("--narrow", options.narrow, "Plan with Intermediates::narrow");
  app.add_option("--gpu", options.card, "Take this card's routes");
  app.add_option("--self-check", options.self_check)->check(CLI::IsMember({"always", "never"}));
  CLI11_PARSE(app, argc, argv);
  std::cout << measure(options) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "cudnnkit-resnet-bench: " << error.what() << '\n';
  return 1;
}
