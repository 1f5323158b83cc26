#include "ops/packed_matmul.hpp"

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/types.hpp"
#include "glue/problem_writer.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::int64_t bytes_in_load = 16;

// The most that one pass over the weights serves.
std::int64_t rows_in_pass(Instructions instructions) {
  return instructions == Instructions::scalar ? 8 : 32;
}

// Whether each line along `axis` is whole loads.
bool has_whole_loads(const TensorView& view, std::size_t axis) {
  const std::int64_t load = aligned_length(view.type);
  return in_memory(view.role) && alignment_of(view) == useful_alignment &&
         view.strides[axis] == 1 && view.dims[axis] % load == 0 &&
         (view.dims[1 - axis] == 1 || view.strides[1 - axis] % load == 0);
}

// What a block works on at a time.
struct Tiling {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t warps;
  std::int64_t turns_ahead = 1;
  bool loads_x_ahead = false;
};

// `product` has the rows and the columns, and a warp covers the depth in `turns`.
Tiling tiling_for(Instructions instructions, const Dims& product, std::int64_t turns,
                  std::int64_t terms_in_load) {
  constexpr std::int64_t enough_blocks = 256;
  constexpr std::int64_t shared_sums = 8192;  // Of f32, where the warps add up their parts.
  const bool is_turing = instructions == Instructions::turing;
  Tiling tiling{std::clamp<std::int64_t>(power_of_two_from(product[0]),
                                         instructions == Instructions::scalar ? 1 : 8,
                                         rows_in_pass(instructions)),
                32, 8};
  // Each load of x serves more columns in a wide block, but there are then fewer blocks. Turing's
  // instruction holds its sums in the fewest registers, which leaves room for the widest.
  const std::int64_t loads_of_x = terms_in_load / 8 * divide_up<std::int64_t>(tiling.rows, 8);
  if (is_turing && tiling.rows > 8) tiling.columns = 64;
  const std::int64_t fewest_blocks = enough_blocks / (tiling.rows > 8 ? 4 : 2);
  while (tiling.columns > 16 && (loads_of_x == 1 || product[1] / tiling.columns < fewest_blocks ||
                                 (!is_turing && tiling.rows * tiling.columns > 512)))
    tiling.columns /= 2;
  const bool may_double_warps =
      product[1] / tiling.columns < enough_blocks && (is_turing || tiling.columns == 16);
  tiling.warps = std::min({turns, shared_sums / (tiling.rows * tiling.columns),
                           std::int64_t{may_double_warps ? 16 : 8}});
  tiling.loads_x_ahead = tiling.rows == 8 && instructions != Instructions::scalar;
  if (!tiling.loads_x_ahead) return tiling;

  // A block waits for memory only once if its registers hold the loads of the whole depth. Twice
  // the warps have half the registers each, which only a narrow block can spare.
  const std::int64_t most_turns = (is_turing ? 24 : 16) / (tiling.columns / 8 + loads_of_x);
  for (const std::int64_t warps : {std::min<std::int64_t>(tiling.warps, 8), tiling.warps}) {
    if (turns <= warps * most_turns && (warps <= 8 || tiling.columns == 16))
      return {tiling.rows, tiling.columns, warps, divide_up(turns, warps), true};
  }
  if (loads_of_x == 1) return {tiling.rows, tiling.columns, 16, 2, true};
  // Along a greater depth, the loads of x cost more than the waits, so the widest block wins.
  if (is_turing && product[1] / 64 >= fewest_blocks) return {tiling.rows, 64, 16};
  return tiling;
}

}  // namespace

bool PackedMatmul::suits(std::int64_t rows, const TensorView& bytes) const {
  // Expanding the weights writes them and reads them again, which is more traffic than this many
  // passes.
  constexpr std::int64_t most_passes = 2;
  const bool has_factors =
      weights.scales == Presence::given || weights.zero_points == Presence::given;
  return rows <= most_passes * rows_in_pass(instructions) && weights.to != f64 &&
         weights.paired_axis == (bits_of(weights.code) == 4 ? 0 : Dequantize::unpaired) &&
         (!has_factors || weights.block[0] % 8 == 0) && has_whole_loads(bytes, 0) &&
         std::max(2 * bytes.dims[0], bytes.dims[1]) <= max_int32 / 2;
}

