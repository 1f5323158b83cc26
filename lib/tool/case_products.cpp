// The case lines of matmuls, and of the quantizing of their weights.
#include <algorithm>

#include "check/random.hpp"
#include "check/tensors.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "tool/case_tensors.hpp"

namespace cudnnkit::detail {
namespace {

// Random integers are small, and would leave the high half of each byte 0.
Value with_all_codes(Graph& graph, const Value& codes) {
  if (bits_of(codes.type()) != 4 && !is_integer(codes.type())) return codes;
  Random random(1);
  std::vector<double> bytes(short_period);
  const std::int64_t least = codes.type() == DataType::int8 ? -128 : 0;
  for (double& each : bytes) each = static_cast<double>(random.between(least, least + 255));
  return with_sample(graph, codes, std::move(bytes));
}

}  // namespace

Value matmul_case(CaseTensors& tensors) {
  Graph& graph = tensors.graph();
  const Named a = tensors.given("a");
  const Named b = tensors.given("b");
  const Value first = tensors.input(a);
  Value second = tensors.input(b);
  const bool has_zero_points = tensors.fields().flag("zero_points");
  if (const std::optional<Dims> block = tensors.fields().dims("block")) {
    const Dims blocks = blocks_in("matmul", b, *block);
    const Value scales = tensors.input({"scales", blocks}, packed);
    std::optional<Value> zero_points;
    if (has_zero_points)
      zero_points = tensors.input({"zero_points", blocks}, packed, DataType::uint8);
    second = graph.dequantize(with_all_codes(graph, second), scales, *block, zero_points);
  } else if (has_zero_points) {
    invalid("zero_points belong to blocks. Give their sizes, as in block=128x1.");
  }
  Value c = graph.matmul(first, second);
  tensors.inferred("c", c.dims(), cat(a, " and ", b));
  return c;
}

Value grouped_matmul_case(CaseTensors& tensors, OperationKind direction) {
  const Named a = tensors.given("a");
  const Named b = tensors.given("b");
  if (a.dims.size() != 2 || b.dims.size() != 3 || b.dims[0] < 1 || b.dims[0] > short_period)
    invalid(name_of(direction),
            ": a must be tokens x features, and b experts x features x columns, with 1 to ",
            short_period, " experts.");
  // The experts get unequal shares, and some get none.
  Random random(1);
  std::vector<double> firsts{0};
  while (static_cast<std::int64_t>(firsts.size()) < b.dims[0])
    firsts.push_back(static_cast<double>(random.between(0, a.dims[0])));
  std::sort(firsts.begin(), firsts.end());
  const Value starts = tensors.input({"starts", {b.dims[0]}}, DataType::int32, firsts);
  const Value tokens = tensors.input(a);
  const Named c = tensors.inferred("c", {a.dims[0], b.dims[2]}, cat(a, " and ", b));
  if (direction == OperationKind::grouped_matmul)
    return tensors.graph().grouped_matmul(tokens, tensors.input(b), starts);
  Value dw = tensors.graph().grouped_matmul_backward(tensors.input(c), tokens, starts);
  tensors.inferred("b", dw.dims(), cat(a));
  return dw;
}

Value quantize_case(CaseTensors& tensors) {
  Fields& fields = tensors.fields();
  const DataType scale_type = fields.named<DataType>("scales.dtype").value_or(tensors.type());
  const Value x = tensors.input(tensors.given("x"));
  const Dims block = tensors.given("block").dims;
  const Quantized made =
      tensors.graph().quantize(x, block, fields.named<DataType>("to").value(), scale_type);
  tensors.output("scales", made.scales, packed);
  return made.codes;
}

}  // namespace cudnnkit::detail
