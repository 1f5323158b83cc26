#pragma once

#include <cstddef>
#include <string>

namespace cudnnkit::detail {

// Reads a file that a person saved, as UTF-8 with no byte-order mark; UTF-16 is converted.
// Throws invalid_problem if it cannot be read or is longer than `max_bytes`.
std::string read_text_file(const std::string& path, std::size_t max_bytes);

// The same conversion for bytes already in memory.
std::string decode_text(const std::string& bytes);

}  // namespace cudnnkit::detail
