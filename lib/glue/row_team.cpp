#include "glue/row_team.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace cudnnkit::detail {

namespace {

using Fastest = RowTeam::Fastest;
using Packs = RowTeam::Packs;

constexpr std::int64_t warp = 32;
constexpr std::int64_t usual_threads = 256;
constexpr std::int64_t max_threads = 1024;
// About what it takes to occupy a large card.
constexpr std::int64_t wanted_blocks = 128;
constexpr std::int64_t wanted_threads = wanted_blocks * max_threads;
// With fewer loads than this, a lane costs more in the tree than it saves.
constexpr std::int64_t min_loads = 4;
// Neighbouring threads read at least this many neighbouring packs, to fill a sector.
constexpr std::int64_t min_neighbours = 8;
constexpr std::int64_t max_batch = 8;
// Each row of a pack takes registers and shared memory.
constexpr std::int64_t max_width = 8;
// A thread's work is unrolled, so these bound its registers and the time to compile it.
constexpr std::int64_t streamed_elements = 32;
constexpr std::int64_t held_elements = 64;
constexpr std::int64_t max_cost = 2048;

Fastest fastest_of(const RowWork& work) {
  const std::int64_t reduced = work.reduced[0].strides[work.leader];
  const std::int64_t kept = work.kept[0].strides[work.leader];
  return reduced == 0 || (kept != 0 && kept < reduced) ? Fastest::kept : Fastest::reduced;
}

std::int64_t batch_within(std::int64_t elements, const RowWork& work, std::int64_t width) {
  return std::clamp<std::int64_t>(
      std::min(elements / work.whole_tensors, max_cost / work.cost) / width, 1, max_batch);
}

// It does not depend on the number of rows. If their length may change, it depends on that only
// through one threshold.
RowTeam team_for_any_size(RowTeam team, const RowWork& work) {
  if (work.has_fixed_length && work.passes > 1 && team.fastest == Fastest::reduced) {
    const std::int64_t packs = point_count(work.reduced) / team.width;
    const std::int64_t to_hold = batch_within(held_elements, work, team.width);
    team.lanes = std::max(power_of_two_from(divide_up(packs, to_hold)), warp);
    team.slots = std::max<std::int64_t>(usual_threads / team.lanes, 1);
    team.batch = divide_up(packs, team.lanes);
    team.holds_row = team.lanes < max_threads;
    if (team.holds_row) return team;
  }
  constexpr std::int64_t long_row = 1 << 14;
  const bool is_long = point_count(work.reduced) > long_row;
  team.lanes = is_long && team.fastest == Fastest::reduced ? usual_threads : warp;
  team.slots = usual_threads / team.lanes;
  team.batch = std::min<std::int64_t>(batch_within(streamed_elements / 2, work, team.width), 2);
  return team;
}

// Shifted packs leave loose elements at the ends of a row, and each of those needs a lane.
bool gains_from_shifting(const RowWork& work, const RowTeam& team, const TensorView& leader) {
  constexpr std::int64_t long_row = 1024;
  constexpr std::size_t narrow_bytes = 4;
  return team.fastest == Fastest::reduced && work.reduced.size() == 1 &&
         work.reduced[0].strides[work.leader] == 1 && work.reduced[0].size >= long_row &&
         static_cast<std::size_t>(team.width) * size_of(leader.type) <= narrow_bytes;
}

}  // namespace

std::int64_t widest_access(const RowWork& work, const RowTeam& team, std::size_t tensor,
                           const TensorView& view) {
  LoopAxes axes = team.fastest == Fastest::kept ? work.kept : work.reduced;
  LoopAxes others = team.fastest == Fastest::kept ? work.reduced : work.kept;
  if (team.packs == Packs::shifted) {
    // Any length will do, but the tensor's rows must begin as far into a pack as the leader's.
    axes[0].size = max_width;
    for (LoopAxis& axis : others) axis.strides[tensor] -= axis.strides[work.leader];
  }
  axes.insert(axes.end(), others.begin(), others.end());
  return std::min(pack_width(axes, 0, tensor, view), max_width);
}

RowTeam choose_team(const RowWork& work, const TensorView& leader, Sizes sizes) {
  RowTeam team;
  team.fastest = fastest_of(work);
  const bool by_columns = team.fastest == Fastest::kept;
  team.width = widest_access(work, team, work.leader, leader);
  if (sizes == Sizes::changing) return team_for_any_size(team, work);
  if (gains_from_shifting(work, team, leader)) {
    RowTeam shifted = team;
    shifted.packs = Packs::shifted;
    shifted.width = widest_access(work, shifted, work.leader, leader);
    if (shifted.width > team.width) team = shifted;
  }

  const std::int64_t rows = point_count(work.kept);
  while (by_columns && team.width > 1 && rows / team.width < wanted_blocks * min_neighbours)
    team.width /= 2;
  const std::int64_t outputs = by_columns ? rows / team.width : rows;
  const std::int64_t packs = point_count(work.reduced) / (by_columns ? 1 : team.width);
  if (by_columns) {
    team.slots = std::min(power_of_two_from(outputs), min_neighbours);
  } else {
    team.lanes = std::min(power_of_two_from(packs), min_neighbours);
  }

  const std::int64_t to_hold =
      batch_within(by_columns ? held_elements
                              : streamed_elements * std::min<std::int64_t>(work.whole_tensors, 2),
                   work, team.width);
  const auto needs_lanes = [&] {
    const bool is_idle =
        outputs < wanted_threads / team.lanes || (!by_columns && team.lanes < warp);
    // With only a few rows, all that counts is how soon each is done.
    const bool is_urgent = outputs * team.lanes < wanted_blocks * usual_threads &&
                           team.lanes * team.slots < usual_threads;
    return (is_idle && packs >= 2 * team.lanes * (is_urgent ? 1 : min_loads)) ||
           (work.passes > 1 && packs > team.lanes * to_hold);
  };
  while (2 * team.lanes * team.slots <= max_threads && needs_lanes()) team.lanes *= 2;
  team.slots =
      std::max({team.slots, std::min(power_of_two_from(outputs), usual_threads / team.lanes),
                warp / team.lanes});

  const std::int64_t trips = divide_up(packs, team.lanes);
  const bool has_registers = team.lanes * team.slots < max_threads && work.passes > 1;
  team.holds_row =
      trips <= batch_within(has_registers ? held_elements : streamed_elements, work, team.width);
  team.batch = team.holds_row ? trips : batch_within(streamed_elements, work, team.width);
  team.loads_ahead = team.holds_row && has_registers && outputs * team.lanes <= wanted_threads;
  return team;
}

}  // namespace cudnnkit::detail
