#include "generator/draft.hpp"

#include <algorithm>
#include <cmath>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

Draft::Draft(std::uint64_t seed)
    : random_(seed),
      type_(pick({f32, f32, f32, f32, f16, f16, bf16, f64})),
      graph_(type_),
      wildness_(pick({0.0, 0.3, 0.3, 1.0})),
      mixed_types_(chance(0.15) ? 0.4 : 0),
      empty_sizes_(chance(0.08) ? 0.2 : 0),
      channels_last_(chance(0.3)),
      multiples_of_8_(chance(0.25)) {}

std::int64_t Draft::size(std::int64_t most) {
  if (chance(empty_sizes_)) return 0;
  if (multiples_of_8_ && most >= 8 && chance(0.9)) {
    return 8 * between(1, std::min<std::int64_t>(most / 8, 4));
  }
  for (;;) {
    const std::int64_t size =
        pick({1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 8, 11, 12, 13, 16, 17, 31, 32});
    if (size == 1 || size <= most) return size;
  }
}

Dims Draft::shape(std::size_t rank, std::int64_t elements) {
  Dims dims = filled(rank, 1);
  std::size_t left = rank;
  for (const std::int64_t axis : permutation(rank)) {
    // Each axis still to come keeps room for a size of 2.
    dims[axis] = size(elements >> --left);
    elements /= std::max<std::int64_t>(dims[axis], 1);
  }
  return dims;
}

Dims Draft::permutation(std::size_t rank) {
  Dims order = iota(rank);
  for (std::size_t i = 1; i < rank; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Dims Draft::broadcastable(const Dims& dims) {
  if (chance(0.5)) return dims;
  const std::size_t dropped = chance(0.3) ? between(0, dims.size()) : 0;
  Dims smaller = sublist(dims, dropped, dims.size());
  for (std::int64_t& each : smaller) {
    if (chance(0.5)) each = 1;
  }
  return smaller;
}

Layout Draft::layout(const Dims& dims, Use use) {
  const std::size_t rank = dims.size();
  if (!chance(wildness_)) return channels_last_ && rank >= 3 ? channels_last : packed;
  if (rank >= 2 && chance(0.4)) return pick({packed, channels_last, hwio, iohw, transposed});
  const Dims order = chance(0.6) ? permutation(rank) : iota(rank);
  const double gaps = chance(0.5) ? 0.35 : 0;
  Dims strides = dims;
  std::int64_t step = 1;
  for (std::size_t i = rank; i-- > 0;) {
    if (chance(gaps)) step += step == 1 ? between(1, 2) : pick({1, 3, 8});
    strides[order[i]] = step;
    step *= std::max<std::int64_t>(dims[order[i]], 1);
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (dims[axis] == 1 && chance(0.3)) strides[axis] = pick({0, 1, 7, 1000});
    if (use == Use::read && chance(0.08)) strides[axis] = pick({0, 0, 1});
  }
  return Layout::strided(strides);
}

Storage Draft::storage(const Dims& dims, Use use) {
  Storage storage(layout(dims, use));
  const DataType type = chance(mixed_types_) ? pick({f16, bf16, f32, f64}) : type_;
  storage.type(type);
  if (chance(0.25 * wildness_)) storage.alignment(size_of(type) << between(0, 1));
  return storage;
}

std::string Draft::name(const char* stem) { return cat(stem, ++names_); }

Term Draft::input(const Dims& dims) {
  const Storage placed = storage(dims, Use::read);
  const bool constant = chance(0.2);
  Term term{constant ? graph_.constant(name("k"), dims, placed)
                     : graph_.input(name("in"), dims, placed)};
  if (!constant && !overlaps_itself(dims, placed.layout().strides(dims))) {
    updatable_.push_back(term.value);
  }
  remember(term);
  return term;
}

Term Draft::parameter(const Dims& dims) {
  if (chance(0.1)) return input(dims);
  Storage placed = storage(dims, Use::read);
  if (chance(0.3)) placed.type(f32).alignment(16);
  return {graph_.constant(name("p"), dims, placed)};
}

Term Draft::operand(const Dims& dims) {
  for (const Term& term : terms_) {
    if (term.dims() == dims && chance(0.3)) return tamed(term);
  }
  return input(dims);
}

Term Draft::number() {
  if (chance(0.5)) return {graph_.scalar(name("s"))};
  return {graph_.literal(static_cast<double>(between(4, 12)) / 8)};
}

Value Draft::whole_numbers(const Dims& dims, std::int64_t low, std::int64_t high) {
  std::vector<double> sample(61);
  for (double& number : sample) number = static_cast<double>(between(low, high));
  return with_sample(
      graph_, graph_.input(name("whole"), dims, pick({DataType::int32, DataType::int64})), sample);
}

Value Draft::booleans(const Dims& dims) {
  return graph_.input(name("flags"), dims, Storage(DataType::boolean, layout(dims, Use::read)));
}

Term Draft::tamed(const Term& term) {
  if (term.size <= 3) return term;
  const double factor = std::ldexp(1.0, -std::ilogb(term.size) - 1);
  return {graph_.mul(term.value, graph_.literal(factor)), term.size * factor};
}

Term Draft::earlier() { return terms_[between(0, terms_.size() - 1)]; }

Value Draft::update_target(const Dims& dims) {
  for (auto target = updatable_.begin(); target != updatable_.end(); ++target) {
    if (target->dims() != dims || chance(0.3)) continue;
    Value chosen = *target;
    updatable_.erase(target);
    return chosen;
  }
  const Storage placed = storage(dims, Use::written);
  Value target = graph_.input(name("state"), dims, placed);
  remember({target});
  return target;
}

Term Draft::store(const Term& term) {
  if (chance(0.78)) {
    const Storage placed = storage(term.dims(), Use::written);
    return {graph_.output(name("out"), term.value, placed), term.size};
  }
  const Value target = update_target(term.dims());
  if (chance(0.4)) {
    graph_.update(target, term.value);
  } else {
    const double alpha = pick({1.0, 0.5, -2.0, 0.3});
    graph_.accumulate(target, term.value, alpha, pick({0.0, 1.0, 1.0, -0.75, 0.9}));
  }
  return term;
}

}  // namespace cudnnkit::detail
