#pragma once

#include <cudnnkit/graph.hpp>

namespace cudnnkit::bench {

// A step of Adam in f32, on 120 small tensors of different sizes.
Graph adam_step();

// Forward, backward and an SGD step of ResNet's basic block, on f16 channels_last images of
// [32, 64, 56, 56], with f32 master weights.
Graph basic_block_step();

}  // namespace cudnnkit::bench
