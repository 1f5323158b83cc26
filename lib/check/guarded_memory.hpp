#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "driver/device_memory.hpp"

namespace cudnnkit::detail {

// Where test memory comes from. Device memory is filled and read in the order of that stream.
using Site = std::optional<MemorySource>;
inline constexpr std::nullopt_t on_host = std::nullopt;

// Bytes of all ones, which are a NaN in every type, and not one that arithmetic makes.
inline constexpr unsigned char poison = 0xff;

// A block that starts full of poison, with more of it on both sides. Offsets are in bytes.
class GuardedMemory {
 public:
  // An alignment too low to be all that is useful is met exactly: the address has no more.
  GuardedMemory(Site site, std::size_t bytes, std::size_t alignment);

  unsigned char* data() const { return data_; }
  std::size_t size() const { return size_; }
  // Fills the block, or its bytes from `begin` to `end`, with copies of a pattern in host memory.
  void repeat(const void* pattern, std::size_t bytes) { repeat(pattern, bytes, 0, size_); }
  void repeat(const void* pattern, std::size_t bytes, std::size_t begin, std::size_t end);
  void read(std::size_t offset, void* destination, std::size_t bytes) const;
  // Where a guard was written, as the rest of a sentence about the block; empty if nowhere.
  std::string overrun() const;

 private:
  void copy(void* destination, const void* source, std::size_t bytes) const;
  void fetch(void* destination, const void* source, std::size_t bytes) const;

  Site site_;
  std::vector<unsigned char> host_block_;
  DeviceMemory device_block_;
  unsigned char* data_ = nullptr;
  std::size_t size_;
};

}  // namespace cudnnkit::detail
