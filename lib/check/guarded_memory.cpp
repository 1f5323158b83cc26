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

}  // namespace

GuardedMemory::GuardedMemory(Site site, std::size_t bytes, std::size_t alignment)
    : site_(std::move(site)), size_(bytes) {
  const std::size_t boundary = std::max(alignment, workspace_alignment);
  const std::size_t total = bytes + 2 * guard_bytes + boundary + useful_alignment;
  if (site_) {
    device_block_ = DeviceMemory(*site_, total);
    data_ = reinterpret_cast<unsigned char*>(device_block_.data());
    CK_CHECK(cudaMemsetAsync, data_, poison, total, site_->stream);
  } else {
    host_block_.assign(total, poison);
    data_ = host_block_.data();
  }
  const std::size_t address = address_of(data_);
  data_ += round_up(address + guard_bytes, boundary) - address;
  if (alignment < useful_alignment) data_ += alignment;
}

void GuardedMemory::copy(void* destination, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  if (site_) {
    CK_CHECK(cudaMemcpyAsync, destination, source, bytes, cudaMemcpyDefault, site_->stream);
  } else {
    std::memcpy(destination, source, bytes);
  }
}

void GuardedMemory::fetch(void* destination, const void* source, std::size_t bytes) const {
  copy(destination, source, bytes);
  if (site_) CK_CHECK(cudaStreamSynchronize, site_->stream);
}

void GuardedMemory::repeat(const void* pattern, std::size_t bytes, std::size_t begin,
                           std::size_t end) {
  unsigned char* const part = data() + begin;
  const std::size_t size = end - begin;
  copy(part, pattern, std::min(bytes, size));
  // Doubling what is there keeps the traffic on the device.
  for (; bytes < size; bytes *= 2) copy(part + bytes, part, std::min(bytes, size - bytes));
}

void GuardedMemory::read(std::size_t offset, void* destination, std::size_t bytes) const {
  fetch(destination, data() + offset, bytes);
}

std::string GuardedMemory::overrun() const {
  std::vector<unsigned char> guard(guard_bytes);
  const auto written = [](unsigned char byte) { return byte != poison; };
  fetch(guard.data(), data() + size_, guard_bytes);
  if (const auto at = std::find_if(guard.begin(), guard.end(), written); at != guard.end()) {
    return cat("was overrun: it has ", size_, " bytes, and byte ", size_ + (at - guard.begin()),
               " was written");
  }
  fetch(guard.data(), data() - guard_bytes, guard_bytes);
  if (const auto at = std::find_if(guard.begin(), guard.end(), written); at != guard.end()) {
    return cat("was overrun: memory was written ", guard.end() - at, " bytes before its start");
  }
  return {};
}

}  // namespace cudnnkit::detail
