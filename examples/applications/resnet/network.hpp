#pragma once

#include <cudnnkit/graph.hpp>

#include "../../support/safetensors.hpp"

namespace resnet {

/// The input of the network, which is named "images". Its output, "logits", is in f32.
struct Images {
  cudnnkit::Dims dims;  ///< [batch, 3, height, width].
  cudnnkit::Storage storage;
};

/// A ResNet of any depth whose parameters have the names that torchvision and timm give them. Each
/// convolution has a batch norm after it or, where that was folded in, a bias. The parameters are
/// constants under their own names, and only their types and sizes are read.
/// Throws std::invalid_argument for a missing tensor, and cudnnkit::Error for sizes that do not
/// fit.
cudnnkit::Graph build_network(const example::Tensors& parameters, cudnnkit::DataType type,
                              const Images& images);

}  // namespace resnet
