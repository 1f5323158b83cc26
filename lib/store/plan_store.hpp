#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace cudnnkit::detail {

// The version of an entry's key and payload. Every one is read, and only the last is written.
enum class StoreFormat : std::uint64_t { version_1 = 1, version_2 = 2 };

class DiskQuota;

// A folder of entries, one file each. Any number of threads and processes may share it.
class PlanStore {
 public:
  // Creates the folder for its owner alone. Throws invalid_use if it cannot be used safely:
  // entries hold code that will be run.
  explicit PlanStore(const std::string& directory);
  // A store whose own entries are expendable: they serve only this release and this cuBLASLt, and
  // the least recently used go when they outgrow `quota` bytes. It also reads the entries that a
  // store of the other kind has written there, and never changes those.
  PlanStore(const std::string& directory, std::uintmax_t quota);

  bool is_expendable() const { return quota_ != nullptr; }
  const std::string& directory() const { return directory_; }

  // Nothing for an entry that is absent, damaged, foreign, or of another format.
  std::optional<std::string> read(const std::string& key,
                                  StoreFormat format = StoreFormat::version_2) const;
  // All or nothing. Returns why it failed, if it did.
  std::optional<std::string> write(const std::string& key, const std::string& payload) const;

  // Where it writes the entry.
  std::string path_of(const std::string& key) const;

 private:
  std::string lasting_path_of(const std::string& key) const;

  std::string directory_;
  std::shared_ptr<DiskQuota> quota_;
};

}  // namespace cudnnkit::detail
