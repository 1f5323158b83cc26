#pragma once

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>

namespace cudnnkit::detail {

// Owns a file descriptor, unless that is negative.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  // Repeats read or write until all the bytes have gone through.
  template <class Transfer, class Byte>
  bool transfer_all(Transfer transfer, Byte* data, std::size_t size) const {
    while (size > 0) {
      const ssize_t count = transfer(descriptor_, data, size);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return false;
      data += count;
      size -= static_cast<std::size_t>(count);
    }
    return true;
  }

 private:
  int descriptor_;
};

// The text for errno.
std::string last_error();

// Whether to wait until a file is on the disk, so that a power cut cannot damage it.
enum class Flush { wait, skip };

// Writes the whole file, for its owner alone, or leaves what was there and returns why.
std::optional<std::string> replace_file(const std::string& path, const std::string& bytes,
                                        Flush flush = Flush::wait);

}  // namespace cudnnkit::detail
