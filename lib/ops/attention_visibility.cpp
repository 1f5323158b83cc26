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

Visibility::Visibility(Lowering& lowering, const Node& node, Parts& parts)
    : lowering_(lowering),
      parts_(parts),
      node_(node),
      op_(node_.get<Pass>()),
      queries_(node_.inputs[Pass::q].dims[2]),
      keys_(op_.keys(dims_of(node))),
      key_lengths_(lengths(op_.extras().key_lengths, keys_)),
      query_lengths_(lengths(op_.extras().query_lengths, queries_)) {
  if (op_.key_offsets == Presence::given) find_samples_of_queries();
}

std::optional<TensorView> Visibility::lengths(const std::optional<std::size_t>& operand,
                                              std::int64_t most) {
  if (!operand) return std::nullopt;
  const TensorView& given = node_.inputs[*operand];
  return parts_.clamped_lengths(given, given.dims, most);
}

Visibility::Bounds Visibility::sample_bounds(const Span& samples, const Dims& dims) {
  const auto of_samples = [&](const TensorView& vector, std::int64_t skipped) {
    return broadcast(by_sample(sliced(vector, 0, samples.begin + skipped, samples.size)), dims);
  };
  // The start and the end.
  const auto range = [&](const std::optional<std::size_t>& offsets,
                         const std::optional<TensorView>& lengths, std::int64_t all) {
    if (!offsets) {
      return std::pair{broadcast(number(0), dims),
                       lengths ? parts_.apply(Mode::identity, {of_samples(*lengths, 0)})
                               : broadcast(number(all), dims)};
    }
    const auto offset = [&](std::int64_t skipped) {
      return parts_.apply(Pointwise(Mode::relu).upper_clip(static_cast<double>(all)),
                          {of_samples(node_.inputs[*offsets], skipped)});
    };
    const TensorView begin = offset(0);
    const TensorView end = parts_.apply(Mode::max, {begin, offset(1)});
    if (!lengths) return std::pair{begin, end};
    return std::pair{
        begin,
        parts_.apply(Mode::min, {end, parts_.apply(Mode::add, {begin, of_samples(*lengths, 0)})})};
  };
  const auto [query_begin, query_end] = range(op_.extras().query_offsets, query_lengths_, queries_);
  const auto [key_begin, key_end] = range(op_.extras().key_offsets, key_lengths_, keys_);
  const TensorView shift = op_.corner == Corner::bottom_right
                               ? parts_.apply(Mode::sub, {key_end, query_end})
                           : is_ragged() ? parts_.apply(Mode::sub, {key_begin, query_begin})
                                         : broadcast(number(0), dims);
  return {query_begin, query_end, key_begin, key_end, shift};
}

void Visibility::find_samples_of_queries() {
  const std::int64_t samples = op_.samples(dims_of(node_));
  const Dims dims{samples, 1, queries_, 1, 1};
  const Dims rows{1, 1, queries_, 1, 1};
  parts_.start_kernel({dims, rows});
  Bounds bounds = sample_bounds({0, samples}, dims);
  const TensorView query = parts_.position(dims, position_axis);
  const TensorView is_in = parts_.apply(
      Mode::logical_and, {parts_.apply(Mode::greater_equal, {query, bounds.query_begin}),
                          parts_.apply(Mode::less, {query, bounds.query_end})});
  for (TensorView* each : {&bounds.query_end, &bounds.key_begin, &bounds.key_end, &bounds.shift})
    *each = parts_.reduce(ReduceMode::sum, parts_.apply(Mode::mul, {*each, is_in}), rows);
  parts_.end_kernel();
  by_query_ = bounds;
}

Visibility::Bounds Visibility::bounds(const AttentionBlock& block, const Dims& rows) {
  if (!by_query_) return sample_bounds(block.samples, rows);
  Bounds bounds = *by_query_;
  for (TensorView* each : {&bounds.query_end, &bounds.key_begin, &bounds.key_end, &bounds.shift})
    *each = broadcast(part(*each, position_axis, block.queries), rows);
  return bounds;
}

TensorView Visibility::diagonal(const AttentionBlock& block, const Dims& rows) {
  const TensorView query = parts_.apply(
      Mode::add,
      {parts_.position(rows, position_axis), number(block.queries.begin - block.keys.begin)});
  return parts_.apply(Mode::add, {query, bounds(block, rows).shift});
}

