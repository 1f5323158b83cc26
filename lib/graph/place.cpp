#include <algorithm>

#include "core/limits.hpp"
#include "graph/first_fit.hpp"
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

  // A buffer past the limit is refused anyway, and capping its size keeps the sums in range.
  const auto room_for = [](const Buffer& buffer) {
    return round_up(std::min(buffer.bytes, max_device_bytes + 1), workspace_alignment);
  };
  FirstFit workspace;
  std::vector<std::vector<BufferId>> freed_after(tasks.size());
  std::vector<std::size_t> tops;
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    for (const Ref& output : writes_of(tasks[t])) {
      Buffer& buffer = buffers[output.buffer];
      if (buffer.role != Role::temporary || buffer.bytes == 0) continue;
      buffer.offset = workspace.take(room_for(buffer));
      freed_after[last_use[output.buffer]].push_back(output.buffer);
    }
    tops.push_back(workspace.top());
    for (const BufferId id : freed_after[t]) {
      workspace.give_back(buffers[id].offset, room_for(buffers[id]));
    }
  }
  return tops;
}

}  // namespace cudnnkit::detail
