#include "check/values.hpp"

#include <cmath>

#include "core/names.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Values) {
  static const auto& names = list_names("usual large tiny constant negative non_finite");
  return names;
}

Exact random_element(DataType type, Values values, InputOrder order, Random& random) {
  constexpr double rare = 0.004;
  const double unit = random.unit();
  const double usual = 2 * unit - 1;
  if (type == DataType::boolean) return unit < 0.75 ? 1 : 0;
  if (is_integer(type)) {
    return values == Values::large
               ? std::ldexp(static_cast<Exact>(usual), static_cast<int>(bits_of(type)) - 1) +
                     4 * random.unit()
               : 4 * usual;
  }
  const bool is_first = order == InputOrder::first && is_real(type);
  switch (values) {
    case Values::large:
      return usual * (is_first && type != f16 && random.chance(rare) ? 1e8 : 100);
    case Values::tiny:
      return usual * 1e-3;
    case Values::constant:
      return is_first ? 1234.567 : usual;
    case Values::negative:
      return is_first ? 8 * usual - 100 : usual;
    case Values::non_finite:
      return is_first && random.chance(rare) ? random.pick({std::nan(""), HUGE_VAL, -HUGE_VAL})
                                             : usual;
    case Values::usual:
      break;
  }
  return usual;
}

}  // namespace cudnnkit::detail
