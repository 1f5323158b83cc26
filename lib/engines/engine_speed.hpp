#pragma once

#include <optional>
#include <string>

#include "engines/engine_rules.hpp"

// Which engines are known to be slow on a problem, although cuDNN's heuristics may list them first.
namespace cudnnkit::detail {

// Of an engine for a convolution.
Method method_of(const GraphFacts& graph, const EngineFacts& engine);

// Why another route would be many times faster than this engine; empty if that is not known.
std::optional<std::string> slowness(const GraphFacts& graph, const EngineFacts& engine);

// Whether an engine that uses tensor cores, if there is one, should be many times faster.
bool wastes_tensor_cores(const GraphFacts& graph, const EngineFacts& engine);

// Whether an engine for a true-f32 convolution has tiles so large that they leave the card idle, or
// so small that it loads its operands too often.
bool has_unfit_tile(const GraphFacts& graph, const EngineFacts& engine);

// Whether the engine is made for convolutions of another shape, so that others should go first.
// These rules come from timing the heuristics' first choices on Hopper, and apply from Ampere on.
bool is_poor_fit(const GraphFacts& graph, const EngineFacts& engine);

// Whether the fastest engine for a convolution's groups should be one that compiles at run time.
// Mostly only the fallback list has those.
bool wants_compiled_groups(const GraphFacts& graph);

// Whether an engine that compiles at run time should give way to a precompiled one.
bool prefers_precompiled(const GraphFacts& graph);

}  // namespace cudnnkit::detail
