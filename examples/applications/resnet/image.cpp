#include "image.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#include <stb/stb_image.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace resnet {
namespace {

constexpr std::int64_t side = 224;
constexpr std::int64_t colours = 3;

struct Span {
  std::int64_t begin;
  std::int64_t end;
};

// The pixels that make up pixel `i` of the result, along an axis whose middle has the square.
Span covered_by(std::int64_t i, std::int64_t length, std::int64_t square) {
  const std::int64_t margin = (length - square) / 2;
  const std::int64_t begin = margin + i * square / side;
  return {begin, std::max(begin + 1, margin + (i + 1) * square / side)};
}

}  // namespace

example::Tensor read_image(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, colours), stbi_image_free);
  if (!pixels) {
    throw example::BadFile(path,
                           std::string("it must be a JPEG or a PNG of at most 16384 by 16384: ") +
                               stbi_failure_reason());
  }

  constexpr std::array<float, colours> mean{0.485F, 0.456F, 0.406F};
  constexpr std::array<float, colours> deviation{0.229F, 0.224F, 0.225F};
  example::Tensor image{cudnnkit::f32,
                        {1, colours, side, side},
                        std::vector<char>(colours * side * side * sizeof(float))};
  for (std::int64_t i = 0; i < colours * side * side; ++i) {
    const Span rows = covered_by(i / colours / side, height, std::min(width, height));
    const Span columns = covered_by(i / colours % side, width, std::min(width, height));
    std::int64_t sum = 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (std::int64_t column = columns.begin; column < columns.end; ++column)
        sum += pixels.get()[(row * width + column) * colours + i % colours];
    }
    const auto most =
        static_cast<float>(255 * (rows.end - rows.begin) * (columns.end - columns.begin));
    const float value =
        (static_cast<float>(sum) / most - mean[i % colours]) / deviation[i % colours];
    std::memcpy(&image.bytes[i * sizeof value], &value, sizeof value);
  }
  return image;
}

}  // namespace resnet
