#include <algorithm>

#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const SortedSums& op, const Application& application) {
  const Operand& keys = *application.operands[1];
  const int bits = position_bits(keys.dims[0]);
  std::vector<std::int64_t> places;
  std::vector<std::int64_t> positions;
  for (std::int64_t i = 0; i < keys.dims[0]; ++i) {
    const auto key = static_cast<std::int64_t>(keys.at(Dims{i}).exact());
    places.push_back(key >> bits);
    positions.push_back(key - (places.back() << bits));
  }
  const auto element = [=, &op](Dims index) {
    const Operands& in = application.operands;
    const auto [first, last] = std::equal_range(places.begin(), places.end(), index[op.axis]);
    const bool of_places = op.of == SortedSums::Of::places;
    std::int64_t entry = of_places ? first - places.begin() : index[op.axis] * op.chunk;
    const std::int64_t end = of_places ? last - places.begin() : entry + op.chunk;
    Sum sum;
    while (entry < end && places[entry] == places[end - 1]) {
      const bool takes_chunk = in.size() > 2 && entry % op.chunk == 0 && entry + op.chunk <= end;
      index[op.axis] = takes_chunk ? entry / op.chunk : positions[entry];
      sum.add(in[takes_chunk ? 2 : 0]->at(index));
      entry += takes_chunk ? op.chunk : 1;
    }
    return sum.result(application.tolerance);
  };
  return {element, 1 + per_result(application, element_count(application.operands[0]->dims))};
}

}  // namespace cudnnkit::detail
