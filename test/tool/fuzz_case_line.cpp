// Any bytes must give a case or invalid_problem, and a case's own text must give it again.
#include <cstdint>
#include <cstdlib>
#include <cudnnkit/error.hpp>
#include <optional>

#include "graph/graph_data.hpp"
#include "tool/case_line.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cudnnkit::detail;
  std::optional<Case> first;
  try {
    first = parse_case({reinterpret_cast<const char*>(data), size});
  } catch (const cudnnkit::Error& error) {
    if (error.kind() != cudnnkit::ErrorKind::invalid_problem) throw;
    return 0;
  }
  if (first->text.size() > max_case_bytes) return 0;
  const Case second = parse_case(first->text);
  if (second.text != first->text ||
      key_of(data_of(second.graph)) != key_of(data_of(first->graph)) ||
      second.policy.max_workspace() != first->policy.max_workspace()) {
    std::abort();
  }
  return 0;
}
