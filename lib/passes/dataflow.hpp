#pragma once

#include <optional>
#include <vector>

#include "ir/node.hpp"

namespace cudnnkit::detail {

// Which nodes read and write each buffer, by their positions. The nodes must outlive it.
class Dataflow {
 public:
  explicit Dataflow(const Nodes& nodes);

  // A node is listed once for each operand in the buffer.
  const std::vector<std::size_t>& readers(BufferId buffer) const { return uses_of(buffer).readers; }
  const std::vector<std::size_t>& writers(BufferId buffer) const { return uses_of(buffer).writers; }
  // Set if one operand alone is in the buffer.
  std::optional<std::size_t> sole_reader(BufferId buffer) const;
  // Set for a buffer that one node alone writes, and that is not the user's.
  std::optional<std::size_t> sole_writer(const TensorView& view) const;

  // The same as nodes, or null.
  const Node* reader_of(const TensorView& view) const { return node_at(sole_reader(view.buffer)); }
  const Node* writer_of(const TensorView& view) const { return node_at(sole_writer(view)); }

 private:
  struct Uses {
    std::vector<std::size_t> readers;
    std::vector<std::size_t> writers;
  };
  const Uses& uses_of(BufferId buffer) const {
    return buffer < uses_.size() ? uses_[buffer] : none_;
  }
  const Node* node_at(std::optional<std::size_t> i) const { return i ? &nodes_[*i] : nullptr; }

  const Nodes& nodes_;
  std::vector<Uses> uses_;
  Uses none_;
};

}  // namespace cudnnkit::detail
