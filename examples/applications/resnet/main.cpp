// A whole network as one graph: classifies an image with a ResNet from a safetensors file.
//
// The parameters are bound as the file has them. `compile` folds each batch norm into the weights
// before it, rounds them to f16 and rearranges them, once, and each layer then is one cuDNN call.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <numeric>

#include "../../support/command_line.hpp"
#include "../../support/cuda.hpp"
#include "../../support/run.hpp"
#include "image.hpp"
#include "network.hpp"

namespace ck = cudnnkit;

namespace {

struct Options {
  std::string weights;
  std::string image;
  std::size_t top = 5;
  bool true_f32 = false;
  example::RouteOptions route;
};

std::vector<float> classify(const ck::Graph& graph, const ck::Policy& policy,
                            const example::Tensors& tensors) {
  example::require_gpu();
  ck::Context context;
  const ck::Plan plan = ck::compile(context, graph, policy);
  std::cerr << plan.report().summary();

  // The plan asks for each weight by name, and keeps it on the device only in the form that it
  // reads.
  const ck::Constants weights = plan.load(
      context, [&](const ck::PlanTensor& tensor) { return tensors.at(tensor.name).bytes.data(); });
  const example::DeviceArray<char> images(tensors.at("images").bytes);
  const example::DeviceArray<float> logits(plan.tensors().back().bytes / sizeof(float));
  plan.run(context, weights, {{"images", images.data()}, {"logits", logits.data()}});
  return logits.download();
}

void print_best(const std::vector<float>& logits, std::size_t count) {
  if (std::any_of(logits.begin(), logits.end(),
                  [](float logit) { return !std::isfinite(logit); })) {
    throw std::runtime_error(
        "a logit is not finite. The weights may be damaged, or too large for f16: try --f32");
  }
  std::vector<std::size_t> classes(logits.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::stable_sort(classes.begin(), classes.end(),
                   [&](std::size_t a, std::size_t b) { return logits[a] > logits[b]; });
  classes.resize(std::min(count, classes.size()));
  for (const std::size_t index : classes)
    std::cout << "class " << index << " logit " << logits[index] << '\n';
}

ck::Graph graph_for(const Options& options, const example::Tensors& tensors) {
  try {
    const resnet::Images images{tensors.at("images").dims, {ck::f32, ck::channels_last}};
    return resnet::build_network(tensors, options.true_f32 ? ck::f32 : ck::f16, images);
  } catch (const std::exception& error) {
    throw example::BadFile(options.weights, error.what());
  }
}

int run(const Options& options) {
  example::Tensors tensors = example::read_safetensors(options.weights);
  tensors["images"] = resnet::read_image(options.image);
  const ck::Graph graph = graph_for(options, tensors);

  // Without this an f32 parameter would keep every layer after it in f32, off the tensor cores.
  ck::Policy policy = ck::Policy{}.intermediates(ck::Intermediates::narrow);
  if (!options.route.card.empty()) policy.route_for(ck::DeviceProfile::named(options.route.card));
  return example::run([&] {
    if (options.route.explain) {
      std::cout << ck::explain(policy.route_for().value(), graph, policy).summary();
    } else {
      print_best(classify(graph, policy, tensors), options.top);
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Classifies an image with a ResNet, such as that of timm/resnet18.a1_in1k.");
  app.add_option("weights", options.weights, "A safetensors file")->required();
  app.add_option("image", options.image, "A JPEG or a PNG")->required();
  app.add_option("--top", options.top, "How many classes to print")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--f32", options.true_f32, "Compute in true f32, and not in f16");
  if (const auto status = example::parse(app, options.route, argc, argv)) return *status;
  return run(options);
} catch (const std::exception& error) {
  std::cerr << "resnet: " << error.what() << '\n';
  return example::bad_input;
}
