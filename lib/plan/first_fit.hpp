#pragma once

#include <cstddef>
#include <map>
#include <set>

namespace cudnnkit::detail {

// Hands out byte ranges, each at the lowest offset with room. It looks at each size of gap once,
// and never at the ranges in use, of which a large graph has tens of thousands.
class FirstFit {
 public:
  std::size_t take(std::size_t bytes);
  void give_back(std::size_t offset, std::size_t bytes);

  // The end of the last range in use.
  std::size_t top() const { return top_; }

 private:
  using Gaps = std::map<std::size_t, std::size_t>;

  void add_gap(std::size_t offset, std::size_t bytes);
  // Returns its size.
  std::size_t remove_gap(Gaps::iterator gap);

  Gaps gaps_;  // From offset to size.
  std::map<std::size_t, std::set<std::size_t>> offsets_by_size_;
  std::size_t top_ = 0;
};

}  // namespace cudnnkit::detail
