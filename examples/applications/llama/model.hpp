#pragma once

#include <cstdint>
#include <cudnnkit/graph.hpp>
#include <optional>

#include "checkpoint.hpp"

namespace llama {

/// A quantized matrix has a scale for each group of this many weights in a row. The scales are a
/// tensor of their own, whose name has this ending.
inline constexpr std::int64_t group_size = 64;
inline constexpr const char* scales_ending = ".scales";

/// Adds the parts of a model to a graph. Its tensors become constants under their own names, and
/// only their types and sizes are read. Each function throws std::runtime_error for one that is
/// missing, and cudnnkit::Error for sizes that do not fit.
class Model {
 public:
  /// The cache has room for `capacity` tokens of each sample. It is the inputs keys.N and values.N.
  Model(cudnnkit::Graph& graph, cudnnkit::DataType type, const Checkpoint& checkpoint,
        std::int64_t capacity)
      : graph_(graph),
        type_(type),
        config_(checkpoint.config),
        tensors_(checkpoint.tensors),
        capacity_(capacity) {}

  cudnnkit::Value embed(const cudnnkit::Value& tokens);
  /// Takes x [samples, tokens, width] through every layer, and adds its tokens to the cache.
  /// `cached` has the number of tokens that are there already, for each sample. Default: none.
  cudnnkit::Value layers(cudnnkit::Value x, const std::optional<cudnnkit::Value>& cached = {});
  cudnnkit::Value logits(const cudnnkit::Value& x);

 private:
  // Where the tokens of x are.
  struct Places {
    std::optional<cudnnkit::Value> cached;
    cudnnkit::Value cosines;
    cudnnkit::Value sines;
  };

  const example::Tensor& tensor(const std::string& name) const;
  cudnnkit::Value constant(const std::string& name);
  cudnnkit::Value parameter(const std::string& name);
  cudnnkit::Value linear(const std::string& name, const cudnnkit::Value& x);
  cudnnkit::Value norm(const std::string& name, const cudnnkit::Value& x);
  Places places_of(const cudnnkit::Value& x, const std::optional<cudnnkit::Value>& cached);
  cudnnkit::Value attend(std::int64_t layer, const cudnnkit::Value& x, const Places& places);

  cudnnkit::Graph& graph_;
  cudnnkit::DataType type_;
  const Config& config_;
  const example::Tensors& tensors_;
  std::int64_t capacity_;
  cudnnkit::Value embeddings_;
};

/// The two steps of greedy decoding. All their state is in device memory, so each has the same
/// bindings every time. Besides the cache, those are int32:
///   prompts  [samples, longest], each padded at its end
///   lengths  [samples], the tokens in the cache. At first, those of each prompt.
///   newest   [samples, 1], the token that was made last
///   made     [samples, capacity], with each new token at its position
struct Steps {
  cudnnkit::Graph read_prompts;
  cudnnkit::Graph make_token;
};

Steps build_steps(const Checkpoint& checkpoint, cudnnkit::DataType type,
                  const cudnnkit::Dims& prompts, std::int64_t capacity);

}  // namespace llama
