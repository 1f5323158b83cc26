// The gradient of a max pooling from the indices of its maxima. In one kernel, each element would
// search every window that holds it.

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "ops/pool.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::find_maxima_once(const Situation& situation) {
  // Searching so few again costs less than a second kernel.
  constexpr std::int64_t small_window = 4;
  const Node& head = situation.region.head();
  const auto* const op = head.as<Pooling>();
  if (op == nullptr || op->is_forward() || op->geometry.mode() != PoolMode::max ||
      op->yields == Pooling::Yield::indices || element_count(op->geometry.window()) <= small_window)
    return {};
  const TensorView& dy = head.inputs[0];
  const TensorView& x = head.inputs[1];
  if (element_count(sublist(x.dims, 2, x.dims.size())) > max_int32) return {};

  const TensorView indices =
      new_temporary(situation.buffers, situation.buffers[x.buffer].name + " maxima",
                    DataType::int32, dy.dims, conv_layout_of(dy).strides(dy.dims));
  Node search{std::make_shared<Pooling>(OperationKind::pool, op->geometry), {x}, {indices}};
  search.edit<Pooling>().yields = Pooling::Yield::indices;
  Node gather = head;
  gather.edit<Pooling>().yields = Pooling::Yield::indices;
  gather.inputs[1] = indices;
  return {{"find maxima once",
           "each window is searched in a step of its own",
           {{{search}}, {{gather}}}}};
}

}  // namespace cudnnkit::detail
