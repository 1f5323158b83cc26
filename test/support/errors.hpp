#pragma once

#include <doctest/doctest.h>

#include <cudnnkit/error.hpp>
#include <initializer_list>
#include <string>

namespace cudnnkit::test {

inline void expect_words(const std::string& text, std::initializer_list<std::string> words,
                         const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  for (const std::string& word : words) {
    INFO(std::string(file), ":", line, ": wanted \"", word, "\" in: ", text);
    CHECK(text.find(word) != std::string::npos);
  }
}

// Checks that `work` throws an Error of this kind whose message has every word. Returns the
// message.
template <class Work>
std::string expect_error(ErrorKind kind, std::initializer_list<std::string> words, Work&& work,
                         const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  try {
    static_cast<void>(work());
  } catch (const Error& error) {
    std::string message = error.what();
    expect_words(message, words, file, line);
    INFO(std::string(file), ":", line, ": ", message);
    CHECK(error.kind() == kind);
    return message;
  }
  ADD_FAIL_CHECK_AT(file, line, "no error was thrown");
  return {};
}

}  // namespace cudnnkit::test
