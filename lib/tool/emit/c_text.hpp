#pragma once

#include <cudnnkit/dims.hpp>
#include <string>
#include <string_view>

// Pieces of C source. Whatever a name holds, it stays text.
namespace cudnnkit::detail {

std::string c_string(std::string_view text);
// For the inside of a comment, on one line.
std::string c_remark(std::string_view text);
// Lines of a block comment, each starting " * ".
std::string c_paragraph(std::string_view text);
// Makes a floating constant of what `exact_text` gives.
std::string c_floating(const std::string& number);
// "1, 3, 8".
std::string c_list(const Dims& values);

}  // namespace cudnnkit::detail
