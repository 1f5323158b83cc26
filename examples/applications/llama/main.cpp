// Greedy decoding with a model of the Llama family: token ids in, token ids out.
//
// Two plans do it all. One reads a batch of prompts and fills the key-value cache. The other makes
// one token for each, and is captured once in a CUDA graph and replayed, with nothing copied to the
// host.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <map>

#include "../../support/command_line.hpp"
#include "../../support/support.hpp"
#include "model.hpp"
#include "quantize.hpp"

namespace ck = cudnnkit;

namespace {

using Tokens = std::vector<std::int32_t>;

struct Options {
  std::string folder;
  std::vector<Tokens> prompts;
  std::int32_t count = 20;
  ck::DataType type = ck::f16;
  std::optional<ck::DataType> codes;
  example::RouteOptions route;

  std::int64_t longest() const {
    const auto is_shorter = [](const Tokens& a, const Tokens& b) { return a.size() < b.size(); };
    return static_cast<std::int64_t>(
        std::max_element(prompts.begin(), prompts.end(), is_shorter)->size());
  }
  std::int64_t capacity() const { return (longest() + count + 63) / 64 * 64; }
};

// The tokens and the key-value cache, which the two plans share by name. All but the prompts and
// their lengths start as zeros.
class Memory {
 public:
  explicit Memory(const Options& options) {
    for (const Tokens& prompt : options.prompts) {
      Tokens padded = prompt;
      padded.resize(options.longest());
      given_["prompts"].insert(given_["prompts"].end(), padded.begin(), padded.end());
      given_["lengths"].push_back(static_cast<std::int32_t>(prompt.size()));
    }
  }

  std::vector<ck::Binding> bindings_for(const ck::Plan& plan) {
    std::vector<ck::Binding> bindings;
    for (const ck::PlanTensor& tensor : plan.tensors()) {
      if (tensor.use == ck::PlanTensor::Use::constant) continue;
      if (arrays_.count(tensor.name) == 0) {
        Tokens words = given_[tensor.name];
        words.resize((tensor.bytes + 3) / 4);
        arrays_.emplace(tensor.name, words);
      }
      bindings.emplace_back(tensor.name, arrays_.at(tensor.name).data());
    }
    return bindings;
  }

  Tokens made() const { return arrays_.at("made").download(); }

