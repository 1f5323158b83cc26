#include <algorithm>

#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {

MaybeRewrite stage_reduction(const Task& task, Buffers& buffers) {
  constexpr std::int64_t enough_results = 1024;
  constexpr std::int64_t long_run = 16384;
  constexpr std::int64_t least_run = 512;
  if (task.kind() != OperationKind::reduce) return std::nullopt;
  const Op& head = task.head();
  const Ref& x = head.inputs[0];
  const std::int64_t results = element_count(head.output.dims);
  const std::int64_t run = element_count(x.dims) / results;
  if (results >= enough_results || run < long_run || x.dims.size() == Dims::max_rank)
    return std::nullopt;

  // Cuts the slowest reduced axis that divides evenly; equal pieces keep a mean of means exact.
  for (const std::int64_t axis : memory_order(x.strides)) {
    if (head.output.dims[axis] != 1) continue;
    std::int64_t pieces = std::min({x.dims[axis], run / least_run, enough_results});
    while (x.dims[axis] % pieces != 0) --pieces;
    if (pieces < 4) continue;
    Dims cut = inserted(x.dims, axis, pieces);
    cut[axis + 1] /= pieces;
    const Dims partial = inserted(head.output.dims, axis, pieces);
    Op first = head;
    first.inputs = {reshaped(x, cut).value()};
    first.output = new_temporary(buffers, buffers[head.output.buffer].name + " parts",
                                 compute_type(common_type(x.type, head.output.type)), partial,
                                 strides_in_order(partial, memory_order(first.inputs[0].strides)));
    Op second = head;
    second.inputs = {first.output};
    second.output = reshaped(head.output, inserted(head.output.dims, axis, 1)).value();
    return Rewrite{"stage reduction", "too few results to fill the card", {{{first}}, {{second}}}};
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
