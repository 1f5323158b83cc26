#include "engines/engine_search.hpp"

#include <doctest/doctest.h>

#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("tuning is offered other tile sizes than the heuristics give, but no texture loads") {
  const Route route = test::replayed("wgrad x=2x8x12x12 w=8x8x3x3 forbid=glue");
  EngineRequest request;
  request.breadth = Breadth::tuning;
  EngineSearch search(route.steps.at(0).plan.value().config().graph(), request);
  std::set<std::int64_t> tile_sizes;
  while (const auto plan = search.next()) {
    const EngineFacts engine = facts_of(plan->config());
    if (!engine.has(CUDNN_KNOB_TYPE_USE_TEX)) continue;
    for (const backend::KnobChoice& knob : engine.knobs) {
      if (knob.type == CUDNN_KNOB_TYPE_USE_TEX) CHECK(knob.value != 1);
      if (knob.type == CUDNN_KNOB_TYPE_TILE_SIZE) tile_sizes.insert(knob.value);
    }
  }
  CHECK(tile_sizes.size() > 4);
}

}  // namespace
}  // namespace cudnnkit::detail
