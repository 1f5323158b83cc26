#include "store/default_store.hpp"

#include <cstdlib>
#include <cudnnkit/error.hpp>
#include <filesystem>

namespace cudnnkit::detail {
namespace {

constexpr std::uintmax_t quota = std::uintmax_t{256} << 20;

std::filesystem::path variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// As the XDG Base Directory Specification has it. A home that is missing is not created.
std::optional<std::filesystem::path> user_cache_folder() {
  if (std::filesystem::path chosen = variable("XDG_CACHE_HOME"); chosen.is_absolute())
    return chosen;
  const std::filesystem::path home = variable("HOME");
  std::error_code error;
  if (!home.is_absolute() || !std::filesystem::is_directory(home, error)) return std::nullopt;
  return home / ".cache";
}

DefaultStore open_at(const std::filesystem::path& folder, DefaultStore::Origin origin) {
  try {
    return {PlanStore(folder, quota), origin};
  } catch (const Error& error) {
    return {std::nullopt, origin, error.what()};
  }
}

}  // namespace

DefaultStore open_default_store() {
  using Origin = DefaultStore::Origin;
  const std::filesystem::path named = variable("CUDNNKIT_CACHE");
  if (named == "off") return {std::nullopt, Origin::variable};
  if (!named.empty()) return open_at(named, Origin::variable);
  if (const auto folder = user_cache_folder())
    return open_at(*folder / "cudnnkit", Origin::user_cache_folder);
  return {std::nullopt, Origin::user_cache_folder, "there is no home folder."};
}

}  // namespace cudnnkit::detail
