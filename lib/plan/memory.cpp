#include "plan/memory.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "plan/first_fit.hpp"
#include "plan/launches.hpp"

namespace cudnnkit::detail {
namespace {

// Packing compares every pair of blocks, so a larger route keeps its provisional offsets.
constexpr std::size_t most_packed_steps = 2048;

// A buffer past the limit is refused anyway, and capping its size keeps the sums in range.
std::size_t room_for(const Buffer& buffer) {
  return round_up(std::min(buffer.bytes, max_device_bytes + 1), workspace_alignment);
}

// Memory that is in use from launch `first` to launch `last`.
struct Block {
  std::size_t* offset;
  std::size_t bytes;
  std::size_t first;
  std::size_t last;
};

// Calls `visit` on each view that the step reads from memory or writes to it.
template <class Visit>
void for_each_stored(const Step& step, const Visit& visit) {
  for_each_view(step.region.nodes, [&](const TensorView& view) {
    if (step.region.stores(view)) visit(view);
  });
}

std::vector<Block> blocks_of(Route& route) {
  std::vector<Block> blocks;
  std::vector<std::optional<std::size_t>> block_of(route.buffers.size());
  std::size_t i = 0;
  for (Step& step : route.steps) {
    if (step.launch == StepLaunch::own) ++i;
    blocks.push_back({&step.scratch_offset, step.scratch_bytes(), i, i});
    for_each_stored(step, [&](const TensorView& view) {
      if (view.role != Role::temporary) return;
      std::optional<std::size_t>& block = block_of[view.buffer];
      if (!block) {
        block = blocks.size();
        Buffer& buffer = route.buffers[view.buffer];
        blocks.push_back({&buffer.offset, room_for(buffer), i, i});
      }
      blocks[*block].last = i;
    });
  }
  return blocks;
}

// The largest first, each at the lowest offset that is free for all its life.
void pack(std::vector<Block> blocks) {
  std::stable_sort(blocks.begin(), blocks.end(),
                   [](const Block& a, const Block& b) { return a.bytes > b.bytes; });
  std::vector<Block> placed;  // By offset.
  for (const Block& block : blocks) {
    std::size_t offset = 0;
    for (const Block& other : placed) {
      if (offset + block.bytes <= *other.offset) break;
      if (other.last < block.first || other.first > block.last) continue;
      offset = std::max(offset, round_up(*other.offset + other.bytes, workspace_alignment));
    }
    *block.offset = offset;
    const auto is_above = [&](const Block& other) { return *other.offset > offset; };
    placed.insert(std::find_if(placed.begin(), placed.end(), is_above), block);
  }
}

// Moves the steps that run once to the front. What only they read need not be kept.
void hoist_setup(Route& route) {
  std::stable_partition(route.steps.begin(), route.steps.end(),
                        [](const Step& step) { return step.frequency == Frequency::once; });
  std::vector<bool> kept(route.buffers.size());
  for (const Step& step : route.steps) {
    if (step.frequency == Frequency::once) continue;
    for_each_stored(step, [&](const TensorView& view) { kept[view.buffer] = true; });
  }
  for (Step& step : route.steps) {
    for_each_view(step.region.nodes, [&](TensorView& view) {
      if (view.role != Role::cached || kept[view.buffer]) return;
      view.role = route.buffers[view.buffer].role = Role::temporary;
    });
  }
}

// Returns the total.
std::size_t place_cached_and_count(Route& route) {
  std::vector<bool> placed(route.buffers.size());
  route.cached_bytes = 0;
  for (const Step& step : route.steps) {
    for_each_stored(step, [&](const TensorView& view) {
      if (view.role != Role::cached || placed[view.buffer]) return;
      placed[view.buffer] = true;
      Buffer& buffer = route.buffers[view.buffer];
      buffer.offset = route.cached_bytes;
      route.cached_bytes =
          std::min(buffer.offset + round_up(buffer.bytes, workspace_alignment), beyond_any_memory);
    });
  }
  route.workspace_bytes = workspace_of(route.steps, route.buffers);
  return route.workspace_bytes + route.cached_bytes;
}

}  // namespace

std::vector<std::size_t> reserve_temporaries(const std::vector<Region>& regions, Buffers& buffers) {
  std::vector<std::size_t> last_use(buffers.size(), 0);
  for (std::size_t r = 0; r < regions.size(); ++r) {
    for_each_view(regions[r].nodes, [&](const TensorView& view) { last_use[view.buffer] = r; });
  }
  FirstFit workspace;
  std::vector<bool> placed(buffers.size());
  std::vector<std::vector<BufferId>> freed_after(regions.size());
  std::vector<std::size_t> tops;
  for (std::size_t r = 0; r < regions.size(); ++r) {
    for (const TensorView& output : writes_of(regions[r])) {
      Buffer& buffer = buffers[output.buffer];
      if (buffer.role != Role::temporary || buffer.bytes == 0 || placed[output.buffer]) continue;
      placed[output.buffer] = true;
      buffer.offset = workspace.take(room_for(buffer));
      freed_after[last_use[output.buffer]].push_back(output.buffer);
    }
    tops.push_back(workspace.top());
    for (const BufferId id : freed_after[r])
      workspace.give_back(buffers[id].offset, room_for(buffers[id]));
  }
  return tops;
}

std::size_t workspace_of(const std::vector<Step>& steps, const Buffers& buffers) {
  std::size_t end = 0;
  for (const Step& step : steps) {
    if (step.scratch_bytes() > 0) end = std::max(end, step.scratch_offset + step.scratch_bytes());
    for_each_stored(step, [&](const TensorView& view) {
      const Buffer& buffer = buffers[view.buffer];
      if (view.role == Role::temporary)
        end = std::max(end, buffer.offset + round_up(buffer.bytes, workspace_alignment));
    });
  }
  return end;
}

void assign_memory(Route& route, std::size_t cap) {
  const std::size_t provisional = place_cached_and_count(route);
  if (route.steps.size() > most_packed_steps || provisional > max_device_bytes) return;
  const auto packs_within = [&](Route packed_route, std::size_t bytes) {
    pack(blocks_of(packed_route));
    if (place_cached_and_count(packed_route) > bytes) return false;
    route = std::move(packed_route);
    return true;
  };
  Route hoisted = route;
  hoist_setup(hoisted);
  Route shared = hoisted;
  share_launches(shared);
  const auto shares = [](const Step& step) { return step.launch != StepLaunch::own; };
  if (std::none_of(shared.steps.begin(), shared.steps.end(), shares) ||
      !packs_within(std::move(shared), cap))
    packs_within(std::move(hoisted), provisional);
}

}  // namespace cudnnkit::detail
