#include "idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

namespace mnist {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<std::uint8_t>;

// zlib passes a file that is not gzipped straight through, so one reader serves both.
class File {
 public:
  explicit File(fs::path path) : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb")) {
    if (!file_) refuse(std::string{"cannot be opened: "} + std::strerror(errno));
  }

  // Reads in pieces, so that a header which promises too much cannot exhaust memory.
  Bytes read(std::size_t size, const std::string& part) {
    constexpr std::size_t piece = 1U << 20U;
    Bytes bytes;
    while (bytes.size() < size) {
      const std::size_t start = bytes.size();
      const std::size_t wanted = std::min(piece, size - start);
      bytes.resize(start + wanted);
      const std::size_t found = read_some(&bytes[start], wanted);
      if (found < wanted) {
        refuse("is truncated: its " + part + " should take " + std::to_string(size) +
               " bytes, and it has " + std::to_string(start + found));
      }
    }
    return bytes;
  }

  // Numbers in the header are 32 bits, most significant byte first.
  std::uint32_t read_number() {
    std::uint32_t number = 0;
    for (const std::uint8_t byte : read(4, "next header field")) number = number << 8U | byte;
    return number;
  }

  // Reading to the end is also what makes zlib verify the checksum.
  void expect_end() {
    std::uint8_t extra = 0;
    if (read_some(&extra, 1) != 0) refuse("is longer than its header says");
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_BUF_ERROR) refuse("is truncated: its gzip checksum is missing");
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw DataError(path_.string() + " " + fault);
  }

 private:
  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  std::size_t read_some(std::uint8_t* bytes, std::size_t size) {
    const int found = gzread(file_.get(), bytes, static_cast<unsigned>(size));
    if (found < 0) refuse(std::string{"is damaged ("} + gzerror(file_.get(), nullptr) + ")");
    return static_cast<std::size_t>(found);
  }

  fs::path path_;
  std::unique_ptr<gzFile_s, Close> file_;
};

fs::path find_file(const fs::path& directory, const std::string& stem, const std::string& format) {
  const std::string dashed = stem + "-" + format;
  const std::string dotted = stem + "." + format;
  for (const std::string& name : {dashed, dashed + ".gz", dotted, dotted + ".gz"}) {
    std::error_code ignored;
    if (fs::is_regular_file(directory / name, ignored)) return directory / name;
  }
  throw DataError(directory.string() + " has no " + dashed + " or " + dotted +
                  ", with or without .gz");
}

// Returns the number of items. The first field is 0x0800, for unsigned bytes, plus the rank.
std::size_t read_header(File& file, std::uint32_t rank, const std::string& items) {
  if (file.read_number() != 0x0800 + rank) file.refuse("is not an IDX file of " + items);
  const std::uint32_t count = file.read_number();
  if (count == 0) file.refuse("holds no " + items);
  return count;
}

Bytes read_pixels(const fs::path& path) {
  File file{path};
  const std::size_t count = read_header(file, 3, "images");
  const std::uint32_t rows = file.read_number();
  const std::uint32_t columns = file.read_number();
  if (rows != side || columns != side) {
    file.refuse("holds images of " + std::to_string(rows) + "x" + std::to_string(columns) +
                " pixels, and the networks take 28x28");
  }
  Bytes pixels = file.read(count * pixels_per_image, "images");
  file.expect_end();
  return pixels;
}

Bytes read_labels(const fs::path& path) {
  File file{path};
  Bytes labels = file.read(read_header(file, 1, "labels"), "labels");
  file.expect_end();
  const std::uint8_t largest = *std::max_element(labels.begin(), labels.end());
  if (largest >= classes) {
    file.refuse("holds the label " + std::to_string(largest) + ", and the networks know 0 to 9");
  }
  return labels;
}

Images read_images(const fs::path& directory, const std::string& prefix) {
  const fs::path pixels_path = find_file(directory, prefix + "-images", "idx3-ubyte");
  const fs::path labels_path = find_file(directory, prefix + "-labels", "idx1-ubyte");
  Images images{read_pixels(pixels_path), read_labels(labels_path)};
  const std::size_t count = images.pixels.size() / pixels_per_image;
  if (count != images.labels.size()) {
    throw DataError(pixels_path.string() + " holds " + std::to_string(count) + " images, but " +
                    labels_path.string() + " holds " + std::to_string(images.count()) + " labels");
  }
  return images;
}

}  // namespace

DataSet read_data_set(const fs::path& directory) {
  std::error_code ignored;
  if (!fs::is_directory(directory, ignored)) {
    throw DataError(directory.string() + " is not a directory");
  }
  return {read_images(directory, "train"), read_images(directory, "t10k")};
}

}  // namespace mnist
