#include "ops/registry.hpp"

#include "ops/all.hpp"

namespace cudnnkit::detail {

std::vector<std::shared_ptr<Operator>> all_operators() {
#define CK_MAKE(Class) std::make_shared<Class>(),
  return {CK_OPERATORS(CK_MAKE)};
#undef CK_MAKE
}

std::shared_ptr<Operator> new_operator(std::string_view name) {
  for (const std::shared_ptr<Operator>& op : all_operators()) {
    if (op->name() == name) return op;
  }
  return nullptr;
}

}  // namespace cudnnkit::detail
