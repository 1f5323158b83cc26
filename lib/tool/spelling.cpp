#include "tool/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

// clang-format off
constexpr Pair signs[] = {
    {"\u00d7", "x"}, {"\u2715", "x"}, {"\u2a2f", "x"},
    {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2009", " "}, {"\u202f", " "},
    {"\u3000", " "}, {"\t", " "}, {"\r", " "}, {"\n", " "}, {"\f", " "}, {"\v", " "},
    {"\u2212", "-"}, {"\u2013", "-"}, {"\uff1d", "="}, {"\uff0c", ","},
    {"\ufeff", ""}, {"\u200b", ""}, {"\u200e", ""}, {"\u200f", ""},
    {"\"", ""}, {"'", ""}, {"`", ""},
    {"\u2018", ""}, {"\u2019", ""}, {"\u201c", ""}, {"\u201d", ""},
    // Latin-1 and Windows-1252.
    {"\xd7", "x"}, {"\xa0", " "}};

constexpr Pair synonyms[] = {
    {"float", "f32"}, {"float32", "f32"}, {"fp32", "f32"}, {"single", "f32"},
    {"half", "f16"}, {"float16", "f16"}, {"fp16", "f16"}, {"bfloat16", "bf16"},
    {"double", "f64"}, {"float64", "f64"}, {"fp64", "f64"},
    {"packed", "nchw"}, {"ncw", "nchw"}, {"ncdhw", "nchw"}, {"kcrs", "nchw"}, {"oihw", "nchw"},
    {"channels_last", "nhwc"}, {"nwc", "nhwc"}, {"ndhwc", "nhwc"}, {"krsc", "nhwc"},
    {"ohwi", "nhwc"}, {"avg", "average"}, {"silu", "swish"},
    {"silu_backward", "swish_backward"},
    {"true", "1"}, {"yes", "1"}, {"on", "1"}, {"false", "0"}, {"no", "0"}, {"off", "0"}};

constexpr std::pair<std::string_view, double> units[] = {
    {"", 1}, {"b", 1}, {"bytes", 1}, {"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9},
    {"k", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20}, {"mib", 0x1p20},
    {"g", 0x1p30}, {"gib", 0x1p30}};
// clang-format on

template <class Number>
Number read_as(std::string_view key, std::string_view text, std::string_view wanted) {
  const bool plus = text.size() > 1 && text[0] == '+' && text[1] != '-';
  const char* const end = text.data() + text.size();
  Number number{};
  const auto [stop, error] = std::from_chars(text.data() + (plus ? 1 : 0), end, number);
  if (error == std::errc::result_out_of_range) {
    invalid(key, ": ", shown(text), " is too large or too small for 64 bits.");
  }
  if (error == std::errc{} && stop != end && *stop == ' ') {
    invalid(key, ": ", shown(trimmed(text.substr(stop - text.data()))),
            " is left over after the value. Write each setting as key=value, and start a comment "
            "with #.");
  }
  if (error != std::errc{} || stop != end) invalid(key, ": ", shown(text), " is not ", wanted, ".");
  return number;
}

bool is_bracketed(std::string_view text) {
  if (text.size() < 2) return false;
  const std::size_t kind = std::string_view("[({").find(text.front());
  return kind != std::string_view::npos && text.back() == "])}"[kind];
}

// Python writes a tuple of one as (3,).
std::string_view without_brackets(std::string_view text) {
  if (!is_bracketed(text)) return text;
  text = trimmed(text.substr(1, text.size() - 2));
  if (!text.empty() && text.back() == ',') text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    const std::string_view part = trimmed(text.substr(begin, end - begin));
    if (separator != ' ' || !part.empty()) parts.push_back(part);
    begin = end + 1;
  }
  return parts;
}

}  // namespace

std::string plain_text(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto* const sign = std::find_if(
        std::begin(signs), std::end(signs),
        [&](const Pair& each) { return text.substr(0, each.first.size()) == each.first; });
    const bool known = sign != std::end(signs);
    out += known ? sign->second : text.substr(0, 1);
    text.remove_prefix(known ? sign->first.size() : 1);
  }
  return lower_case(out);
}

std::string_view trimmed(std::string_view text, std::string_view unwanted) {
  const std::size_t first = text.find_first_not_of(unwanted);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(unwanted) - first + 1);
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 60;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "\"";
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      out += c;
    } else {
      out += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
    }
  }
  return out + (text.size() > longest ? "...\"" : "\"");
}

std::string_view usual_word(std::string_view word) {
  for (const auto& [synonym, usual] : synonyms) {
    if (word == synonym) return usual;
  }
  return word;
}

std::int64_t read_integer(std::string_view key, std::string_view text) {
  return read_as<std::int64_t>(key, text, "a whole number");
}

double read_number(std::string_view key, std::string_view text) {
  const auto number = read_as<double>(key, text, "a number such as 0.5 or 1e-3");
  if (!std::isfinite(number)) invalid(key, ": ", shown(text), " is not a finite number.");
  return number;
}

std::size_t read_bytes(std::string_view key, std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  for (const auto& [name, scale] : units) {
    if (digits == 0 || name != trimmed(text.substr(digits))) continue;
    const double bytes = read_number(key, text.substr(0, digits)) * scale;
    if (bytes >= 0x1p53) invalid(key, ": ", shown(text), " is too large. For no cap, omit it.");
    if (scale > 1 || bytes == std::floor(bytes)) return static_cast<std::size_t>(bytes);
  }
  invalid(key, ": ", shown(text), " is not a size in bytes. Write 0, 4096, 64KiB, 8MiB or 1GiB.");
}

Dims read_dims(std::string_view key, std::string_view text) {
  const std::string_view inner = without_brackets(text);
  // One kind of separator only, so that 1,024x8 is never read as three sizes.
  char separator = is_bracketed(text) ? ' ' : 'x';
  for (const char each : {',', '*', 'x'}) {
    if (inner.find(each) != std::string_view::npos) separator = each;
  }
  const std::vector<std::string_view> parts = split(inner, separator);
  if (parts.empty() || parts.size() > Dims::max_rank) {
    invalid(key, ": it has ", parts.size(), " values, but the rank must be from 1 to ",
            Dims::max_rank, ".");
  }
  Dims dims;
  for (const std::string_view part : parts) {
    if (part.empty()) invalid(key, ": a number is missing in ", shown(text), ".");
    if (separator == ',' && part.size() > 1 && part[0] == '0') {
      invalid(key, ": ", shown(text), " seems to have a thousands separator. Leave it out.");
    }
    dims.push_back(read_as<std::int64_t>(
        key, part, "a whole number. Write a list as 1x3x8x8 or [1,3,8,8], with plain digits"));
  }
  return dims;
}

std::vector<std::string> read_list(std::string_view key, std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view item : split(without_brackets(text), ',')) {
    if (item.empty()) invalid(key, ": an item is missing in ", shown(text), ".");
    if (item.find(' ') != std::string_view::npos) {
      invalid(key, ": ", shown(item), " is more than one word. Put commas between the items.");
    }
    items.emplace_back(item);
  }
  return items;
}

}  // namespace cudnnkit::detail
