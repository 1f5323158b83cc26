#include "check/guarded_memory.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t guard_bytes = 16384;

unsigned char* allocate_on_device(std::size_t bytes) {
  void* block = nullptr;
  const cudaError_t status = CK_CALL(cudaMalloc, &block, bytes);
  if (status != cudaSuccess) raise(status, cat("allocating ", bytes_text(bytes), " for a tensor"));
  return static_cast<unsigned char*>(block);
}

}  // namespace

void GuardedMemory::Release::operator()(unsigned char* block) const noexcept {
  if (side == Side::host) {
    delete[] block;
  } else {
    CK_RELEASE(cudaFree, block);
  }
}

GuardedMemory::GuardedMemory(Side side, std::size_t bytes, std::size_t alignment)
    : block_(nullptr, Release{side}), size_(bytes) {
  const std::size_t boundary = std::max(alignment, workspace_alignment);
  const std::size_t total = bytes + 2 * guard_bytes + boundary + useful_alignment;
  if (side == Side::host) {
    block_.reset(new unsigned char[total]);
    std::memset(block_.get(), poison, total);
  } else {
    block_.reset(allocate_on_device(total));
    CK_CHECK(cudaMemset, block_.get(), poison, total);
  }
  const std::size_t address = address_of(block_.get());
  start_ = round_up(address + guard_bytes, boundary) - address;
  if (alignment < useful_alignment) start_ += alignment;
}

void GuardedMemory::copy(void* destination, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  if (block_.get_deleter().side == Side::host) {
    std::memcpy(destination, source, bytes);
  } else {
    CK_CHECK(cudaMemcpy, destination, source, bytes, cudaMemcpyDefault);
  }
}

void GuardedMemory::repeat(const void* pattern, std::size_t bytes) {
  copy(data(), pattern, bytes);
  // Doubling what is there keeps the traffic on the device.
  for (; bytes < size_; bytes *= 2) copy(data() + bytes, data(), std::min(bytes, size_ - bytes));
}

void GuardedMemory::read(std::size_t offset, void* destination, std::size_t bytes) const {
  copy(destination, data() + offset, bytes);
}

std::string GuardedMemory::overrun() const {
  std::vector<unsigned char> guard(guard_bytes);
  const auto written = [](unsigned char byte) { return byte != poison; };
  copy(guard.data(), data() + size_, guard_bytes);
  if (const auto at = std::find_if(guard.begin(), guard.end(), written); at != guard.end()) {
    return cat("was overrun: it has ", size_, " bytes, and byte ", size_ + (at - guard.begin()),
               " was written");
  }
  copy(guard.data(), data() - guard_bytes, guard_bytes);
  if (const auto at = std::find_if(guard.begin(), guard.end(), written); at != guard.end()) {
    return cat("was overrun: memory was written ", guard.end() - at, " bytes before its start");
  }
  return {};
}

}  // namespace cudnnkit::detail
