#pragma once

#include "choose/choices.hpp"
#include "core/lru.hpp"
#include "store/plan_store.hpp"

namespace cudnnkit::detail {

// The choices that a cache holds in memory. Threads may share it.
using ChoiceMemory = SharedLru<Choice>;

// Keeps choices in memory, and in the store if there is one. One that cannot be written is only
// raced again.
class ChoiceStore final : public Choices {
 public:
  // `setting` tells this card, stack and policy from others.
  ChoiceStore(const std::string& setting, ChoiceMemory& memory, const PlanStore* store);

  std::optional<Choice> find(const std::string& key) override;
  void remember(const std::string& key, const Choice& choice) override;

 private:
  std::string prefix_;
  ChoiceMemory& memory_;
  const PlanStore* store_;
};

}  // namespace cudnnkit::detail
