#include "store/plan_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/file.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "cublas/matmul.hpp"
#include "store/disk_quota.hpp"

namespace cudnnkit::detail {
namespace {

// An entry is: the magic, the version, a checksum of the rest, the key's length, the key, and the
// payload. Numbers are 8 bytes, least significant first.
constexpr std::string_view magic = "CKPLAN\r\n";
constexpr std::size_t header_bytes = 24;
constexpr off_t largest_entry = off_t{1} << 30;

std::string number_bytes(std::uint64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string header_for(std::string_view body, StoreFormat format) {
  return cat(magic, number_bytes(static_cast<std::uint64_t>(format)),
             number_bytes(stable_hash(body)));
}

std::string keyed(const std::string& key) { return number_bytes(key.size()) + key; }

bool is_ours_alone(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// A shell would have expanded a leading ~.
std::string with_home_expanded(const std::string& directory) {
  if (directory != "~" && directory.rfind("~/", 0) != 0) return directory;
  const char* const home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    fail(ErrorKind::invalid_use, "plan store \"", directory,
         "\": HOME is not set, so ~ stands for nothing. Give the full path.");
  }
  return home + directory.substr(1);
}

std::optional<std::string> payload_in(const std::string& path, const std::string& key,
                                      StoreFormat format) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      !is_ours_alone(status) || status.st_size > largest_entry) {
    return std::nullopt;
  }
  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  if (bytes.size() < header_bytes || !file.transfer_all(::read, bytes.data(), bytes.size()))
    return std::nullopt;
  const std::string_view body = std::string_view(bytes).substr(header_bytes);
  const std::string expected = keyed(key);
  if (bytes.compare(0, header_bytes, header_for(body, format)) != 0 ||
      body.substr(0, expected.size()) != expected) {
    return std::nullopt;
  }
  return std::string(body.substr(expected.size()));
}

}  // namespace

PlanStore::PlanStore(const std::string& directory) {
  const auto refuse = [&](const std::string& why) {
    fail(ErrorKind::invalid_use, "plan store \"", directory, "\": ", why, ".");
  };
  std::error_code error;
  // Absolute, so that a later change of working directory does not move the store.
  std::filesystem::path path = std::filesystem::absolute(with_home_expanded(directory), error);
  if (error) refuse("that is not a folder's name");
  if (!path.has_filename()) path = path.parent_path();
  directory_ = path.string();
  std::filesystem::create_directories(path.parent_path(), error);
  struct stat status {};
  if ((mkdir(directory_.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      stat(directory_.c_str(), &status) != 0) {
    refuse("cannot create it: " + last_error());
  }
  if (!S_ISDIR(status.st_mode)) refuse("that is a file, and the store needs a folder");
  if (!is_ours_alone(status)) {
    refuse(
        "others could write there, and stored plans hold code. Use a folder of your own, with "
        "chmod 700");
  }
}

PlanStore::PlanStore(const std::string& directory, std::uintmax_t quota) : PlanStore(directory) {
  quota_ = std::make_shared<DiskQuota>(directory_, quota);
}

std::string PlanStore::lasting_path_of(const std::string& key) const {
  return cat(directory_, "/", stable_hash(key), ".plan");
}

std::string PlanStore::path_of(const std::string& key) const {
  if (!quota_) return lasting_path_of(key);
  // A new release may know a better route, and a self-check says nothing of another cuBLASLt.
  static const std::uint64_t edition = stable_hash(cat(CUDNNKIT_VERSION, " ", cublas_version()));
  return cat(directory_, "/", stable_hash(key, edition), expendable_ending);
}

std::optional<std::string> PlanStore::read(const std::string& key, StoreFormat format) const {
  if (quota_) {
    const std::string path = path_of(key);
    if (std::optional<std::string> payload = payload_in(path, key, format)) {
      utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);  // Marks it as used.
      return payload;
    }
  }
  return payload_in(lasting_path_of(key), key, format);
}

std::optional<std::string> PlanStore::write(const std::string& key,
                                            const std::string& payload) const {
  const std::string body = keyed(key) + payload;
  std::optional<std::string> why = "it is too large";
  if (!quota_ || quota_->make_room_for(header_bytes + body.size())) {
    // The checksum tells if a power cut has damaged an entry, and an expendable one is no loss.
    why = replace_file(path_of(key), header_for(body, StoreFormat::version_2) + body,
                       quota_ ? Flush::skip : Flush::wait);
  }
  if (!why) return std::nullopt;
  return cat("the plan was not stored in ", directory_, ": ", *why);
}

}  // namespace cudnnkit::detail
