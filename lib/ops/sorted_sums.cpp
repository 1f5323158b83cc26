#include "ops/sorted_sums.hpp"

#include <numeric>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "glue/kernel_writer.hpp"
#include "ops/index_sort.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(SortedSums::Of) {
  static const auto& names = list_names("places chunks");
  return names;
}

void emit_sorted_sums(Lowering& lowering, const TensorView& slices, const TensorView& keys,
                      std::int64_t axis, const TensorView& result) {
  const std::int64_t count = keys.dims[0];
  SortedSums op;
  op.axis = axis;
  // About the square root, which makes the longest sum shortest.
  op.chunk = std::int64_t{1} << std::max(5, (position_bits(count) - 1) / 2);
  TensorViews inputs{slices, keys};
  if (count > 2 * op.chunk) {
    Dims dims = slices.dims;
    dims[axis] = count / op.chunk;
    const TensorView sums = lowering.temporary("partial sums", f64, dims, packed.strides(dims));
    SortedSums first = op;
    first.of = SortedSums::Of::chunks;
    lowering.emit({first.clone(), inputs, {sums}});
    inputs.push_back(sums);
  }
  lowering.emit({op.clone(), inputs, {result}});
}

GlueKernel SortedSums::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t threads = 128;
  const Node& node = region.head();
  const TensorView& y = node.result();
  const TensorView& x = node.inputs[0];
  const bool has_sums = node.inputs.size() > 2;
  const TensorView& sums = has_sums ? node.inputs[2] : x;
  // The last of these tensors counts along the axis.
  TensorViews tensors{y, sliced(x, axis, 0, 1), sliced(sums, axis, 0, 1), y};
  tensors.back().strides = filled(y.dims.size(), 0);
  tensors.back().strides[axis] = 1;
  const LoopAxes axes = simplified(loop_axes(y.dims, tensors), 0, tensors.size(), sizes, 3);
  // The sums of the chunks are read an element at a time.
  const std::int64_t width =
      std::gcd(std::min(pack_width(axes, 0, 0, y), pack_width(axes, 0, 1, x)), x.strides[axis]);
  WalkDigits order = digits_of(axes);
  order[0] = {0, order[0].count / width, width};

  KernelWriter writer("sorted_sums.cu", sizes);
  const std::int64_t count = x.dims[axis];
  writer.reach(std::max(4 * count + chunk, walk_length(order)));
  std::vector<std::string> settings{cat(width)};
  for (const std::int64_t each :
       {count, std::int64_t{position_bits(count)}, chunk, x.strides[axis], sums.strides[axis]})
    settings.push_back(cat(writer.size(each)));
  settings.push_back(writer.walk(order.size(), order));
  for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor)
    settings.push_back(writer.strides(axes, tensor));
  std::vector<std::string> arguments{writer.source(x), writer.source(node.inputs[1])};
  if (of == Of::places) arguments.push_back(has_sums ? writer.source(sums) : "nullptr");
  arguments.push_back(writer.target(y));
  writer.line("SortedSums<", join(settings), ">::of_", name_of(of), "(", join(arguments), ");");
  return writer.finish(divide_up(walk_length(order), threads), threads);
}

}  // namespace cudnnkit::detail
