#pragma once

#include <string>
#include <vector>

namespace cudnnkit::detail {

// The values of CUDNNKIT_LOG. Each includes those before it.
enum class LogLevel { off, routes, calls };

// Reads the variable once. Throws invalid_use if it holds no level.
bool logs(LogLevel level);

// Writes the lines to standard error in one piece. Control characters are escaped, so that a name
// cannot start a line of its own.
void log(const std::vector<std::string>& lines);

}  // namespace cudnnkit::detail
