#pragma once

#include <cstddef>
#include <cudnnkit/export.hpp>
#include <memory>

namespace cudnnkit {

namespace detail {
struct Access;
struct LoadedConstants;
}  // namespace detail

/// The library's own copy of a graph's constants, in the forms that a plan reads. `Plan::load`
/// makes it, and it never changes. Copies share it, and any number of threads, contexts and plans
/// on its device may use it. It may be destroyed while runs are queued or captured.
class CUDNNKIT_API Constants {
 public:
  /// Holds none.
  Constants() = default;

  /// Its device memory, including what it shares with other `Constants`.
  std::size_t bytes() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<const detail::LoadedConstants> state_;
};

}  // namespace cudnnkit
