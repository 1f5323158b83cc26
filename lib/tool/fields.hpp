#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/names.hpp"

namespace cudnnkit::detail {

// The position of `word`, or of its usual spelling, in `choices`. Throws with a suggestion.
std::size_t choose(std::string_view key, std::string_view word,
                   const std::vector<std::string>& choices);

// A case line taken apart: an operation, then key=value pairs.
// Each getter is empty for an absent key, and throws invalid_problem for a bad value.
class Fields {
 public:
  explicit Fields(std::string_view line);

  const std::string& operation() const { return operation_; }
  std::vector<std::string> keys() const;
  bool has(std::string_view key) const;

  std::optional<Dims> dims(std::string_view key);
  std::optional<std::int64_t> integer(std::string_view key);
  std::optional<double> number(std::string_view key);
  std::optional<std::size_t> bytes(std::string_view key);
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& choices);
  template <class Enum>
  std::optional<Enum> named(std::string_view key) {
    const std::optional<std::size_t> index = choice(key, names_of(Enum{}));
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }
  bool flag(std::string_view key) { return choice(key, {"0", "1"}).value_or(0) == 1; }
  std::vector<std::string> list(std::string_view key);

  // The line, with each value that has been read in its canonical spelling.
  std::string text() const;

 private:
  struct Field {
    std::string key;
    std::string value;
  };

  void add(const std::string& key, std::string_view value);
  std::string* value_of(std::string_view key);

  std::string operation_;
  std::vector<Field> fields_;
};

}  // namespace cudnnkit::detail
