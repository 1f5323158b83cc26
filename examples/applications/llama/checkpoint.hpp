#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../../support/safetensors.hpp"

namespace llama {

/// What the model's config.json says, and its tensors do not.
struct Config {
  std::int64_t layers = 0;
  std::int64_t heads = 0;
  std::int64_t key_heads = 0;  ///< Each serves a group of the query heads.
  std::int64_t head_size = 0;
  std::int64_t positions = 0;  ///< The most tokens in a sequence.
  double epsilon = 0;
  bool ties_embeddings = false;
};

/// The name of the one tensor that is made from the config: the angle, in radians for each
/// position, by which each pair of features turns.
inline constexpr const char* frequencies_name = "rope.frequencies";

struct Checkpoint {
  Config config;
  example::Tensors tensors;
};

/// Reads config.json, and model.safetensors or the shards that model.safetensors.index.json lists,
/// as `transformers` saves them. Throws example::BadFile.
Checkpoint read_checkpoint(const std::string& folder);

}  // namespace llama
