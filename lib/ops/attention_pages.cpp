// For the blocks, paged keys and values are first gathered into whole tensors.

#include "core/strides.hpp"
#include "ops/attention_visibility.hpp"
#include "ops/gather.hpp"

namespace cudnnkit::detail {

Node without_pages(Lowering& lowering, Parts& parts) {
  using Mode = PointwiseMode;
  using Pass = AttentionPass;
  Node node = lowering.node();
  const Pass::Extras at = node.get<Pass>().extras();
  if (!at.page_table) return node;
  const TensorView table = node.inputs[*at.page_table];
  const std::int64_t samples = table.dims[0];
  const std::int64_t page_size = node.inputs[Pass::k].dims[2];
  const std::int64_t keys = table.dims[1] * page_size;

  // The entries that no query needs may be out of range, so page 0 is read in their place.
  const TensorView needed = parts.temporary("pages", DataType::int64, table.dims);
  const TensorView is_needed =
      Visibility(lowering, node, parts).needed_pages(table.dims[1], page_size);
  Parts(lowering, DataType::int64)
      .apply_into(Mode::select, {table, parts.number(0), is_needed}, needed);

  for (const std::size_t operand : {Pass::k, Pass::v}) {
    const TensorView pages = lowering.materialized(node.inputs[operand], node.inputs[operand].type);
    const Dims& dims = pages.dims;
    const TensorView gathered = parts.temporary(
        "gathered", pages.type, {dims[1], samples, table.dims[1], page_size, dims[3]});
    lowering.emit(
        {std::make_shared<Gather>(), {pages, needed}, {permuted(gathered, {1, 2, 0, 3, 4})}});
    node.inputs[operand] =
        at.query_offsets
            ? reshaped(gathered, {1, dims[1], samples * keys, dims[3]}).value()
            : permuted(reshaped(gathered, {dims[1], samples, keys, dims[3]}).value(), {1, 0, 2, 3});
  }
  node.inputs.erase(node.inputs.begin() + static_cast<std::ptrdiff_t>(*at.page_table));
  auto& op = node.edit<Pass>();
  op.page_table = Presence::absent;
  if (at.query_offsets) {
    op.key_offsets = Presence::given;
    node.inputs.push_back(new_position(lowering.buffers(), {samples + 1}, {keys}));
  }
  return node;
}

}  // namespace cudnnkit::detail
