#include "image.hpp"

#include <array>
#include <cstring>
#include <fstream>
#include <limits>

namespace resnet {
namespace {

constexpr std::int64_t largest_side = 4096;

std::int64_t read_number(std::istream& file) {
  while ((file >> std::ws).peek() == '#')
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  std::int64_t number = 0;
  file >> number;
  return number;
}

}  // namespace

example::Tensor read_image(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw example::BadFile(path, "it cannot be opened");
  const bool is_ppm = file.get() == 'P' && file.get() == '6';
  const std::int64_t width = read_number(file);
  const std::int64_t height = read_number(file);
  if (!is_ppm || read_number(file) != 255 || width < 1 || height < 1) {
    throw example::BadFile(
        path,
        "it is not a binary PPM with 8 bits a colour. Convert it, as in: convert "
        "photo.jpg -resize 256x256^ -gravity center -extent 224x224 -depth 8 photo.ppm");
  }
  if (width > largest_side || height > largest_side)
    throw example::BadFile(path, "it is larger than the limit of 4096 by 4096");
  std::vector<char> colours(static_cast<std::size_t>(3 * width * height));
  if (!file.ignore().read(colours.data(), static_cast<std::streamsize>(colours.size()))) {
    throw example::BadFile(path, "it ends before its last pixel");
  }

  constexpr std::array<float, 3> mean{0.485F, 0.456F, 0.406F};
  constexpr std::array<float, 3> deviation{0.229F, 0.224F, 0.225F};
  example::Tensor image{
      cudnnkit::f32, {1, 3, height, width}, std::vector<char>(colours.size() * sizeof(float))};
  for (std::size_t i = 0; i < colours.size(); ++i) {
    const float value =
        (static_cast<float>(static_cast<unsigned char>(colours[i])) / 255 - mean[i % 3]) /
        deviation[i % 3];
    std::memcpy(&image.bytes[i * sizeof value], &value, sizeof value);
  }
  return image;
}

}  // namespace resnet
