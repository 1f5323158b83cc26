#include "core/log.hpp"

#include <cctype>
#include <cstdio>
#include <cstdlib>

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

LogLevel level_of_variable() {
  const char* const variable = std::getenv("CUDNNKIT_LOG");
  const std::string_view value = variable != nullptr ? variable : "";
  if (value.empty() || value == "0") return LogLevel::off;
  if (value == "1") return LogLevel::routes;
  if (value == "2") return LogLevel::calls;
  fail(ErrorKind::invalid_use, "CUDNNKIT_LOG is \"", value,
       "\". Set it to 1 for routes, 2 for cuDNN's calls too, or 0.");
}

}  // namespace

bool logs(LogLevel level) {
  static const LogLevel wanted = level_of_variable();
  return wanted >= level;
}

void log(const std::vector<std::string>& lines) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::string& line : lines) {
    text += "cudnnkit: ";
    for (const char c : line) {
      const auto byte = static_cast<unsigned char>(c);
      text += std::iscntrl(byte) != 0 ? std::string{'\\', 'x', digits[byte / 16], digits[byte % 16]}
                                      : std::string{c};
    }
    text += '\n';
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace cudnnkit::detail
