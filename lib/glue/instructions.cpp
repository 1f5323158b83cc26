#include "glue/instructions.hpp"

#include "core/names.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Instructions) {
  static const auto& names = list_names("scalar volta turing");
  return names;
}

Instructions instructions_for(DataType operands, ComputeCapability card) {
  const int sm = sm_number(card);
  if (!is_half(operands) || sm < traits_of(operands).tensor_cores_from) return Instructions::scalar;
  return sm < 75 ? Instructions::volta : Instructions::turing;
}

}  // namespace cudnnkit::detail
