#include "tool/emit/c_text.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

char octal_digit(unsigned value) { return static_cast<char>('0' + value % 8); }

}  // namespace

std::string c_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // Two question marks would start a trigraph.
    if (c == '"' || c == '\\' || c == '?') {
      out += {'\\', c};
    } else if (is_printable(c)) {
      out += c;
    } else {
      out += {'\\', octal_digit(byte / 64), octal_digit(byte / 8), octal_digit(byte)};
    }
  }
  return out + "\"";
}

std::string c_remark(std::string_view text) {
  std::string out;
  char last = ' ';
  for (const char c : text) {
    const std::string pair{last, c};
    if (pair == "*/" || pair == "/*" || pair == "??") out += ' ';
    last = is_printable(c) && c != '\\' ? c : '_';
    out += last;
  }
  return out;
}

std::string c_paragraph(std::string_view text) {
  constexpr std::size_t width = 96;
  const std::string remark = c_remark(text);
  std::string out;
  for (std::string_view rest = remark; !rest.empty();) {
    const std::size_t end = rest.size() > width ? rest.rfind(' ', width) : std::string_view::npos;
    out += cat(" * ", rest.substr(0, end), "\n");
    rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
  }
  return out;
}

std::string c_floating(const std::string& number) {
  if (number == "inf") return "INFINITY";
  if (number == "-inf") return "-INFINITY";
  if (number.find("nan") != std::string::npos) return "NAN";
  return number.find_first_of(".e") == std::string::npos ? number + ".0" : number;
}

std::string c_list(const Dims& values) {
  std::string out;
  for (const std::int64_t value : values) out += cat(out.empty() ? "" : ", ", value);
  return out;
}

}  // namespace cudnnkit::detail
