// Greedy decoding with a GPT-2 from a safetensors file: token ids in, token ids out.
//
// Two plans do it all. One reads the prompt and fills the key-value cache. The other makes one
// token, and is captured once in a CUDA graph and replayed, with nothing copied to the host.
#include <CLI/CLI.hpp>
#include <cstring>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <map>

#include "../support/command_line.hpp"
#include "../support/support.hpp"
#include "model.hpp"

namespace ck = cudnnkit;

namespace {

struct Options {
  std::string weights;
  std::vector<std::int32_t> prompt;
  std::int64_t count = 20;
  bool half = false;
  example::RouteOptions route;
};

struct Steps {
  ck::Graph prompt;
  ck::Graph token;
};

// The tokens and the key-value cache, which the two plans share by name.
class Memory {
 public:
  explicit Memory(const std::vector<std::int32_t>& prompt) : prompt_(prompt) {}

  std::vector<ck::Binding> bindings_for(const ck::Plan& plan) {
    std::vector<ck::Binding> bindings;
    for (const ck::PlanTensor& tensor : plan.tensors()) {
      if (tensor.use == ck::PlanTensor::Use::constant) continue;
      if (arrays_.count(tensor.name) == 0) arrays_.emplace(tensor.name, first_contents(tensor));
      bindings.emplace_back(tensor.name, arrays_.at(tensor.name).data());
    }
    return bindings;
  }

  std::vector<std::int32_t> tokens() const {
    const std::vector<char> bytes = arrays_.at("tokens").download();
    std::vector<std::int32_t> tokens(bytes.size() / sizeof(std::int32_t));
    std::memcpy(tokens.data(), bytes.data(), bytes.size());
    return tokens;
  }

 private:
  std::vector<char> first_contents(const ck::PlanTensor& tensor) const {
    std::vector<char> bytes(tensor.bytes);
    if (tensor.name == "tokens")
      std::memcpy(bytes.data(), prompt_.data(), prompt_.size() * sizeof(std::int32_t));
    return bytes;
  }

  const std::vector<std::int32_t>& prompt_;
  std::map<std::string, example::DeviceArray<char>> arrays_;
};

void generate(const Options& options, const Steps& steps, const ck::Policy& policy,
              const example::Tensors& tensors) {
  example::require_gpu();
  const example::Stream stream = example::make_stream();
  ck::Context context(stream.get());
  const ck::Plan read_prompt = ck::compile(context, steps.prompt, policy);
  const ck::Plan make_token = ck::compile(context, steps.token, policy);
  std::cerr << make_token.report().summary();

  // [load]
  // The forms of the weights that both plans read are held once.
  const auto from_file = [&](const ck::PlanTensor& tensor) {
    return tensors.at(tensor.name).bytes.data();
  };
  const ck::Constants prompt_weights = read_prompt.load(context, from_file);
  const ck::Constants token_weights = make_token.load(context, from_file);

  Memory memory(options.prompt);
  read_prompt.run(context, prompt_weights, memory.bindings_for(read_prompt));
  // [/load]
  const std::vector<ck::Binding> bindings = memory.bindings_for(make_token);
  const example::CudaGraph step =
      example::capture(stream.get(), [&] { make_token.run(context, token_weights, bindings); });
  for (std::int64_t made = 1; made < options.count; ++made)
    example::check_cuda(cudaGraphLaunch(step.get(), stream.get()), "cudaGraphLaunch");

  context.synchronize();
  const std::vector<std::int32_t> tokens = memory.tokens();
  for (std::int64_t i = 0; i < options.count; ++i)
    std::cout << tokens[options.prompt.size() + i] << (i + 1 < options.count ? ' ' : '\n');
}

Steps steps_for(const Options& options, example::Tensors& tensors) try {
  const gpt2::Shape shape = gpt2::normalize(tensors);
  const auto known = static_cast<std::int64_t>(options.prompt.size());
  if (options.count > shape.positions - known)
    throw std::runtime_error("it has " + std::to_string(shape.positions) +
                             " positions, too few for the prompt and the new tokens");
  for (const std::int32_t token : options.prompt) {
    if (token < 0 || token >= shape.vocabulary)
      throw std::runtime_error("its token ids are from 0 to " +
                               std::to_string(shape.vocabulary - 1) + ", and the prompt has " +
                               std::to_string(token));
  }
  const std::int64_t capacity = (known + options.count + 63) / 64 * 64;
  const ck::DataType type = options.half ? ck::f16 : ck::f32;
  return {gpt2::build_step(tensors, shape, type, known, capacity),
          gpt2::build_step(tensors, shape, type, 1, capacity)};
} catch (const std::exception& error) {
  throw example::BadFile(options.weights, error.what());
}

int run(const Options& options) {
  example::Tensors tensors = example::read_safetensors(options.weights);
  const Steps steps = steps_for(options, tensors);
  // The cache starts as zeros, so attention need not guard against a NaN in its unused part.
  auto policy = ck::Policy{}.allow(ck::EngineNote::hidden_keys);
  if (options.half) policy.intermediates(ck::Intermediates::narrow);
  if (!options.route.card.empty()) policy.route_for(ck::DeviceProfile::named(options.route.card));
  return example::run([&] {
    if (!options.route.explain) return generate(options, steps, policy, tensors);
    for (const ck::Graph* graph : {&steps.prompt, &steps.token}) {
      const ck::Report report = ck::explain(policy.route_for().value(), *graph, policy);
      if (report.failure) throw std::runtime_error(*report.failure);
      std::cout << report.summary();
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Continues a list of token ids with a GPT-2, such as openai-community/gpt2.");
  app.add_option("weights", options.weights, "A safetensors file")->required();
  app.add_option("prompt", options.prompt, "Token ids, such as 15496 11 616 1438 318")->required();
  app.add_option("--count", options.count, "How many tokens to make")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--f16", options.half, "Compute in f16, and not in true f32");
  if (const auto status = example::parse(app, options.route, argc, argv)) return *status;
  return run(options);
} catch (const std::exception& error) {
  std::cerr << "gpt2: " << error.what() << '\n';
  return example::bad_input;
}
