#include "model.hpp"

#include <stdexcept>
#include <string>

namespace llama {

namespace ck = cudnnkit;

namespace {

constexpr ck::DataType int32 = ck::DataType::int32;

std::string name_of(std::int64_t layer, const char* part) {
  return "model.layers." + std::to_string(layer) + "." + part;
}

// Stores the likeliest token of each sample.
void choose(ck::Graph& graph, const ck::Value& logits, const ck::Value& newest,
            const ck::Value& position, std::int64_t capacity) {
  const ck::Value next = graph.reshape(graph.argmax(logits, -1), newest.dims());
  const ck::Value made = graph.input("made", {newest.dims()[0], capacity}, int32);
  graph.update(made, graph.write_slice(made, next, 1, position));
  graph.update(newest, next);
}

}  // namespace

const example::Tensor& Model::tensor(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) throw std::runtime_error("it has no tensor " + name);
  return found->second;
}

ck::Value Model::constant(const std::string& name) {
  return graph_.constant(name, tensor(name).dims, tensor(name).type);
}

// A conversion happens once, when the weights are loaded. Quantized ones stay as they are.
ck::Value Model::parameter(const std::string& name) {
  const ck::Value given = constant(name);
  if (tensors_.count(name + scales_ending) == 0) return graph_.cast(given, type_);
  return graph_.dequantize(given, constant(name + scales_ending), {1, group_size});
}

// The library joins the linear layers that read the same x.
ck::Value Model::linear(const std::string& name, const ck::Value& x) {
  const ck::Value y = graph_.matmul(x, graph_.transpose(parameter(name + ".weight")));
  return tensors_.count(name + ".bias") > 0 ? graph_.bias(y, parameter(name + ".bias")) : y;
}

ck::Value Model::norm(const std::string& name, const ck::Value& x) {
  return graph_.rms_norm(x, parameter(name + ".weight"), config_.epsilon);
}

Model::Places Model::places_of(const ck::Value& x, const std::optional<ck::Value>& cached) {
  ck::Value positions = cached ? graph_.reshape(*cached, {-1, 1, 1, 1}) : graph_.literal(0);
  if (x.dims()[1] > 1) {
    const ck::Value tokens = graph_.expand(graph_.literal(0), {x.dims()[1], 1});
    positions = graph_.add(positions, graph_.pointwise(ck::PointwiseMode::index, tokens));
  }
  const ck::Value angles = graph_.mul(positions, constant(frequencies_name));
  const ck::Value cosines = graph_.pointwise(ck::PointwiseMode::cos, angles);
  return {cached, cosines, graph_.pointwise(ck::PointwiseMode::sin, angles)};
}

// [attention]
ck::Value Model::attend(std::int64_t layer, const ck::Value& x, const Places& places) {
  const std::int64_t samples = x.dims()[0];
  const std::int64_t tokens = x.dims()[1];
  // The reshape and the transpose only change strides.
  const auto heads = [&](const char* part, std::int64_t count) {
    const ck::Value y = linear(name_of(layer, part), x);
    return graph_.transpose(graph_.reshape(y, {samples, tokens, count, config_.head_size}),
                            {0, 2, 1, 3});
  };
  const auto turned = [&](const ck::Value& y) {
    return graph_.rope(y, places.cosines, places.sines);
  };
  // The result updates the cache, so only the new rows are written.
  const auto with_cache = [&](const std::string& name, const ck::Value& rows) {
    const ck::Value cache = graph_.input(
        name + std::to_string(layer), {samples, config_.key_heads, capacity_, config_.head_size});
    const ck::Value all =
        graph_.write_slice(cache, rows, 2, places.cached.value_or(graph_.literal(0)));
    graph_.update(cache, all);
    return places.cached ? all : graph_.slice(all, 2, 0, tokens);
  };
  const ck::Value q = turned(heads("self_attn.q_proj", config_.heads));
  const ck::Value k = with_cache("keys.", turned(heads("self_attn.k_proj", config_.key_heads)));
  const ck::Value v = with_cache("values.", heads("self_attn.v_proj", config_.key_heads));
  // The lengths are read on the device, so one plan serves every position.
  ck::Attention options;
  options.causal(ck::Corner::bottom_right);
  if (places.cached) options.key_lengths(graph_.add(*places.cached, graph_.literal(tokens)));
  const ck::Value o = graph_.transpose(graph_.attention(q, k, v, options).o, {0, 2, 1, 3});
  return linear(name_of(layer, "self_attn.o_proj"), graph_.reshape(o, {samples, tokens, -1}));
}
// [/attention]

ck::Value Model::embed(const ck::Value& tokens) {
  graph_.layer("embeddings");
  embeddings_ = parameter("model.embed_tokens.weight");
  return graph_.gather(embeddings_, tokens);
}

ck::Value Model::layers(ck::Value x, const std::optional<ck::Value>& cached) {
  const Places places = places_of(x, cached);
  for (std::int64_t layer = 0; layer < config_.layers; ++layer) {
    graph_.layer(name_of(layer, "self_attn"));
    x = graph_.add(x, attend(layer, norm(name_of(layer, "input_layernorm"), x), places));
    graph_.layer(name_of(layer, "mlp"));
    const ck::Value y = norm(name_of(layer, "post_attention_layernorm"), x);
    const ck::Value gate = graph_.silu(linear(name_of(layer, "mlp.gate_proj"), y));
    const ck::Value hidden = graph_.mul(gate, linear(name_of(layer, "mlp.up_proj"), y));
    x = graph_.add(x, linear(name_of(layer, "mlp.down_proj"), hidden));
  }
  return x;
}

ck::Value Model::logits(const ck::Value& x) {
  graph_.layer("head");
  const ck::Value last = norm("model.norm", x);
  return config_.ties_embeddings ? graph_.matmul(last, graph_.transpose(embeddings_))
                                 : linear("lm_head", last);
}

Steps build_steps(const Checkpoint& checkpoint, ck::DataType type, const ck::Dims& prompts,
                  std::int64_t capacity) {
  Steps steps{ck::Graph(type), ck::Graph(type)};
  const std::int64_t samples = prompts[0];
  {
    // No token sees the padding after it, and the new tokens overwrite that in the cache.
    ck::Graph& graph = steps.read_prompts;
    Model model(graph, type, checkpoint, capacity);
    const ck::Value lengths = graph.input("lengths", {samples}, int32);
    const ck::Value x = model.layers(model.embed(graph.input("prompts", prompts, int32)));
    const ck::Value starts =
        graph.mul(graph.pointwise(ck::PointwiseMode::index, lengths), graph.literal(prompts[1]));
    const ck::Value ends = graph.add(starts, graph.sub(lengths, graph.literal(1)));
    const ck::Value last = graph.gather(graph.reshape(x, {samples * prompts[1], -1}), ends);
    const ck::Value newest = graph.input("newest", {samples, 1}, int32);
    choose(graph, model.logits(last), newest, lengths, capacity);
  }
  ck::Graph& graph = steps.make_token;
  Model model(graph, type, checkpoint, capacity);
  const ck::Value lengths = graph.input("lengths", {samples}, int32);
  const ck::Value newest = graph.input("newest", {samples, 1}, int32);
  const ck::Value longer = graph.add(lengths, graph.literal(1));
  choose(graph, model.logits(model.layers(model.embed(newest), lengths)), newest, longer, capacity);
  graph.update(lengths, longer);
  return steps;
}

}  // namespace llama
