#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Names a form of the constants: one of them as it is, or what some steps make of them. Two routes
// give a buffer the same key if they compute it in the same way from constants of the same names.
using FormKey = std::size_t;

// One flag for each buffer of a route.
using BufferFlags = std::vector<char>;

// How a route derives what its runs read from its constants.
struct Derivations {
  // A step that runs once.
  struct Stage {
    std::size_t step;
    std::vector<BufferId> reads;  // Those in memory.
    std::vector<BufferId> writes;
  };
  // Where the values of a Fold can be looked at, once a stage has run.
  struct FoldSite {
    Fold fold;
    std::size_t stage;
    TensorView view;
  };

  Derivations(const Route& route, const GraphData& graph);

  // Flags all that a stage writes if it reads or writes something that is flagged.
  void spread(BufferFlags& flags) const;

  std::vector<Stage> stages;
  std::vector<FormKey> keys;  // By buffer.
  std::vector<BufferId> constants;
  BufferFlags read_by_runs;
  std::vector<FoldSite> folds;
};

inline bool any_flagged(const std::vector<BufferId>& buffers, const BufferFlags& flags) {
  for (const BufferId id : buffers) {
    if (flags[id] != 0) return true;
  }
  return false;
}

}  // namespace cudnnkit::detail
