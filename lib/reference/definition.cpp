#include "reference/definition.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {

Definition definition_of(const Operator& op, const Application& application) {
#define CK_DEFINE(Class) \
  if (typeid(op) == typeid(Class)) return define(static_cast<const Class&>(op), application);
  CK_OPERATORS(CK_DEFINE)
#undef CK_DEFINE
  fail(ErrorKind::invalid_use, op.name(), " is missing from the list of operators.");
}

}  // namespace cudnnkit::detail
