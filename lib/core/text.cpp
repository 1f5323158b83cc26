#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "core/names.hpp"

namespace cudnnkit::detail {
namespace {

// Edits, with a swap of neighbours counted as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

// to_chars, since printf would follow the host program's locale.
template <class... Format>
std::string number_text(double number, Format... format) {
  std::array<char, 40> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number, format...).ptr};
}

}  // namespace

void append(std::string& out, std::string_view text) { out += text; }

void append(std::string& out, double number) {
  out += number_text(number, std::chars_format::general, 4);
}

void append(std::string& out, const Dims& dims) {
  out += '[';
  for (std::size_t i = 0; i < dims.size(); ++i) out += (i > 0 ? "," : "") + std::to_string(dims[i]);
  out += ']';
}

void append(std::string& out, DataType type) { out += name_of(type); }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string bytes_text(std::size_t bytes) {
  auto scaled = static_cast<double>(bytes);
  const char* unit = nullptr;
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (scaled < 1024) break;
    scaled /= 1024;
    unit = larger;
  }
  return unit == nullptr ? cat(bytes, " bytes") : cat(bytes, " bytes (", scaled, " ", unit, ")");
}

std::string exact_text(double number) { return number_text(number); }

std::string suggestion(std::string_view word, const std::vector<std::string>& choices) {
  constexpr std::size_t longest_word = 64;
  word = word.substr(0, longest_word);
  const std::string* best = nullptr;
  std::size_t best_cost = std::max<std::size_t>(2, word.size() / 3 + 1);
  for (const std::string& choice : choices) {
    const std::size_t shared = std::min(word.size(), choice.size());
    const bool prefix = shared >= 3 && word.substr(0, shared) == choice.substr(0, shared);
    const std::size_t cost = prefix ? 1 : edit_distance(word, choice);
    if (cost < best_cost) {
      best = &choice;
      best_cost = cost;
    }
  }
  return best != nullptr ? cat("Did you mean ", *best, "?")
                         : cat("The choices are ", join(choices), ".");
}

}  // namespace cudnnkit::detail
