#include "ops/tf32_part.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Tf32Half) {
  static const auto& names = list_names("high finite_high low");
  return names;
}

}  // namespace cudnnkit::detail
