#include "plan/first_fit.hpp"

#include <algorithm>
#include <iterator>

namespace cudnnkit::detail {

void FirstFit::add_gap(std::size_t offset, std::size_t bytes) {
  gaps_.emplace(offset, bytes);
  offsets_by_size_[bytes].insert(offset);
}

std::size_t FirstFit::remove_gap(Gaps::iterator gap) {
  const auto [offset, bytes] = *gap;
  const auto same_size = offsets_by_size_.find(bytes);
  same_size->second.erase(offset);
  if (same_size->second.empty()) offsets_by_size_.erase(same_size);
  gaps_.erase(gap);
  return bytes;
}

std::size_t FirstFit::take(std::size_t bytes) {
  std::size_t offset = top_;
  for (auto size = offsets_by_size_.lower_bound(bytes); size != offsets_by_size_.end(); ++size) {
    offset = std::min(offset, *size->second.begin());
  }
  if (offset == top_) {
    top_ += bytes;
  } else if (const std::size_t room = remove_gap(gaps_.find(offset)); room > bytes) {
    add_gap(offset + bytes, room - bytes);
  }
  return offset;
}

void FirstFit::give_back(std::size_t offset, std::size_t bytes) {
  if (const auto after = gaps_.find(offset + bytes); after != gaps_.end())
    bytes += remove_gap(after);
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    if (const auto before = std::prev(next); before->first + before->second == offset) {
      offset = before->first;
      bytes += remove_gap(before);
    }
  }
  if (offset + bytes == top_) {
    top_ = offset;
  } else {
    add_gap(offset, bytes);
  }
}

}  // namespace cudnnkit::detail
