#include <limits>
#include <map>
#include <memory>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/indices.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const Scatter& op, const Application& application) {
  const Operands& in = application.operands;
  const Operand* const base = in.size() == 3 ? in[0] : nullptr;
  const Operand& slices = *in[in.size() - 2];
  const Operand& indices = *in.back();

  // For each slice of the result, the entries of `indices` that name it.
  const auto entries = std::make_shared<std::multimap<std::int64_t, std::int64_t>>();
  const std::int64_t size = application.dims[op.axis];
  const std::int64_t count = element_count(indices.dims);
  const bool as_a_whole = op.mode == ScatterMode::replace && op.out_of_range != OutOfRange::zeros;
  bool is_certain = true;
  for (std::int64_t entry = 0; entry < count; ++entry) {
    const Estimate index = indices.at(index_at(entry, indices.dims));
    is_certain = is_certain && index.noise < 0.5;
    entries->emplace(as_a_whole
                         ? place_of(op.out_of_range, indices.at(0).value, size, count) + entry
                         : place_of(op.out_of_range, index.value, size),
                     entry);
  }

  const auto element = [=, &op, &slices, &indices,
                        tolerance = application.tolerance](const Dims& index) {
    if (!is_certain) return Estimate{0, std::numeric_limits<double>::infinity()};
    Sum sum;

    const auto [begin, end] = entries->equal_range(index[op.axis]);
    if (op.mode == ScatterMode::replace && begin == end) return base->at(index);
    for (auto entry = begin; entry != end; ++entry) {
      Dims place = sublist(index, 0, op.axis);
      for (const std::int64_t each : index_at(entry->second, indices.dims)) place.push_back(each);
      for (const std::int64_t each : sublist(index, op.axis + 1, index.size()))
        place.push_back(each);
      if (op.mode == ScatterMode::replace) return slices.at(place);
      sum.add(slices.at(place));
    }
    return sum.result(tolerance);
  };
  return {element, 1 + per_result(application, element_count(slices.dims))};
}

}  // namespace cudnnkit::detail
