#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <string>
#include <string_view>
#include <vector>

// Text as people type, paste and save it.
namespace cudnnkit::detail {

// In lower case, with typographic signs and spaces made plain, and quotation marks dropped.
std::string plain_text(std::string_view text);
std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t\r\f\v");
// In quotes, cut short, and with odd bytes as \xNN, so that a message can show it.
std::string shown(std::string_view text);
// The project's word for a common synonym, such as f16 for half; else the word itself.
std::string_view usual_word(std::string_view word);

// Each reads plain text, and throws invalid_problem with a message that starts with `key`.
std::int64_t read_integer(std::string_view key, std::string_view text);
double read_number(std::string_view key, std::string_view text);
std::size_t read_bytes(std::string_view key, std::string_view text);
// 1x3x8, 1*3*8, 1,3,8, [1, 3, 8] or (1 3 8).
Dims read_dims(std::string_view key, std::string_view text);
std::vector<std::string> read_list(std::string_view key, std::string_view text);

}  // namespace cudnnkit::detail
