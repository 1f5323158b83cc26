#pragma once

#include <cudnnkit/graph.hpp>

namespace cudnnkit::bench {

// One block of GPT-2 small in f16, with constant weights.
Graph gpt2_block(std::int64_t batch, std::int64_t length);

// The first 4 layers of ViT-B/16 in f16, on 32 images, with constant weights.
Graph vision_transformer();

// Four layers of BERT-base, on 32 x 128 tokens.
Graph bert_layers();

// Forward, backward and an SGD step of ResNet's basic block, on f16 channels_last images of
// [32, 64, 56, 56], with f32 master weights.
Graph basic_block_step();

}  // namespace cudnnkit::bench
