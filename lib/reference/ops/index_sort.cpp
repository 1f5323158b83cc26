#include <algorithm>

#include "reference/definition.hpp"
#include "reference/indices.hpp"

namespace cudnnkit::detail {

Definition define(const IndexSort& op, const Application& application) {
  const auto line = [&op, &given = *application.operands[0]](const Dims& /*index*/) {
    const std::int64_t count = given.dims[0];
    std::vector<std::int64_t> keys;
    for (std::int64_t i = 0; i < count; ++i) {
      const Estimate each = given.at(Dims{i});
      keys.push_back(
          op.run > 1 ? static_cast<std::int64_t>(each.exact())
                     : place_of(op.out_of_range, each.value, op.size) << position_bits(count) | i);
    }
    for (std::int64_t begin = 0; begin < count; begin += op.merged_run())
      std::sort(keys.begin() + begin, keys.begin() + std::min(count, begin + op.merged_run()));
    std::vector<Estimate> sorted(keys.size());
    std::transform(keys.begin(), keys.end(), sorted.begin(),
                   [](std::int64_t key) { return exactly(key); });
    return sorted;
  };
  return {{}, 1, 0, line};
}

}  // namespace cudnnkit::detail
