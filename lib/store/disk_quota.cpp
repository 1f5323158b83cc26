#include "store/disk_quota.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/limits.hpp"

namespace cudnnkit::detail {
namespace {

std::uintmax_t on_disk(std::uintmax_t bytes) {
  constexpr std::uintmax_t block = 4096;
  return round_up(bytes, block);
}

// A number and the ending, or a draft of such a file, which a process that was killed may leave.
bool is_expendable(std::string_view name) {
  constexpr std::string_view ending = expendable_ending;
  constexpr std::string_view draft = ".XXXXXX";
  const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
  if (digits == 0 || name.substr(digits, ending.size()) != ending) return false;
  const std::string_view rest = name.substr(digits + ending.size());
  return rest.empty() || (rest.size() == draft.size() && rest.front() == '.');
}

struct Entry {
  std::string path;
  timespec modified;
  std::uintmax_t bytes;
};

// Other processes may add and remove files meanwhile, so no failure here is an error.
std::vector<Entry> entries_of(const std::string& directory) {
  std::vector<Entry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator file(directory, error), end; !error && file != end;
       file.increment(error)) {
    struct stat status {};
    if (is_expendable(file->path().filename().native()) &&
        lstat(file->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      entries.push_back(
          {file->path(), status.st_mtim, on_disk(static_cast<std::uintmax_t>(status.st_size))});
    }
  }
  return entries;
}

}  // namespace

bool DiskQuota::make_room_for(std::uintmax_t file_bytes) {
  const std::uintmax_t needed = on_disk(file_bytes);
  if (needed > bytes_ / 4) return false;
  const std::lock_guard lock(mutex_);
  if (needed > allowance_) {
    allowance_ = std::max(needed, bytes_ / 16);
    shrink_to(bytes_ - allowance_);
  }
  allowance_ -= needed;
  return true;
}

void DiskQuota::shrink_to(std::uintmax_t bytes) const {
  std::vector<Entry> entries = entries_of(directory_);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.modified.tv_sec, a.modified.tv_nsec) >
           std::tie(b.modified.tv_sec, b.modified.tv_nsec);
  });
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > bytes) unlink(entry.path.c_str());
  }
}

}  // namespace cudnnkit::detail
