#pragma once

#include <chrono>

#include "contender.hpp"
#include "results.hpp"

namespace cudnnkit::bench {

// The group of a case from a file.
Group group_of(const std::string& line);

// Builds the group's contenders for the case, checks each, and times those that are right.
CaseResult race(const std::string& line, Group group, std::chrono::milliseconds tuning);

// Fills in the entry's error, and its status and report if the result is wrong.
void check_result(Arena& arena, const Contender& contender, Entry& entry);

inline double milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace cudnnkit::bench
