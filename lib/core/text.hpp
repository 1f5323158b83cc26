#pragma once

#include <cstddef>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/error.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Composing messages.
namespace cudnnkit::detail {

void append(std::string& out, std::string_view text);
void append(std::string& out, double number);
void append(std::string& out, const Dims& dims);
void append(std::string& out, DataType type);

template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
void append(std::string& out, T number) {
  static_assert(!std::is_same_v<T, char>, "pass a string");
  out += std::to_string(number);
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, cat(parts...));
}

template <class... Parts>
[[noreturn]] void invalid(const Parts&... parts) {
  fail(ErrorKind::invalid_problem, parts...);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string lower_case(std::string_view text);
// "1536 bytes (1.5 KiB)".
std::string bytes_text(std::size_t bytes);
// The shortest text that reads back as the same double.
std::string exact_text(double number);
// "Did you mean X?" for a near miss, else the list of choices.
std::string suggestion(std::string_view word, const std::vector<std::string>& choices);

}  // namespace cudnnkit::detail
