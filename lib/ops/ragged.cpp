#include "ops/ragged.hpp"

#include <numeric>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "glue/problem_writer.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Ragged::Direction) {
  static const auto& names = list_names("read write");
  return names;
}

void Ragged::lower(Lowering& lowering) const {
  Node node = lowering.node();
  node.inputs[0] = lowering.materialized(node.inputs[0], node.result().type);
  node.result() = lowering.place(0, packed.strides(node.result().dims));
  node.caching = Caching::forbidden;
  lowering.emit(std::move(node));
}

GlueKernel Ragged::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t threads = 256;
  const Node& node = region.head();
  const bool reads = direction == Direction::read;
  const TensorView& padded = reads ? node.result() : node.inputs[0];
  TensorView memory = reads ? node.inputs[0] : node.result();
  memory.dims = padded.dims;
  memory.dims[0] = 1;
  memory.strides = strides;

  const std::size_t last = padded.dims.size() - 1;
  const LoopAxes axes = loop_axes(padded.dims, {padded, memory});
  const std::int64_t width =
      std::gcd(pack_width(axes, last, 0, padded), pack_width(axes, last, 1, memory));
  WalkDigits digits{{last, padded.dims[last] / width, width}};
  for (std::size_t axis = last; axis-- > 0;) digits.push_back({axis, padded.dims[axis]});

  ProblemWriter problem("ragged.cu", sizes);
  problem.alias("Order", problem.writer().walk(padded.dims.size(), digits));
  problem.constant("width", width);
  problem.constant("int64", "unit", cat(unit));
  problem.constant("int64", "length_stride", cat(last > 1 ? strides[last - 1] : 0));
  problem.input("offsets", &node.inputs[1]);
  problem.input("from", reads ? &memory : &padded);
  problem.output("to", reads ? padded : memory);
  return problem.call(reads ? "read_ragged" : "write_ragged")
      .finish(divide_up(walk_length(digits), threads), threads);
}

}  // namespace cudnnkit::detail
