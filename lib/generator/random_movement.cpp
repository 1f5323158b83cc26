// Random operations that choose or move elements.
#include "core/strides.hpp"
#include "generator/draft.hpp"

namespace cudnnkit::detail {

namespace {

using Operation = Value (*)(Draft&, const Value& x, std::int64_t axis);

Dims with_size(Dims dims, std::int64_t axis, std::int64_t size) { return dims[axis] = size, dims; }

Value concat(Draft& draft, const Value& x, std::int64_t axis) {
  std::vector<Value> parts{x};
  for (std::int64_t left = draft.between(1, 2); left > 0; --left) {
    Value part =
        draft.chance(0.2) ? x : draft.operand(with_size(x.dims(), axis, draft.size(8))).value;
    if (draft.chance(0.4)) part = draft.graph().tanh(part);
    parts.insert(parts.begin() + draft.between(0, parts.size()), part);
  }
  return draft.graph().concat(parts, axis);
}

Value pad(Draft& draft, const Value& x, std::int64_t axis) {
  const Dims none = filled(x.dims().size(), 0);
  const Dims before = with_size(none, axis, draft.between(0, 3));
  const std::int64_t other = draft.between(0, none.size() - 1);
  const Dims after = with_size(none, other, draft.between(0, 2));
  return draft.graph().pad(x, before, after, draft.pick({0.0, 0.0, -0.5}));
}

struct Indices {
  Value value;
  OutOfRange rule;
};

// Valid ones under a random rule, for `extent` elements along an axis of `size`.
Indices indices_into(Draft& draft, const Dims& dims, std::int64_t size, std::int64_t extent = 1) {
  const auto rule = size < std::max<std::int64_t>(extent, 1)
                        ? OutOfRange::zeros
                        : static_cast<OutOfRange>(draft.between(0, 2));
  if (rule == OutOfRange::zeros) return {draft.whole_numbers(dims, -1, size), rule};
  if (rule == OutOfRange::error) return {draft.whole_numbers(dims, 0, size - extent), rule};
  return {draft.whole_numbers(dims, -size, extent > 1 ? -extent : size - 1), rule};
}

Value gather(Draft& draft, const Value& x, std::int64_t axis) {
  const Dims dims = draft.shape(draft.between(0, x.dims().size() < 5 ? 2 : 1), 12);
  const Indices indices = indices_into(draft, dims, x.dims()[axis]);
  return draft.graph().gather(x, indices.value, axis, indices.rule);
}

Value gather_backward(Draft& draft, const Value& dy, std::int64_t axis) {
  const Dims x = with_size(dy.dims(), axis, draft.size(16));
  const Indices indices = indices_into(draft, {dy.dims()[axis]}, x[axis]);
  return draft.graph().gather_backward(dy, indices.value, x, axis, indices.rule);
}

Value write_slice(Draft& draft, const Value& slice, std::int64_t axis) {
  Graph& graph = draft.graph();
  const Dims dims = with_size(slice.dims(), axis, slice.dims()[axis] + draft.between(0, 5));
  const auto [position, rule] = indices_into(draft, {}, dims[axis], slice.dims()[axis]);
  if (draft.chance(0.5))
    return graph.write_slice(draft.operand(dims).value, slice, axis, position, rule);
  const Value cache = graph.input("cache for " + position.name(), dims);
  Value written = graph.write_slice(cache, slice, axis, position, rule);
  graph.update(cache, written);
  return written;
}

Value reverse(Draft& draft, const Value& x, std::int64_t axis) {
  return draft.graph().slice(x, axis, x.dims()[axis] - 1, -1, draft.pick({-1, -1, -2}));
}

Value resize(Draft& draft, const Value& x, std::int64_t /*axis*/) {
  if (x.dims().size() < 3 || x.dims().size() > 5 || element_count(x.dims()) == 0) return x;
  Dims sizes = sublist(x.dims(), 2, x.dims().size());
  for (std::int64_t& size : sizes) size = draft.between(1, 2 * size);
  Resize settings(draft.pick({ResizeMode::nearest, ResizeMode::linear}));
  settings.coordinates(static_cast<Coordinates>(draft.between(0, 3)));
  if (draft.chance(0.3))
    return draft.graph().resize(x, settings.scale_factors({draft.pick({1.1, 1.5, 1.7})}));
  return draft.graph().resize(x, sizes,
                              settings.nearest(static_cast<NearestMode>(draft.between(0, 3))));
}

Value dropout(Draft& draft, const Value& x, std::int64_t /*axis*/) {
  return draft.graph().dropout(x, 0.25, draft.whole_numbers({1}, -99, 99));
}

// Of an input, since rounding could move the extreme of anything else.
Value add_position(Draft& draft, const Value& x, std::int64_t axis) {
  if (x.dims()[axis] == 0 || x.dims()[axis] > 100) return x;
  Graph& graph = draft.graph();
  const Value other = draft.input(x.dims()).value;
  const Value position = draft.chance(0.5) ? graph.argmax(other, axis) : graph.argmin(other, axis);
  return graph.add(x, graph.mul(graph.cast(position, f32), graph.literal(0.0625)));
}

}  // namespace

Term add_movement(Draft& draft, const Term& term) {
  if (term.dims().empty() || element_count(term.dims()) > 20'000) return term;
  const std::int64_t axis = draft.between(0, term.dims().size() - 1);
  const auto operation =
      draft.pick<Operation>({concat, concat, pad, gather, gather_backward, write_slice, reverse,
                             resize, dropout, add_position});
  return {operation(draft, draft.tamed(term).value, axis),
          operation == gather_backward ? 10.0 : 3.0};
}

}  // namespace cudnnkit::detail
