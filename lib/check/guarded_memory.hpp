#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace cudnnkit::detail {

enum class Side { host, device };

// Bytes of all ones, which are a NaN in every type, and not one that arithmetic makes.
inline constexpr unsigned char poison = 0xff;

// A block that starts full of poison, with more of it on both sides. Offsets are in bytes.
class GuardedMemory {
 public:
  // An alignment too low to be all that is useful is met exactly: the address has no more.
  GuardedMemory(Side side, std::size_t bytes, std::size_t alignment);

  unsigned char* data() const { return block_.get() + start_; }
  std::size_t size() const { return size_; }
  // Fills the block with copies of a pattern in host memory, which is no longer than the block.
  void repeat(const void* pattern, std::size_t bytes);
  void read(std::size_t offset, void* destination, std::size_t bytes) const;
  // Where a guard was written, as the rest of a sentence about the block; empty if nowhere.
  std::string overrun() const;

 private:
  struct Release {
    Side side;
    void operator()(unsigned char* block) const noexcept;
  };

  void copy(void* destination, const void* source, std::size_t bytes) const;

  std::unique_ptr<unsigned char, Release> block_;
  std::size_t start_ = 0;
  std::size_t size_;
};

}  // namespace cudnnkit::detail
