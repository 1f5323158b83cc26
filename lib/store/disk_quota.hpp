#pragma once

#include <cstdint>
#include <mutex>
#include <string>

namespace cudnnkit::detail {

// The ending of the files that a quota counts and removes. It touches no other file of the folder.
inline constexpr const char* expendable_ending = ".auto";

// Keeps the expendable files of a folder within a size, by removing the least recently modified.
// Threads may share it. Each other quota on the folder, in any process, can add a sixteenth of the
// size before it looks again.
class DiskQuota {
 public:
  DiskQuota(std::string directory, std::uintmax_t bytes)
      : directory_(std::move(directory)), bytes_(bytes) {}

  // False if the file is so large that it would push out too many others.
  bool make_room_for(std::uintmax_t file_bytes);

 private:
  void shrink_to(std::uintmax_t bytes) const;

  std::string directory_;
  std::uintmax_t bytes_;
  std::mutex mutex_;
  std::uintmax_t allowance_ = 0;  // What may be written before the folder is listed again.
};

}  // namespace cudnnkit::detail
