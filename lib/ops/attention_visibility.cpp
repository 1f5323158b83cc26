#include "ops/attention_visibility.hpp"

#include "core/strides.hpp"

namespace cudnnkit::detail {

using Mode = PointwiseMode;
using Pass = AttentionPass;

namespace {

TensorView by_sample(const TensorView& vector) {
  return reshaped(vector, {vector.dims[0], 1, 1, 1, 1}).value();
}

}  // namespace

TensorView by_heads(const TensorView& view, std::int64_t key_heads) {
  const Dims& dims = view.dims;
  const std::int64_t heads = std::min(dims[1], key_heads);
  return permuted(reshaped(view, {dims[0], heads, dims[1] / heads, dims[2], dims[3]}).value(),
                  {0, 1, 3, 2, 4});
}

TensorView part(const TensorView& view, std::size_t axis, const Span& span) {
  return view.dims[axis] == 1 ? view : sliced(view, axis, span.begin, span.size);
}

Visibility::Visibility(Lowering& lowering, Parts& parts)
    : lowering_(lowering),
      parts_(parts),
      node_(lowering.node()),
      op_(node_.get<Pass>()),
      queries_(node_.inputs[Pass::q].dims[2]),
      keys_(node_.inputs[Pass::k].dims[2]),
      key_lengths_(lengths(op_.extras().key_lengths, keys_)),
      query_lengths_(lengths(op_.extras().query_lengths, queries_)) {}

std::optional<TensorView> Visibility::lengths(const std::optional<std::size_t>& operand,
                                              std::int64_t most) {
  if (!operand) return std::nullopt;
  const TensorView& given = node_.inputs[*operand];
  return parts_.clamped_lengths(given, given.dims, most);
}

TensorView Visibility::by_position(const AttentionBlock& block, const Dims& dims,
                                   const Dims& rows) {
  const auto length = [&](const std::optional<TensorView>& lengths, std::int64_t all) {
    return lengths ? parts_.apply(Mode::identity,
                                  {broadcast(part(by_sample(*lengths), 0, block.samples), rows)})
                   : broadcast(number(all), rows);
  };
  const TensorView keys = length(key_lengths_, keys_);
  const TensorView queries = length(query_lengths_, queries_);
  // One past the key on the diagonal, for the query whose position is one less than `count`.
  const auto diagonal = [&](const TensorView& count) {
    return op_.corner == Corner::bottom_right
               ? parts_.apply(Mode::add, {count, parts_.apply(Mode::sub, {keys, queries})})
               : count;
  };
  const TensorView count = parts_.apply(
      Mode::add, {parts_.position(rows, position_axis), number(block.queries.begin + 1)});
  const TensorView of_first = diagonal(count);
  const TensorView of_last =
      dims[position_axis] < block.queries.size ? diagonal(queries) : of_first;
  const TensorView end =
      parts_.apply(Mode::select,
                   {op_.causal == Presence::given ? parts_.apply(Mode::min, {keys, of_last}) : keys,
                    number(0), parts_.apply(Mode::less_equal, {count, queries})});
  const TensorView key = parts_.position(dims, last_axis);
  const TensorView before_end =
      parts_.apply(Mode::less, {key, parts_.apply(Mode::sub, {end, number(block.keys.begin)})});
  if (op_.window == 0) return before_end;
  const TensorView begin =
      parts_.apply(Mode::sub, {of_first, number(op_.window + block.keys.begin)});
  return parts_.apply(Mode::logical_and,
                      {before_end, parts_.apply(Mode::greater_equal, {key, begin})});
}

std::optional<TensorView> Visibility::seen_keys() {
  if (lowering_.policy().allows(EngineNote::hidden_keys) || !op_.may_hide_keys(queries_, keys_))
    return std::nullopt;
  const Dims& k = node_.inputs[Pass::k].dims;
  std::optional<TensorView> mask;
  if (const auto operand = op_.extras().mask)
    mask = by_heads(lowering_.materialized(node_.inputs[*operand], f32), k[1]);
  Dims dims = mask ? mask->dims : filled(5, 1);
  dims[last_axis] = keys_;
  if (has_lengths()) dims[0] = k[0];

  parts_.start_kernel({dims, {dims[0], dims[1], 1, 1, keys_}});
  std::optional<TensorView> seen;
  if (has_lengths() || op_.causal == Presence::given)
    seen = by_position({{0, k[0]}, {0, k[1]}, {0, queries_}, {0, keys_}}, dims, dims);
  if (mask)
    seen = parts_.apply(Mode::logical_and, {broadcast(*mask, dims), seen.value_or(number(1))});
  const TensorView by_any =
      parts_.reduce(ReduceMode::max, seen.value(), {dims[0], dims[1], 1, 1, keys_});
  parts_.end_kernel();
  return permuted(by_any, {0, 1, 4, 3, 2});
}

std::optional<TensorView> Visibility::real_queries() {
  if (lowering_.policy().allows(EngineNote::hidden_keys) || !query_lengths_ || op_.is_forward())
    return std::nullopt;
  return parts_.apply(Mode::less,
                      {parts_.position({query_lengths_->dims[0], 1, queries_, 1, 1}, position_axis),
                       by_sample(*query_lengths_)});
}

}  // namespace cudnnkit::detail
