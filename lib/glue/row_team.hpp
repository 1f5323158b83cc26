#pragma once

#include <cudnnkit/policy.hpp>

#include "glue/axes.hpp"

namespace cudnnkit::detail {

// What a kernel of rows has to do.
struct RowWork {
  // In each, axis 0 is the fastest of tensor `leader`.
  LoopAxes kept;
  LoopAxes reduced;
  std::size_t leader = 0;
  std::int64_t passes = 1;         // Over each row.
  std::int64_t whole_tensors = 1;  // Those that it reads, and that repeat nowhere.
  std::int64_t cost = 1;           // Of the code for one element.
  // Whether all rows share one row of weights. Their length is then the same for any batch or
  // sequence.
  bool has_fixed_length = false;
};

// How its threads share that; see Rows in rows.cu.
struct RowTeam {
  enum class Fastest { kept, reduced };
  // Where a row's packs begin: at its first element, or at its first aligned address.
  enum class Packs { from_start, shifted };

  Fastest fastest = Fastest::reduced;
  Packs packs = Packs::from_start;
  std::int64_t width = 1;
  std::int64_t slots = 1;
  std::int64_t lanes = 1;
  std::int64_t batch = 1;
  // Whether one batch of each lane covers a row, which then stays in registers between passes.
  bool holds_row = false;
  // Whether it then loads every tensor before the first pass, so that it waits for memory only
  // once. That takes registers, which are free only while the kernel does not fill the card.
  bool loads_ahead = false;
};

// How many elements of a tensor one instruction could move, as the team lays its packs.
std::int64_t widest_access(const RowWork& work, const RowTeam& team, std::size_t tensor,
                           const TensorView& view);

RowTeam choose_team(const RowWork& work, const TensorView& leader, Sizes sizes);

}  // namespace cudnnkit::detail
