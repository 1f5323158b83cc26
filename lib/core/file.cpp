#include "core/file.hpp"

#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace cudnnkit::detail {

std::string last_error() { return std::generic_category().message(errno); }

std::optional<std::string> replace_file(const std::string& path, const std::string& bytes,
                                        Flush flush) {
  std::string draft = path + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.descriptor() >= 0 && file.transfer_all(::write, bytes.data(), bytes.size()) &&
      (flush == Flush::skip || fsync(file.descriptor()) == 0) &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return std::nullopt;
  }
  std::string why = last_error();
  if (file.descriptor() >= 0) unlink(draft.c_str());
  return why;
}

}  // namespace cudnnkit::detail
