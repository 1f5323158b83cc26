#pragma once

#include <cudnnkit/report.hpp>
#include <string>

// The parts of a report's text.
namespace cudnnkit::detail {

// What a step computes, with its layer and its tensors.
std::string subject_of(const Report::Step& step);
// Whose kernel it is, and what else is known of it.
std::string facts_of(const Report::Step& step);

}  // namespace cudnnkit::detail