TensorView Visibility::needed_pages(std::int64_t pages, std::int64_t page_size) {
  const std::int64_t samples = op_.samples(dims_of(node_));
  const Dims dims{samples, 1, pages, 1, 1};
  parts_.start_kernel({dims, dims});
  const Bounds of = sample_bounds({0, samples}, dims);
  const auto key_at = [&](const TensorView& query, std::int64_t past_diagonal) {
    return parts_.apply(Mode::add,
                        {parts_.apply(Mode::add, {query, of.shift}), number(past_diagonal)});
  };
  const TensorView first =
      parts_.apply(Mode::mul, {parts_.position(dims, position_axis), number(page_size)});
  const TensorView end =
      op_.causal == Presence::given
          ? parts_.apply(Mode::min, {of.key_end, key_at(of.query_end, op_.lookahead)})
          : of.key_end;
  TensorView needed =
      parts_.apply(Mode::logical_and, {parts_.apply(Mode::less, {first, end}),
                                       parts_.apply(Mode::less, {of.query_begin, of.query_end})});
  if (op_.window > 0) {
    needed = parts_.apply(
        Mode::logical_and,
        {needed,
         parts_.apply(Mode::greater, {first, key_at(of.query_begin, 1 - op_.window - page_size)})});
  }
  parts_.end_kernel();
  return reshaped(needed, {samples, pages}).value();
}

TensorView Visibility::by_position(const AttentionBlock& block, const Dims& dims,
                                   const Dims& rows) {
  const Bounds of = bounds(block, rows);
  // One past the key on the diagonal, for the query whose position is one less than `count`.
  const auto diagonal = [&](const TensorView& count) {
    return of.shift.role == Role::literal ? count : parts_.apply(Mode::add, {count, of.shift});
  };
  const auto moved = [&](const TensorView& key, std::int64_t by) {
    return parts_.apply(Mode::add, {key, number(by - block.keys.begin)});
  };
  const TensorView count = parts_.apply(
      Mode::add, {parts_.position(rows, position_axis), number(block.queries.begin + 1)});
  const TensorView of_first = diagonal(count);
  const TensorView of_last =
      dims[position_axis] < block.queries.size ? diagonal(of.query_end) : of_first;
  TensorView end = moved(of.key_end, 0);
  if (op_.causal == Presence::given)
    end = parts_.apply(Mode::min, {end, moved(of_last, op_.lookahead)});
  end = parts_.apply(Mode::select,
                     {end, number(0), parts_.apply(Mode::less_equal, {count, of.query_end})});

  const TensorView key = parts_.position(dims, last_axis);
  TensorView seen = parts_.apply(Mode::less, {key, end});
  const auto hide_before = [&](const TensorView& begin) {
    seen = parts_.apply(Mode::logical_and, {seen, parts_.apply(Mode::greater_equal, {key, begin})});
  };
  if (op_.window > 0) hide_before(moved(of_first, -op_.window));
  if (is_ragged()) hide_before(moved(of.key_begin, 0));
  return seen;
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
  const std::int64_t batch = node_.inputs[Pass::q].dims[0];
  if (has_lengths()) dims[0] = batch;
  if (is_ragged()) dims[position_axis] = queries_;

  parts_.start_kernel({dims, {dims[0], dims[1], 1, 1, keys_}});
  std::optional<TensorView> seen;
  if (has_lengths() || op_.causal == Presence::given)
    seen = by_position({{0, has_lengths() ? batch : 1}, {0, k[1]}, {0, queries_}, {0, keys_}}, dims,
                       dims);
  if (mask)
    seen = parts_.apply(Mode::logical_and, {broadcast(*mask, dims), seen.value_or(number(1))});
  const TensorView by_any =
      parts_.reduce(ReduceMode::max, seen.value(), {dims[0], dims[1], 1, 1, keys_});
  parts_.end_kernel();
  return permuted(by_any, {0, 1, 4, 3, 2});
}

std::optional<TensorView> Visibility::real_queries() {
  if (lowering_.policy().allows(EngineNote::hidden_keys) || op_.is_forward()) return std::nullopt;
  if (by_query_) return by_query_->query_end;
  if (!query_lengths_) return std::nullopt;
  return parts_.apply(Mode::less,
                      {parts_.position({query_lengths_->dims[0], 1, queries_, 1, 1}, position_axis),
                       by_sample(*query_lengths_)});
}

}  // namespace cudnnkit::detail
