#include <algorithm>
#include <map>

#include "core/limits.hpp"
#include "graph/lower.hpp"

namespace cudnnkit::detail {

std::vector<std::size_t> place_temporaries(const std::vector<Task>& tasks, Buffers& buffers) {
  std::vector<std::size_t> last_use(buffers.size(), 0);
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    for (const Op& op : tasks[t].ops) {
      last_use[op.output.buffer] = t;
      for (const Ref& input : op.inputs) last_use[input.buffer] = t;
    }
  }

  std::map<std::size_t, std::size_t> live;  // From offset to end.
  std::vector<std::vector<std::size_t>> freed_after(tasks.size());
  std::vector<std::size_t> tops;
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    for (const Ref& output : writes_of(tasks[t])) {
      Buffer& buffer = buffers[output.buffer];
      if (buffer.role != Role::temporary || buffer.bytes == 0) continue;
      const std::size_t bytes = round_up(buffer.bytes, workspace_alignment);
      buffer.offset = 0;
      for (const auto& [begin, end] : live) {
        if (begin >= buffer.offset + bytes) break;
        buffer.offset = end;
      }
      live.emplace(buffer.offset, std::min(buffer.offset + bytes, beyond_any_memory));
      freed_after[last_use[output.buffer]].push_back(buffer.offset);
    }
    tops.push_back(live.empty() ? 0 : live.rbegin()->second);
    for (const std::size_t offset : freed_after[t]) live.erase(offset);
  }
  return tops;
}

}  // namespace cudnnkit::detail
