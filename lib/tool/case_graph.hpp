#pragma once

#include <cudnnkit/graph.hpp>

#include "tool/case_grammar.hpp"

namespace cudnnkit::detail {

// Goes through the public API, so that a case line meets the same rules as a program does.
Graph build_graph(Fields& fields, const Outline& outline);

}  // namespace cudnnkit::detail
