#pragma once

#include "../support/safetensors.hpp"

namespace resnet {

/// A binary PPM file as one f32 image, [1, 3, height, width] in channels-last order, less
/// ImageNet's mean and over its deviation. Throws BadFile.
example::Tensor read_image(const std::string& path);

}  // namespace resnet
