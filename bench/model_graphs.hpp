#pragma once

#include <cudnnkit/graph.hpp>
#include <optional>
#include <string>

// Whole models in f16, as a user writes them from a checkpoint: each weight is a constant of its
// own, and lies as PyTorch saves it. models.py has their twins.
namespace cudnnkit::bench {

// Gives a model its parameters, with values as small as trained ones, so that nothing overflows.
class Parameters {
 public:
  explicit Parameters(Graph& graph) : graph_(graph) {}

  Value next(const Dims& dims);
  Value linear(const Value& x, std::int64_t features);
  Value conv(const Value& x, std::int64_t channels, std::int64_t size, std::int64_t stride = 1,
             std::int64_t groups = 1);
  Value layer_norm(const Value& x);

 private:
  Graph& graph_;
  int count_ = 0;
};

// Gives an input or a constant such values, for when it is filled at random.
Value small(Graph& graph, const Value& input);

// Four layers of the widths of Llama 3.2 1B, with a cache of 2,048. With one token, 1,000 are there
// already. With `codes`, the matrices are quantized.
Graph llama_layers(std::int64_t batch, std::int64_t tokens, std::optional<DataType> codes = {});
// Four layers of BERT-base.
Graph bert_layers(std::int64_t batch, std::int64_t tokens);
// The first four layers of ViT-B/16, on 32 images.
Graph vision_transformer();
// A residual block and a transformer block of a diffusion U-Net, on [4, 640, 32, 32].
Graph unet_block();

// These take 32 images of 224 x 224 in channels_last, and have their batch norms folded.
Graph resnet50();
Graph mobilenet_v3_large();
Graph convnext_tiny();

}  // namespace cudnnkit::bench
