#pragma once

#include <optional>
#include <string>

namespace cudnnkit::detail {

// A folder of entries, one file each. Any number of threads and processes may share it.
class PlanStore {
 public:
  // Creates the folder for its owner alone. Throws invalid_use if it cannot be used safely:
  // entries hold code that will be run.
  explicit PlanStore(const std::string& directory);

  // Nothing for an entry that is absent, damaged, foreign, or of a format version not known here.
  std::optional<std::string> read(const std::string& key) const;
  // All or nothing. Returns why it failed, if it did.
  std::optional<std::string> write(const std::string& key, const std::string& payload) const;

  std::string path_of(const std::string& key) const;

 private:
  std::string directory_;
};

}  // namespace cudnnkit::detail
