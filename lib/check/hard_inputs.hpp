#pragma once

// The inputs on which the self-check tries an engine, where small random numbers will not do.
// Each function sets the samples of a graph's inputs.

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// Random lengths would take an engine outside its tensors, and random statistics would overflow.
void give_attention_samples(GraphData& graph, const Node& attention);

// Gives every score about -40, where an engine that lets a padded key count as 0 overflows. Returns
// false if q and k cannot be set so.
bool give_negative_scores(GraphData& graph, const Node& attention);

// Scatters NaNs and infinities over the first operand, so that a result depends on none, on one or
// on several.
void give_non_finite_data(GraphData& graph, const Node& product, std::int64_t terms);

// Makes the sums, and what is added to them, about as large as f16 can hold. An engine that rounds
// to f16 on the way then gives infinities for finite results.
void give_sums_near_overflow(GraphData& graph, const Node& product, std::int64_t terms);

}  // namespace cudnnkit::detail
