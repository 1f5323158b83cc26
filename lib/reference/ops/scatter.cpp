#include <limits>
#include <map>
#include <memory>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/indices.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

constexpr Estimate unknown{0, std::numeric_limits<double>::infinity()};

bool is_certain(const Operand& indices) {
  for (std::int64_t entry = 0; entry < element_count(indices.dims); ++entry) {
    if (!(indices.at(index_at(entry, indices.dims)).noise < 0.5)) return false;
  }
  return true;
}

Definition sums(const Scatter& op, const Application& application) {
  const Operand& slices = *application.operands[0];
  const Operand& indices = *application.operands[1];
  // For each slice of the result, the entries of `indices` that name it.
  const auto entries = std::make_shared<std::multimap<std::int64_t, std::int64_t>>();
  for (std::int64_t entry = 0; entry < element_count(indices.dims); ++entry) {
    const double index = indices.at(index_at(entry, indices.dims)).value;
    entries->emplace(place_of(op.out_of_range, index, application.dims[op.axis]), entry);
  }
  const auto element = [entries, &op, &slices, &indices,
                        tolerance = application.tolerance](const Dims& index) {
    Sum sum;
    const auto [begin, end] = entries->equal_range(index[op.axis]);
    for (auto entry = begin; entry != end; ++entry) {
      Dims place = sublist(index, 0, op.axis);
      for (const std::int64_t each : index_at(entry->second, indices.dims)) place.push_back(each);
      for (const std::int64_t each : sublist(index, op.axis + 1, index.size()))
        place.push_back(each);
      sum.add(slices.at(place));
    }
    return sum.result(tolerance);
  };
  return {element, 1 + per_result(application, element_count(slices.dims))};
}

Definition replacement(const Scatter& op, const Application& application) {
  const Operands& in = application.operands;
  const Operand& indices = *in[2];
  const Operand* const table = op.pages == Presence::given ? in[3] : nullptr;
  const bool is_per_sample = indices.dims.size() == 2 || table != nullptr;
  const std::int64_t run = in[1]->dims[op.axis];
  const std::int64_t page_size = application.dims[op.axis];
  const std::int64_t size = page_size * (table != nullptr ? table->dims[1] : 1);

  // Positions along axis 0 and along the axis: in the result, and of the slice that is put there.
  using Place = std::pair<std::int64_t, std::int64_t>;
  const auto sources = std::make_shared<std::map<Place, Place>>();
  for (std::int64_t sample = 0; sample < (is_per_sample ? in[1]->dims[0] : 1); ++sample) {
    const auto index = [&](std::int64_t step) {
      return indices.at(indices.dims.size() == 2 ? Dims{sample, step} : Dims{step}).value;
    };
    for (std::int64_t step = 0; step < run; ++step) {
      const std::int64_t place = op.out_of_range == OutOfRange::zeros
                                     ? place_of(op.out_of_range, index(step), size)
                                     : place_of(op.out_of_range, index(0), size, run) + step;
      if (place >= size) continue;
      const double page = table != nullptr ? table->at(Dims{sample, place / page_size}).value
                                           : static_cast<double>(sample);
      sources->emplace(
          Place{place_of(OutOfRange::zeros, page, application.dims[0]), place % page_size},
          Place{sample, step});
    }
  }
  return {[sources, is_per_sample, &op, in](const Dims& index) {
    const auto source = sources->find({is_per_sample ? index[0] : 0, index[op.axis]});
    if (source == sources->end()) return in[0]->at(index);
    Dims place = index;
    if (is_per_sample) place[0] = source->second.first;
    place[op.axis] = source->second.second;
    return in[1]->at(place);
  }};
}

}  // namespace

Definition define(const Scatter& op, const Application& application) {
  const Operands& in = application.operands;
  for (std::size_t i = op.data_operands(in.size()); i < in.size(); ++i) {
    if (!is_certain(*in[i])) return {[](const Dims& /*index*/) { return unknown; }};
  }
  return op.mode == ScatterMode::add ? sums(op, application) : replacement(op, application);
}

}  // namespace cudnnkit::detail