 private:
  std::map<std::string, Tokens> given_;
  std::map<std::string, example::DeviceArray<std::int32_t>> arrays_;
};

void check_prompts(const Options& options, const llama::Checkpoint& checkpoint) {
  if (options.longest() + options.count > checkpoint.config.positions)
    throw std::runtime_error("it has " + std::to_string(checkpoint.config.positions) +
                             " positions, too few for the longest prompt and the new tokens");
  const auto table = checkpoint.tensors.find("model.embed_tokens.weight");
  if (table == checkpoint.tensors.end() || table->second.dims.size() != 2)
    throw std::runtime_error("it has no matrix model.embed_tokens.weight");
  const std::int64_t vocabulary = table->second.dims[0];
  for (const Tokens& prompt : options.prompts) {
    for (const std::int32_t token : prompt) {
      if (token < 0 || token >= vocabulary)
        throw std::runtime_error("its token ids are from 0 to " + std::to_string(vocabulary - 1) +
                                 ", and a prompt has " + std::to_string(token));
    }
  }
}

// The graphs need only the types and sizes of the weights.
llama::Steps steps_for(const Options& options, const llama::Checkpoint& checkpoint) try {
  check_prompts(options, checkpoint);
  llama::Checkpoint outline{checkpoint.config, {}};
  for (const auto& [name, tensor] : checkpoint.tensors)
    outline.tensors[name] = {tensor.type, tensor.dims, {}};
  if (options.codes) llama::quantize(outline.tensors, *options.codes, nullptr);
  const ck::Dims prompts{static_cast<std::int64_t>(options.prompts.size()), options.longest()};
  return llama::build_steps(outline, options.type, prompts, options.capacity());
} catch (const std::exception& error) {
  throw example::BadFile(options.folder, error.what());
}

void generate(const Options& options, const llama::Steps& steps, const ck::Policy& policy,
              example::Tensors& tensors) {
  example::require_gpu();
  const example::Stream stream = example::make_stream();
  ck::Context context(stream.get());
  if (options.codes) llama::quantize(tensors, *options.codes, &context);
  const ck::Plan read_prompts = ck::compile(context, steps.read_prompts, policy);
  const ck::Plan make_token = ck::compile(context, steps.make_token, policy);
  std::cerr << make_token.report().summary();

  // [load]
  // The forms of the weights that both plans read are held once.
  const auto from_file = [&](const ck::PlanTensor& tensor) {
    return tensors.at(tensor.name).bytes.data();
  };
  const ck::Constants prompt_weights = read_prompts.load(context, from_file);
  const ck::Constants token_weights = make_token.load(context, from_file);

  Memory memory(options);
  read_prompts.run(context, prompt_weights, memory.bindings_for(read_prompts));
  // [/load]
  const std::vector<ck::Binding> bindings = memory.bindings_for(make_token);
  const example::CudaGraph step =
      example::capture(stream.get(), [&] { make_token.run(context, token_weights, bindings); });
  for (std::int64_t made = 1; made < options.count; ++made)
    example::check_cuda(cudaGraphLaunch(step.get(), stream.get()), "cudaGraphLaunch");

  context.synchronize();
  const Tokens made = memory.made();
  for (std::size_t sample = 0; sample < options.prompts.size(); ++sample) {
    const std::size_t first = sample * options.capacity() + options.prompts[sample].size();
    for (std::int64_t i = 0; i < options.count; ++i)
      std::cout << made[first + i] << (i + 1 < options.count ? ' ' : '\n');
  }
}

int run(const Options& options) {
  llama::Checkpoint checkpoint = llama::read_checkpoint(options.folder);
  const llama::Steps steps = steps_for(options, checkpoint);
  // The cache starts as zeros, so attention need not guard against a NaN in its unused part.
  auto policy =
      ck::Policy{}.allow(ck::EngineNote::hidden_keys).intermediates(ck::Intermediates::narrow);
  if (!options.route.card.empty()) policy.route_for(ck::DeviceProfile::named(options.route.card));
  return example::run([&] {
    if (!options.route.explain) return generate(options, steps, policy, checkpoint.tensors);
    for (const ck::Graph* graph : {&steps.read_prompts, &steps.make_token}) {
      const ck::Report report = ck::explain(policy.route_for().value(), *graph, policy);
      if (report.failure) throw std::runtime_error(*report.failure);
      std::cout << report.summary();
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  using Types = std::map<std::string, ck::DataType>;
  const Types types{{"f16", ck::f16}, {"bf16", ck::bf16}, {"f32", ck::f32}};
  const Types codes{{"int8", ck::DataType::int8}, {"int4", ck::DataType::int4}};
  Options options;
  CLI::App app(
      "Continues lists of token ids with a Llama, such as HuggingFaceTB/SmolLM2-135M-Instruct.");
  app.add_option("folder", options.folder, "It has config.json and the safetensors files")
      ->required();
  app.add_option("--prompt", options.prompts,
                 "Token ids, such as 504 3575 282. Repeat it for a batch")
      ->required();
  app.add_option("--count", options.count, "How many tokens to make for each prompt")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--type", [&](const std::string& name) { options.type = types.at(name); },
         "What to compute in. Default: f16")
      ->check(CLI::IsMember(types));
  app.add_option_function<std::string>(
         "--weights", [&](const std::string& name) { options.codes = codes.at(name); },
         "Quantize the layers' matrices")
      ->check(CLI::IsMember(codes));
  if (const auto status = example::parse(app, options.route, argc, argv)) return *status;
  return run(options);
} catch (const std::exception& error) {
  std::cerr << "llama: " << error.what() << '\n';
  return example::bad_input;
}
