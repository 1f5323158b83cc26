#include <cmath>

#include "core/strides.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {
namespace {

// Where an element of the padded tensor lies in memory; empty if it is past its sample's length.
std::optional<std::int64_t> place_of(const Ragged& op, const Operand& offsets, Dims index) {
  const auto start_of = [&](std::int64_t sample) {
    return static_cast<std::int64_t>(offsets.at(Dims{sample}).value) * op.unit;
  };
  const std::int64_t start = start_of(index[0]);
  const std::int64_t room = start_of(index[0] + 1) - start;
  index[0] = 0;
  const std::size_t length = index.size() - 2;
  if (start < 0 || index[length] * op.strides[length] >= room) return std::nullopt;
  return start + offset_of(index, op.strides);
}

// The index that has this offset within a sample, if one has.
std::optional<Dims> index_with(std::int64_t offset, const Dims& dims, const Dims& strides) {
  Dims index = filled(dims.size(), 0);
  for (const std::int64_t axis : memory_order(strides)) {
    if (axis == 0 || dims[axis] == 1) continue;
    index[axis] = offset / strides[axis];
    offset %= strides[axis];
    if (index[axis] < 0 || index[axis] >= dims[axis]) return std::nullopt;
  }
  return offset == 0 ? std::optional(index) : std::nullopt;
}

}  // namespace

Definition define(const Ragged& op, const Application& application) {
  const Operand& x = *application.operands[0];
  const Operand& offsets = *application.operands[1];
  if (op.direction == Ragged::Direction::read) {
    return {[&](const Dims& index) {
      const std::optional<std::int64_t> place = place_of(op, offsets, index);
      return place ? x.at(Dims{*place}) : Estimate{};
    }};
  }
  const auto element = [&](const Dims& place) {
    for (std::int64_t sample = 0; sample < x.dims[0]; ++sample) {
      const auto start = static_cast<std::int64_t>(offsets.at(Dims{sample}).value) * op.unit;
      std::optional<Dims> index = index_with(place[0] - start, x.dims, op.strides);
      if (index) (*index)[0] = sample;
      if (index && place_of(op, offsets, *index)) return x.at(*index);
    }
    return Estimate{0, HUGE_VAL};  // It is not written.
  };
  return {element, static_cast<double>(x.dims[0])};
}

}  // namespace cudnnkit::detail
