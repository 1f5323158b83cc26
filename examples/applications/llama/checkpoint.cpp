#include "checkpoint.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

namespace llama {
namespace {

using example::BadFile;
using nlohmann::json;
using Path = std::filesystem::path;

// Gives what `use` makes of a JSON file, and names the file in any error.
template <class Use>
auto read_json(const Path& path, const Use& use) try {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("it is missing, or cannot be opened");
  return use(json::parse(file));
} catch (const std::exception& error) {
  throw BadFile(path, error.what());
}

// Configs often spell a default as null.
bool has(const json& config, const char* key) {
  return config.contains(key) && !config[key].is_null();
}

std::int64_t count(const json& config, const char* key, std::int64_t otherwise = 0) {
  const std::int64_t value = has(config, key) ? config[key].get<std::int64_t>() : otherwise;
  if (value < 1 || value > 1 << 24)
    throw std::runtime_error(std::string(key) + " must be from 1 to 2^24");
  return value;
}

Config config_of(const json& given) {
  const std::string type = given.at("model_type");
  if (type != "llama" && type != "mistral" && type != "qwen2")
    throw std::runtime_error("the model_type is " + type + ", and not llama, mistral or qwen2");
  if (given.value("hidden_act", "silu") != "silu")
    throw std::runtime_error("hidden_act must be silu");
  Config config;
  config.layers = count(given, "num_hidden_layers");
  config.heads = count(given, "num_attention_heads");
  config.key_heads = count(given, "num_key_value_heads", config.heads);
  config.head_size = count(given, "head_dim", count(given, "hidden_size") / config.heads);
  // Within a sliding window, attention sees every earlier token.
  config.positions = count(given, "max_position_embeddings");
  config.positions = std::min(config.positions, count(given, "sliding_window", config.positions));
  config.epsilon = given.at("rms_norm_eps");
  config.ties_embeddings = given.value("tie_word_embeddings", false);
  return config;
}

// Llama 3 slows the long waves, keeps the short ones, and blends those between.
double stretched(double frequency, const json& rope) {
  const double turns =
      frequency * rope.at("original_max_position_embeddings").get<double>() / (2 * M_PI);
  const double low = rope.at("low_freq_factor");
  const double kept =
      std::clamp((turns - low) / (rope.at("high_freq_factor").get<double>() - low), 0.0, 1.0);
  return frequency * (kept + (1 - kept) / rope.at("factor").get<double>());
}

example::Tensor frequencies_of(const json& given, std::int64_t head_size) {
  json rope{{"rope_theta", given.value("rope_theta", 10000.0)}};
  for (const char* key : {"rope_scaling", "rope_parameters"}) {
    if (has(given, key)) rope.update(given[key]);
  }
  const std::string type = rope.value("rope_type", rope.value("type", "default"));
  if (type != "default" && type != "llama3")
    throw std::runtime_error("the rope_type is " + type + ", and not default or llama3");
  std::vector<float> frequencies;
  for (std::int64_t pair = 0; pair < head_size / 2; ++pair) {
    const double exponent = -2 * static_cast<double>(pair) / static_cast<double>(head_size);
    const double plain = std::pow(rope.at("rope_theta").get<double>(), exponent);
    frequencies.push_back(static_cast<float>(type == "llama3" ? stretched(plain, rope) : plain));
  }
  example::Tensor tensor{
      cudnnkit::f32, {head_size / 2}, std::vector<char>(frequencies.size() * sizeof(float))};
  std::memcpy(tensor.bytes.data(), frequencies.data(), tensor.bytes.size());
  return tensor;
}

// For each file, the tensors that it should have.
using Shards = std::map<std::string, std::set<std::string>>;

Shards shards_of(const json& index) {
  Shards shards;
  for (const auto& [tensor, file] : index.at("weight_map").items()) {
    const std::string name = file;
    if (Path(name).has_parent_path())
      throw std::runtime_error("it names " + name + ", which is not beside it");
    shards[name].insert(tensor);
  }
  return shards;
}

}  // namespace

Checkpoint read_checkpoint(const std::string& folder) {
  Checkpoint checkpoint = read_json(Path(folder) / "config.json", [](const json& given) {
    const Config config = config_of(given);
    return Checkpoint{config, {{frequencies_name, frequencies_of(given, config.head_size)}}};
  });
  const Path index = Path(folder) / "model.safetensors.index.json";
  const Shards shards =
      exists(index) ? read_json(index, shards_of) : Shards{{"model.safetensors", {}}};
  for (const auto& [file, names] : shards) {
    const Path path = Path(folder) / file;
    example::Tensors tensors = example::read_safetensors(path);
    for (const std::string& name : names) {
      if (tensors.count(name) == 0)
        throw BadFile(path, "it lacks " + name + ", which the index puts there");
    }
    checkpoint.tensors.merge(tensors);
  }
  return checkpoint;
}

}  // namespace llama
