#include <cudnnkit/policy.hpp>

namespace cudnnkit {

// If this were inline, GCC 11 would warn, wrongly, that a chain of setters moves unset members.
Policy::Policy() noexcept = default;

}  // namespace cudnnkit
