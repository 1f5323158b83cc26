#pragma once

// Reads data sets in MNIST's file format, IDX.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <vector>

namespace mnist {

inline constexpr std::int64_t side = 28;
inline constexpr std::int64_t pixels_per_image = side * side;
inline constexpr std::int64_t classes = 10;

/// A file is missing or is not what it should be. The message names it.
class DataError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// At least one image, each with a label below `classes`.
struct Images {
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;

  std::int64_t count() const { return static_cast<std::int64_t>(labels.size()); }
};

struct DataSet {
  Images train;
  Images test;
};

/// Reads the four files, gzipped or not, named like train-images-idx3-ubyte or like
/// train-images.idx3-ubyte. Throws DataError.
DataSet read_data_set(const std::filesystem::path& directory);

}  // namespace mnist
