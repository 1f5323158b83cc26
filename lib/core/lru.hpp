#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace cudnnkit::detail {

// Which entry a full map drops.
enum class Eviction {
  oldest,
  // A loop over a few more keys than fit then misses a few times, where `oldest` misses every time.
  random_among_older_half,
};

// A bounded map that keeps the most recently used entries. Not thread-safe.
template <class T>
class Lru {
 public:
  explicit Lru(std::size_t capacity, Eviction eviction = Eviction::oldest)
      : capacity_(capacity), eviction_(eviction) {}

  // Valid until the next change.
  T* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  void insert(std::string key, T value) {
    if (T* held = find(key)) {
      *held = std::move(value);
      return;
    }
    entries_.emplace_front(std::move(key), std::move(value));
    index_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() > capacity_) {
      const std::size_t age = eviction_ == Eviction::oldest ? 0 : random_() % (capacity_ / 2 + 1);
      const auto dropped = std::prev(entries_.end(), static_cast<std::ptrdiff_t>(age) + 1);
      index_.erase(dropped->first);
      entries_.erase(dropped);
    }
  }

  std::size_t size() const { return entries_.size(); }

 private:
  using Entries = std::list<std::pair<std::string, T>>;

  std::size_t capacity_;
  Eviction eviction_;
  std::minstd_rand random_;
  Entries entries_;
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
};

// An Lru that threads may share.
template <class Value>
class SharedLru {
 public:
  explicit SharedLru(std::size_t capacity) : entries_(capacity) {}

  std::optional<Value> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const Value* const known = entries_.find(key);
    return known != nullptr ? std::optional(*known) : std::nullopt;
  }

  void insert(std::string key, Value value) {
    const std::lock_guard lock(mutex_);
    entries_.insert(std::move(key), std::move(value));
  }

 private:
  std::mutex mutex_;
  Lru<Value> entries_;
};

}  // namespace cudnnkit::detail
