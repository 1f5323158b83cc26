#include <limits>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/indices.hpp"

namespace cudnnkit::detail {

Definition define(const Gather& op, const Application& application) {
  return {[&op, axis = static_cast<std::size_t>(op.axis), &x = *application.operands[0],
           &indices = *application.operands[1]](const Dims& index) {
    const std::size_t end = axis + indices.dims.size();
    const Estimate chosen = indices.at(sublist(index, axis, end));
    // An index that is off by less than a half still rounds to the same slice.
    if (!(chosen.noise < 0.5)) return Estimate{0, std::numeric_limits<double>::infinity()};
    const std::int64_t slice = place_of(op.out_of_range, chosen.value, x.dims[axis]);
    if (slice == x.dims[axis]) return Estimate{};
    Dims place = sublist(index, 0, axis);
    place.push_back(slice);
    for (const std::int64_t each : sublist(index, end, index.size())) place.push_back(each);
    return x.at(place);
  }};
}

}  // namespace cudnnkit::detail
