#pragma once

#include <string>
#include <vector>

// The libraries that cuDNN opens by name when it first needs them. Without cuBLASLt it ends the
// process, and any other that is missing shows only as "no engine".
namespace cudnnkit::detail {

struct Unloadable {
  std::string name;    // Such as "libcublasLt.so.13".
  std::string reason;  // The loader's, which may name a library that this one needs.
};

// Tries each once in a process. Those that load stay loaded, as after cuDNN's own first use.
const std::vector<Unloadable>& unloadable_libraries();

// What is missing, and what to install.
std::string fault_of(const Unloadable& library);

// Throws broken_installation for a library without which cuDNN would abort, or could plan nothing.
void require_libraries();

}  // namespace cudnnkit::detail
