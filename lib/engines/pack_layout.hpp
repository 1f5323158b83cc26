#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/operation_graph.hpp>
#include <utility>
#include <vector>

namespace cudnnkit::detail {

// What cuDNN must be given at each launch of a plan: the tensors that the user binds, and those
// that are fixed, transposed or in the workspace.
class PackLayout {
 public:
  PackLayout(const backend::OperationGraph& graph, std::size_t engine_workspace);

  // In the order of first use, which is the same for equal graphs whatever their ids.
  const std::vector<std::int64_t>& ids() const { return ids_; }
  // For a plan that was saved from an equal graph with these ids.
  void use_ids(std::vector<std::int64_t> ids) { ids_ = std::move(ids); }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

  // `bound` is in the order of the graph's bound tensors, and `pointers` gets one for each id.
  // They may point into this object.
  void fill(const std::vector<void*>& bound, void* workspace, std::vector<void*>& pointers) const;

 private:
  struct Entry {
    enum class Source { bound, workspace, number };
    Source source;
    std::size_t at = 0;  // A position in `bound`, or an offset in the workspace.
    double element = 0;  // Eight bytes that hold the number in its own type.
  };

  std::vector<std::int64_t> ids_;
  std::vector<Entry> entries_;
  std::size_t workspace_bytes_;
};

}  // namespace cudnnkit::detail
