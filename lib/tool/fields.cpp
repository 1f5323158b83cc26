#include "tool/fields.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {
namespace {

// Spreadsheets and lists put these between the fields.
constexpr std::string_view between_fields = " ,;";

struct Cut {
  std::string_view before;
  std::string_view last_word;
};

// A value may hold spaces, so it ends only where the next key begins.
Cut cut_last_word(std::string_view text) {
  text = trimmed(text);
  const std::size_t start = text.find_last_of(between_fields) + 1;
  return {trimmed(text.substr(0, start), between_fields), text.substr(start)};
}

}  // namespace

std::size_t choose(std::string_view key, std::string_view word,
                   const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), usual_word(word));
  if (found == choices.end()) {
    // One character is a near miss of any other.
    invalid(
        key, ": ", shown(word), " is not known. ",
        word.size() > 1 ? suggestion(word, choices) : cat("The choices are ", join(choices), "."));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

Fields::Fields(std::string_view line) {
  const std::string plain = plain_text(line.substr(0, line.find('#')));
  std::string_view rest = plain;
  std::optional<std::string> key;
  const auto take = [&](std::string_view text) {
    if (key) {
      add(*key, text);
    } else {
      operation_ = text;
    }
  };
  for (std::size_t sign = rest.find('='); sign != std::string_view::npos; sign = rest.find('=')) {
    const Cut cut = cut_last_word(rest.substr(0, sign));
    if (cut.last_word.empty()) invalid("an = has no key before it. Write key=value, as in a=2x3.");
    take(cut.before);
    key = cut.last_word;
    rest.remove_prefix(sign + 1);
  }
  take(trimmed(rest, between_fields));

  if (operation_.empty()) {
    invalid("a case starts with its operation, as in: matmul a=2x3 b=3x4");
  }
  if (const std::size_t space = operation_.find(' '); space != std::string::npos) {
    invalid(shown(operation_),
            " is not one operation. After it come key=value pairs, as in: ", "matmul a=2x3 b=3x4");
  }
}

void Fields::add(const std::string& key, std::string_view value) {
  if (value.empty()) {
    invalid(shown(key), " has no value. Write key=value, with a space before the next key.");
  }
  if (has(key)) invalid(shown(key), " is given twice. Keep one; a list goes in one value.");
  fields_.push_back({key, std::string(value)});
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> keys;
  for (const Field& field : fields_) keys.push_back(field.key);
  return keys;
}

bool Fields::has(std::string_view key) const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [&](const Field& field) { return field.key == key; });
}

std::string* Fields::value_of(std::string_view key) {
  for (Field& field : fields_) {
    if (field.key == key) return &field.value;
  }
  return nullptr;
}

std::optional<Dims> Fields::dims(std::string_view key) {
  std::string* const value = value_of(key);
  if (value == nullptr) return std::nullopt;
  const Dims dims = read_dims(key, *value);
  value->clear();
  for (const std::int64_t size : dims) *value += cat(value->empty() ? "" : "x", size);
  return dims;
}

std::optional<std::int64_t> Fields::integer(std::string_view key) {
  std::string* const value = value_of(key);
  if (value == nullptr) return std::nullopt;
  const std::int64_t integer = read_integer(key, *value);
  *value = cat(integer);
  return integer;
}

std::optional<double> Fields::number(std::string_view key) {
  std::string* const value = value_of(key);
  if (value == nullptr) return std::nullopt;
  const double number = read_number(key, *value);
  *value = exact_text(number);
  return number;
}

std::optional<std::size_t> Fields::bytes(std::string_view key) {
  std::string* const value = value_of(key);
  if (value == nullptr || *value == "none") return std::nullopt;
  const std::size_t bytes = read_bytes(key, *value);
  std::size_t count = bytes;
  const char* unit = "";
  for (const char* larger : {"KiB", "MiB", "GiB"}) {
    if (count == 0 || count % 1024 != 0) break;
    count /= 1024;
    unit = larger;
  }
  *value = cat(count, unit);
  return bytes;
}

std::optional<std::size_t> Fields::choice(std::string_view key,
                                          const std::vector<std::string>& choices) {
  std::string* const value = value_of(key);
  if (value == nullptr) return std::nullopt;
  const std::size_t index = choose(key, *value, choices);
  *value = choices[index];
  return index;
}

std::vector<std::string> Fields::list(std::string_view key) {
  std::string* const value = value_of(key);
  if (value == nullptr) return {};
  std::vector<std::string> items = read_list(key, *value);
  *value = join(items, ",");
  return items;
}

std::string Fields::text() const {
  std::string text = operation_;
  for (const Field& field : fields_) text += cat(" ", field.key, "=", field.value);
  return text;
}

}  // namespace cudnnkit::detail
