#include "runtime/rehearsal.hpp"

#include <cstdlib>

#include "core/text.hpp"

namespace cudnnkit::detail {

std::optional<DeviceProfile> rehearsed_card() {
  const char* const name = std::getenv("CUDNNKIT_ROUTE_FOR");
  if (name == nullptr || *name == '\0') return std::nullopt;
  try {
    return DeviceProfile::named(name);
  } catch (const Error& error) {
    invalid("CUDNNKIT_ROUTE_FOR: ", error.what());
  }
}

}  // namespace cudnnkit::detail
