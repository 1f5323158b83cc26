#pragma once

#include "engines/engine_search.hpp"

namespace cudnnkit::detail {

// What won the race for a region.
struct Choice {
  std::string path{};                     // That of a Candidate, or empty for the first row.
  std::optional<EngineSetting> engine{};  // For its product, unless that keeps its first engine.
};

// Where choices are remembered, for one card, stack and policy.
class Choices {
 public:
  Choices() = default;
  Choices(const Choices&) = delete;
  Choices& operator=(const Choices&) = delete;
  virtual ~Choices() = default;

  virtual std::optional<Choice> find(const std::string& key) = 0;
  virtual void remember(const std::string& key, const Choice& choice) = 0;
};

}  // namespace cudnnkit::detail
