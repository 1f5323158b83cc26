#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace cudnnkit::test {

// The exit status that Meson reports as a skip.
inline constexpr int skipped_status = 77;

inline int status_without_gpu() {
  const char* const required = std::getenv("CUDNNKIT_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") {
    std::puts("There is no GPU, and this build requires one.");
    return 1;
  }
  std::puts("SKIPPED: there is no GPU.");
  return skipped_status;
}

}  // namespace cudnnkit::test