bool PackedMatmul::reads(const TensorView& x) { return has_whole_loads(x, 1); }

std::string PackedMatmul::title(const Node& /*node*/) const {
  return cat("matmul", weights.code == weights.to ? "" : " by " + name_of(weights.code),
             gate == Presence::given ? cat(" + ", name_of(activation), " + mul") : "");
}

GlueKernel PackedMatmul::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const TensorView& y = node.result();
  const std::int64_t depth = node.inputs[0].dims[1];
  const std::int64_t terms_in_load =
      8 * bytes_in_load / static_cast<std::int64_t>(bits_of(weights.code));
  const std::int64_t sides = gate == Presence::given ? 2 : 1;
  const auto [rows, columns, warps, ahead, x_ahead] =
      tiling_for(instructions, {y.dims[0], sides * y.dims[1]}, divide_up(depth, 4 * terms_in_load),
                 terms_in_load);

  ProblemWriter problem("packed_matmul.cu", sizes);
  problem.alias("Lanes", cat(instructions == Instructions::scalar  ? "ScalarLanes<"
                             : instructions == Instructions::volta ? "VoltaLanes<"
                                                                   : "TuringLanes<",
                             weights.to, ", ", rows, ">"));
  problem.constant("rows_in_block", rows);
  problem.constant("columns_in_block", columns);
  problem.constant("warps", warps);
  problem.constant("turns_ahead", ahead);
  problem.flag("loads_x_ahead", x_ahead);
  problem.constant("depth", depth);
  problem.constant("sides", sides);
  problem.constant("activated_half", activated_half);
  TensorView sum = y;
  sum.type = f32;
  problem.writer().declare("INLINE f32 activated(f32 x) { return ",
                           expression_of(pointwise_node(activation, {sum}, sum), {"x"}), "; }");
  problem.constant("group", weights.block[0]);
  problem.constant("column_group", weights.block[1]);
  problem.constant("terms_in_run", node.inputs.size() == 2
                                       ? terms_in_load
                                       : std::gcd(weights.block[0], terms_in_load));
  problem.size("rows", y.dims[0]);
  problem.size("columns", y.dims[1]);
  problem.input("x", node.inputs.data());
  weights.describe(problem, node.inputs, 1);
  problem.output("y", y);
  return problem.call("packed_matmul")
      .finish(divide_up(y.dims[1], columns / sides) * divide_up(y.dims[0], rows), 32 * warps,
              RegisterUse::freely);
}

std::optional<Node> as_few_rows(const Node& matmul, const Policy& policy, ComputeCapability card) {
  constexpr std::int64_t most_rows = 8;
  if (matmul.kind() != OperationKind::matmul || matmul.inputs.size() != 2 ||
      !is_half(matmul.inputs[0].type) || has_empty_tensor(matmul))
    return std::nullopt;
  const Dims& dims = matmul.inputs[1].dims;
  const std::int64_t depth = dims[dims.size() - 2];
  const std::int64_t columns = dims[dims.size() - 1];
  const std::int64_t rows = element_count(matmul.result().dims) / columns;
  const TensorView shared = without_repeats(matmul.inputs[1], dims.size() - 2);
  if (rows > most_rows || element_count(shared.dims) != depth * columns) return std::nullopt;
  const std::optional<TensorView> x = reshaped(matmul.inputs[0], {rows, depth});
  const std::optional<TensorView> y = reshaped(matmul.result(), {rows, columns});
  const TensorView weights = reshaped(shared, {depth, columns}).value();
  PackedMatmul op;
  op.weights.code = op.weights.to = weights.type;
  op.weights.block = {1, 1};
  if (!policy.refuses(EngineNote::tensor_core))
    op.instructions = instructions_for(weights.type, card);
  if (!x || !y || !op.suits(rows, weights) || !PackedMatmul::reads(*x)) return std::nullopt;
  Node node = matmul;
  node.op = op.clone();
  node.inputs = {*x, weights};
  node.result() = *y;
  return node;
}

}  // namespace cudnnkit::detail
