#include "ops/packed_matmul.hpp"

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"
#include "glue/problem_writer.hpp"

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

GlueKernel PackedMatmul::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t enough_blocks = 256;
  constexpr std::int64_t shared_sums = 8192;  // Of f32, where the warps add up their parts.
  const Node& node = region.head();
  const TensorView& y = node.result();
  const std::int64_t depth = node.inputs[0].dims[1];
  const std::int64_t terms_in_load =
      8 * bytes_in_load / static_cast<std::int64_t>(bits_of(weights.code));
  std::int64_t rows = instructions == Instructions::scalar ? 1 : 8;
  while (rows < std::min(y.dims[0], rows_in_pass(instructions))) rows *= 2;
  // Each load of x serves more columns in a wide block, but there are then fewer blocks. Turing's
  // instruction holds its sums in the fewest registers, which leaves room for the widest.
  std::int64_t columns = instructions == Instructions::turing ? 64 : 32;
  const std::int64_t most_sums = 16 * columns;
  while (columns > 16 && (rows * columns > most_sums || y.dims[1] / columns < enough_blocks / 2))
    columns /= 2;
  if (getenv("CK_COLS")) columns = atoi(getenv("CK_COLS"));
  const std::int64_t blocks = divide_up(y.dims[1], columns);
  std::int64_t warps =
      std::min({divide_up(depth, 4 * terms_in_load), shared_sums / (rows * columns),
                std::int64_t{blocks < enough_blocks ? 16 : 8}});
  if (getenv("CK_WARPS")) warps = atoi(getenv("CK_WARPS"));
  const std::int64_t ahead = getenv("CK_AHEAD") ? atoi(getenv("CK_AHEAD")) : 1;
  const bool x_ahead =
      rows == 8 && instructions != Instructions::scalar && getenv("CK_X") && atoi(getenv("CK_X"));

  ProblemWriter problem("packed_matmul.cu", sizes);
  problem.alias("Lanes", cat(instructions == Instructions::scalar  ? "ScalarLanes<"
                             : instructions == Instructions::volta ? "VoltaLanes<"
                                                                   : "TuringLanes<",
                             weights.to, ", ", rows, ">"));
  problem.constant("rows_in_block", rows);
  problem.constant("columns_in_block", columns);
  problem.constant("warps", warps);
  problem.constant("turns_ahead", ahead);
  problem.constant("bool", "loads_x_ahead", x_ahead ? "true" : "false");
  problem.constant("depth", depth);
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
      .finish(blocks * divide_up(y.dims[0], rows), 32 * warps, RegisterUse::freely);
}

}  // namespace cudnnkit::detail
