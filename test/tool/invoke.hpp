#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "tool/command.hpp"

namespace cudnnkit::test {

struct Printed {
  detail::Exit status;
  std::string out;
  std::string err;
};

inline Printed invoke(const detail::Options& options) {
  std::ostringstream out;
  std::ostringstream err;
  const detail::Exit status = detail::run_command(options, {out, err});
  return {status, out.str(), err.str()};
}

// Options that need no GPU, and give the same result with one.
inline detail::Options for_v100(detail::Command command, const std::string& line) {
  detail::Options options;
  options.command = command;
  options.case_line = line;
  options.gpu = "v100";
  if (command == detail::Command::check) options.execution = detail::Execution::host;
  return options;
}

class TextFile {
 public:
  explicit TextFile(const std::string& bytes) {
    const char* const folder = std::getenv("TMPDIR");
    path_ = std::string(folder != nullptr ? folder : "/tmp") + "/cudnnkit-cases-XXXXXX";
    const int descriptor = mkstemp(path_.data());
    if (descriptor < 0) throw std::runtime_error("cannot create " + path_);
    close(descriptor);
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
  ~TextFile() { static_cast<void>(std::remove(path_.c_str())); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace cudnnkit::test
