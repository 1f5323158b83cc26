#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "exec/program.hpp"

namespace cudnnkit::detail {

// How the kernels of one context tell the host of an index out of range, with no wait: they write
// to a word of pinned host memory, which the host looks at in its next call.
class IndexFaults {
 public:
  // The arguments of each step of the program, with their reports directed here.
  std::vector<LinkedStep::Arguments> arguments_for(const Program& program);
  // Throws invalid_binding for the last index that was reported, and forgets it.
  void throw_if_any();
  // Null until some step checks indices.
  std::shared_ptr<const void> memory() const { return word_; }

 private:
  IndexReport report_for(std::string subject);

  std::shared_ptr<std::uint64_t> word_;
  std::vector<std::string> subjects_;  // By tag, less 1.
  std::unordered_map<std::string, std::uint64_t> tags_;
};

}  // namespace cudnnkit::detail
