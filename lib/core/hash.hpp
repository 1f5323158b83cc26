#pragma once

#include <cstdint>
#include <string_view>

namespace cudnnkit::detail {

inline constexpr std::uint64_t hash_of_nothing = 0xcbf29ce484222325;

// FNV-1a, which unlike std::hash is the same in every build. Stored plans depend on it.
// To hash several texts as one, pass the hash of those before.
inline std::uint64_t stable_hash(std::string_view bytes, std::uint64_t hash = hash_of_nothing) {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace cudnnkit::detail
