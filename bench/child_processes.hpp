#pragma once

#include "results.hpp"

// The measurements that need a new process.
namespace cudnnkit::bench {

// One process builds the case's plan into an empty store, and later ones load it.
CaseResult build_against_load(const std::string& line);

// What each of those processes does. Prints the milliseconds, and whether the plan was loaded.
void compile_with_store(const std::string& line, const std::string& directory);

CompileCost measure_compile_cost();

}  // namespace cudnnkit::bench
