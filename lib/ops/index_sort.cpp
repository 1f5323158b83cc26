#include "ops/index_sort.hpp"

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

TensorView sorted_keys(Lowering& lowering, const TensorView& indices, const IndexRange& range) {
  IndexSort pass;
  pass.size = range.size;
  pass.out_of_range = range.rule;
  TensorView keys = indices;
  do {
    const TensorView sorted = lowering.temporary("keys", DataType::int64, indices.dims, {1});
    lowering.emit({pass.clone(), {std::exchange(keys, sorted)}, {sorted}});
    pass.run = pass.merged_run();
  } while (pass.run < indices.dims[0]);
  return keys;
}

std::string IndexSort::index_subject(const Node& node,
                                     const std::vector<std::string>& names) const {
  return detail::index_subject("gather_backward", names[node.inputs[0].buffer],
                               {out_of_range, size});
}

GlueKernel IndexSort::to_glue(const Region& region, Sizes sizes) const {
  const std::int64_t threads = IndexSort().merged_run();
  const TensorView& given = region.head().inputs[0];
  const std::int64_t count = given.dims[0];
  KernelWriter writer("index_sort.cu", sizes);
  writer.reach(std::max(count + merged_run(), size));
  std::vector<std::string> types{cat(writer.size(count))};
  std::vector<std::string> arguments{writer.source(given), writer.target(region.result())};
  if (run == 1) {
    for (const std::int64_t each : {size, given.strides[0], std::int64_t{position_bits(count)}})
      types.push_back(cat(writer.size(each)));
    types.insert(types.end(), {cat(threads), "OutOfRange::" + name_of(out_of_range)});
    arguments.push_back(writer.index_report());
  } else {
    types.insert(types.end(), {cat(writer.size(run)), cat(merged_run() / run)});
  }
  writer.line(run == 1 ? "sort_block<" : "merge_runs<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(count, threads), threads);
}

}  // namespace cudnnkit::detail
