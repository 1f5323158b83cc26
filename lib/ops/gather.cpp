#include "ops/gather.hpp"

#include <numeric>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/indices.hpp"

namespace cudnnkit {

namespace detail {

Dims gathered_dims(std::string_view operation, const Named& x, const Dims& indices,
                   std::size_t axis) {
  if (x.dims.size() + indices.size() > Dims::max_rank + 1)
    invalid(operation, ": ", x, " with indices of the sizes ", indices, " gives a rank above ",
            Dims::max_rank, ". Reshape the indices to a vector.");
  Dims dims = sublist(x.dims, 0, axis);
  for (const std::int64_t size : indices) dims.push_back(size);
  for (const std::int64_t size : sublist(x.dims, axis + 1, x.dims.size())) dims.push_back(size);
  check_size(operation, {"the result", dims});
  return dims;
}

GatherLoops::GatherLoops(const TensorView& of_slices, const TensorView& of_table,
                         const TensorView& of_indices, std::size_t axis, Sizes sizes) {
  const std::size_t end = axis + of_indices.dims.size();
  for (std::size_t i = 0; i < of_slices.dims.size(); ++i) {
    const bool is_index = i >= axis && i < end;
    axes.push_back(
        {of_slices.dims[i],
         {of_slices.strides[i], is_index ? 0 : of_table.strides[i < axis ? i : i - end + axis + 1],
          is_index ? of_indices.strides[i - axis] : 0}});
  }
  merged = simplified(axes, slices, count, sizes, 4);
  width = std::gcd(
      std::min(pack_width(merged, 0, slices, of_slices), pack_width(merged, 0, table, of_table)),
      of_table.strides[axis]);
}

void Gather::lower(Lowering& lowering) const {
  Node node = lowering.node();
  const TensorView& x = node.inputs[0] = lowering.materialized(node.inputs[0], node.result().type);
  const Dims dims = node.result().dims;
  node.result() =
      lowering.place(0, node.inputs[1].dims.size() == 1
                            ? strides_in_order(dims, memory_order(strides_like({x}, x.dims)))
                            : packed.strides(dims));
  lowering.emit(std::move(node));
}

std::string Gather::index_subject(const Node& node, const std::vector<std::string>& names) const {
  return detail::index_subject(name(), names[node.inputs[1].buffer],
                               {out_of_range, node.inputs[0].dims[axis]});
}

GlueKernel Gather::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t threads = 256;
  const Node& node = region.head();
  const TensorView& x = node.inputs[0];
  const GatherLoops loops(node.result(), x, node.inputs[1], axis, sizes);
  WalkDigits order = digits_of(loops.merged);
  order[0] = {0, order[0].count / loops.width, loops.width};

  KernelWriter writer("gather.cu", sizes);
  std::vector<std::string> types{"OutOfRange::" + name_of(out_of_range), cat(loops.width),
                                 writer.walk(order.size(), order), cat(writer.size(x.dims[axis])),
                                 cat(writer.size(x.strides[axis]))};
  for (std::size_t tensor = 0; tensor < GatherLoops::count; ++tensor)
    types.push_back(writer.strides(loops.merged, tensor));
  const std::vector<std::string> arguments{writer.source(x), writer.source(node.inputs[1]),
                                           writer.target(node.result()), writer.index_report()};
  writer.line("gather<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(walk_length(order), threads), threads);
}

}  // namespace detail

Value Graph::gather(const Value& x, const Value& indices, std::int64_t axis,
                    OutOfRange out_of_range) {
  detail::NodeDraft given(*this, "gather", {x, indices}, detail::Takes::convertible);
  detail::Gather op;
  op.axis = static_cast<std::int64_t>(detail::resolve_axis("gather", given.named(0), axis));
  const Dims dims = detail::gathered_dims("gather", given.named(0), indices.dims(), op.axis);
  op.out_of_range = out_of_range;
  const auto rule = detail::check_indices(given, given.named(0), {out_of_range, x.dims()[op.axis]});
  detail::check_room(given.graph(), "gather", 2);
  detail::NodeDraft draft(*this, "gather", {x, detail::as_indices(*this, indices, rule)},
                          detail::Takes::convertible);
  return draft.commit(op, detail::ResultSpec{dims});
}

}  // namespace cudnnkit
