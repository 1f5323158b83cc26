#pragma once

#include <cstddef>
#include <cudnnkit/export.hpp>
#include <memory>
#include <string>

namespace cudnnkit {

namespace detail {
struct Access;
class CacheState;
}  // namespace detail

/// Remembers plans, and problems with no route, by graph, alignment, policy, device and library
/// versions. The least recently used entry goes first. Copies share one cache, and any number of
/// threads and contexts may use it.
class CUDNNKIT_API PlanCache {
 public:
  struct Statistics {
    std::size_t entries = 0;   ///< Held in memory now.
    std::size_t hits = 0;      ///< Compiles answered from memory.
    std::size_t loaded = 0;    ///< Compiles answered from the store.
    std::size_t searched = 0;  ///< Compiles that had to search for a route.
  };

  /// In memory only. A capacity of 0 keeps nothing.
  explicit PlanCache(std::size_t capacity = 256);
  /// Also keeps the winners of races, compiled plans and glue in `directory`, for later processes.
  /// A leading ~ is the home folder.
  /// Creates it for the owner alone. Throws invalid_use if it cannot, or if others may write there.
  explicit PlanCache(const std::string& directory, std::size_t capacity = 256);
  /// What a context has by default. It keeps the most recently used 256 MiB of plans in the folder
  /// that CUDNNKIT_CACHE names, or else in `cudnnkit` in the user's cache folder. It is in memory
  /// only if that variable is `off`, or if the folder cannot be used.
  static PlanCache with_default_store(std::size_t capacity = 256);
  PlanCache(const PlanCache&) = default;
  PlanCache& operator=(const PlanCache&) = default;

  Statistics statistics() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::CacheState> state_;
};

}  // namespace cudnnkit
