#include "passes/dataflow.hpp"

#include <algorithm>

namespace cudnnkit::detail {

Dataflow::Dataflow(const Nodes& nodes) : nodes_(nodes) {
  std::size_t buffers = 0;
  for_each_view(nodes,
                [&](const TensorView& view) { buffers = std::max(buffers, view.buffer + 1); });
  uses_.resize(buffers);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const TensorView& input : nodes[i].inputs) uses_[input.buffer].readers.push_back(i);
    for (const TensorView& output : nodes[i].outputs) uses_[output.buffer].writers.push_back(i);
  }
}

std::optional<std::size_t> Dataflow::sole_reader(BufferId buffer) const {
  return readers(buffer).size() == 1 ? std::optional(readers(buffer)[0]) : std::nullopt;
}

std::optional<std::size_t> Dataflow::sole_writer(const TensorView& view) const {
  const std::vector<std::size_t>& all = writers(view.buffer);
  return all.size() == 1 && !is_bound(view.role) ? std::optional(all[0]) : std::nullopt;
}

}  // namespace cudnnkit::detail
