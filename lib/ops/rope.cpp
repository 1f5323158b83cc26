// A rotary embedding is spelled with slices and pointwise operations, which the passes fuse.

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {
namespace {

using detail::invalid;

// Returns how many pairs are turned.
std::int64_t check_rope(const detail::NodeDraft& draft, RopePairs pairs) {
  if (pairs != RopePairs::halves && pairs != RopePairs::neighbours)
    invalid("rope: ", static_cast<int>(pairs), " is not a RopePairs.");
  const detail::Named x = draft.named(0);
  const detail::Named cosines = draft.named(1);
  if (x.dims.empty() || x.dims.size() == Dims::max_rank)
    invalid("rope: ", x, " needs a rank from 1 to ", Dims::max_rank - 1, ".");
  detail::check_result("rope", draft.named(2), cosines.dims, detail::cat(cosines));
  const std::int64_t count = cosines.dims.empty() ? 0 : cosines.dims[cosines.dims.size() - 1];
  const std::int64_t features = x.dims[x.dims.size() - 1];
  if (count < 1 || count > features / 2) {
    invalid("rope: the last axis of ", cosines, " has a number for each pair of the ", features,
            " features of ", x, ", and so from 1 to ", features / 2,
            ". If it has each number twice, slice it.");
  }
  bool fits = cosines.dims.size() <= x.dims.size();
  for (std::size_t i = 2; fits && i <= cosines.dims.size(); ++i) {
    const std::int64_t size = cosines.dims[cosines.dims.size() - i];
    fits = size == 1 || size == x.dims[x.dims.size() - i];
  }
  if (!fits) {
    invalid("rope: ", cosines, " does not broadcast to ", x,
            " before its last axis. Sizes are matched from the last axis, so give the heads a 1.");
  }
  return count;
}

Value with_last_axes(Graph& graph, const Value& x, std::size_t old_axes, const Dims& sizes) {
  Dims dims = detail::sublist(x.dims(), 0, x.dims().size() - old_axes);
  for (const std::int64_t size : sizes) dims.push_back(size);
  return graph.reshape(x, dims);
}

std::vector<Value> turned(Graph& graph, const std::vector<Value>& pair, const Value& cosines,
                          const Value& sines) {
  const auto mixed = [&](PointwiseMode mode, const Value& own, const Value& other) {
    const Value kept = graph.mul(own, cosines);
    return graph.pointwise(mode, kept, graph.mul(other, sines));
  };
  return {mixed(PointwiseMode::sub, pair[0], pair[1]), mixed(PointwiseMode::add, pair[1], pair[0])};
}

}  // namespace

Value Graph::rope(const Value& x, const Value& cosines, const Value& sines, RopePairs pairs) {
  detail::NodeDraft draft(*this, "rope", {x, cosines, sines});
  const std::int64_t count = check_rope(draft, pairs);
  constexpr std::size_t most_values = 24;
  detail::check_room(draft.graph(), "rope", most_values);
  std::vector<Value> parts;
  Value rest;
  if (pairs == RopePairs::halves) {
    const std::vector<Value> given = split(x, -1, {count, count, -1});
    parts = turned(*this, given, cosines, sines);
    rest = given[2];
  } else {
    const std::vector<Value> given = split(x, -1, {2 * count, -1});
    const std::vector<Value> pair =
        split(with_last_axes(*this, given[0], 1, {count, 2}), -1, {1, 1});
    const Value by_pair = with_last_axes(*this, cosines, 1, {count, 1});
    const Value both =
        concat(turned(*this, pair, by_pair, with_last_axes(*this, sines, 1, {count, 1})), -1);
    parts = {with_last_axes(*this, both, 2, {2 * count})};
    rest = given[1];
  }
  if (2 * count < x.dims()[x.dims().size() - 1]) parts.push_back(rest);
  const Value result = parts.size() == 1 ? parts[0] : concat(parts, -1);
  // Tables in f32 would otherwise take an attention after it off the tensor cores.
  return detail::is_half(x.type()) && result.type() != x.type() ? cast(result, x.type()) : result;
}

}  // namespace cudnnkit
