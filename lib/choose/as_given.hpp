#pragma once

#include "choose/engine_finder.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {

// Why the subgraph that `region` holds should not run as it was given; empty if it should.
// `top` is the workspace that intermediates hold.
Refusal why_not_as_given(const Region& region, const Buffers& buffers, std::size_t top,
                         EngineFinder& engines);

// For the error of a subgraph that has neither an engine nor a decomposition.
std::string lack_of_fallback(const Subgraph& subgraph, const backend::Target& target);

}  // namespace cudnnkit::detail
