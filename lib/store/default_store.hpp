#pragma once

#include <optional>
#include <string>

#include "store/plan_store.hpp"

namespace cudnnkit::detail {

// The store that a context has if it is given no cache.
struct DefaultStore {
  enum class Origin { user_cache_folder, variable };

  std::optional<PlanStore> store;
  Origin origin = Origin::user_cache_folder;
  std::string fault{};  // Why there is none; empty if the user has turned it off.
};

// Follows CUDNNKIT_CACHE, XDG_CACHE_HOME and HOME. A folder that cannot be used is no error.
DefaultStore open_default_store();

}  // namespace cudnnkit::detail
