#include "store/choice_store.hpp"

#include "choose/tables.hpp"
#include "core/key.hpp"
#include "cublas/matmul.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {

ChoiceStore::ChoiceStore(const std::string& setting, ChoiceMemory& memory, const PlanStore* store)
    : prefix_(Key().add(std::string("choice"), tables_revision, cublas_version(), setting).bytes()),
      memory_(memory),
      store_(store) {}

std::optional<Choice> ChoiceStore::find(const std::string& key) {
  std::optional<Choice> choice = memory_.find(prefix_ + key);
  if (choice || store_ == nullptr) return choice;
  if (const std::optional<std::string> bytes = store_->read(prefix_ + key))
    choice = decode_choice(*bytes);
  if (choice) memory_.insert(prefix_ + key, *choice);
  return choice;
}

void ChoiceStore::remember(const std::string& key, const Choice& choice) {
  memory_.insert(prefix_ + key, choice);
  if (store_ != nullptr) store_->write(prefix_ + key, encode_choice(choice));
}

}  // namespace cudnnkit::detail
