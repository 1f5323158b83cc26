#pragma once

#include "../../support/safetensors.hpp"

namespace resnet {

/// The middle square of a JPEG or a PNG as one f32 image, [1, 3, 224, 224] in channels-last order,
/// less ImageNet's mean and over its deviation. Throws BadFile.
example::Tensor read_image(const std::string& path);

}  // namespace resnet
