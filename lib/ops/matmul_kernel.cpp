#include "core/limits.hpp"
#include "glue/block_product.hpp"
#include "glue/tiling.hpp"
#include "ops/matmul.hpp"

namespace cudnnkit::detail {
namespace {

// The product as the kernel makes it. That stores along its columns, so a column-major result is
// made as (a b)' = b' a'.
struct Sides {
  BlockOperand a;
  BlockOperand b;
  std::size_t row_axis;  // Of the region's results.
  std::size_t column_axis;
};

Sides sides_of(const Region& matmul) {
  const BlockOperand a{matmul.head().inputs[0]};
  const BlockOperand b{permuted(matmul.head().inputs[1], {0, 2, 1})};
  const TensorView& result = matmul.result();
  const bool is_column_major = result.dims[1] > 1 && result.strides[1] < result.strides[2];
  return is_column_major ? Sides{b, a, 2, 1} : Sides{a, b, 1, 2};
}

// The terms come in equal steps. A short sum takes one, and so waits for memory only once.
std::int64_t terms_in_step(std::int64_t terms) {
  const std::int64_t steps = terms <= 128 ? 1 : divide_up<std::int64_t>(terms, 64);
  return round_up<std::int64_t>(divide_up(terms, steps), 16);
}

// Each warp has 32 x 32 results, and they stand so that few columns are wasted. If that makes too
// few blocks to occupy a large card, a warp has a quarter as many.
BlockTiling block_tiling(const Sides& sides) {
  constexpr std::int64_t wanted_blocks = 96;
  const Dims& a = sides.a.view.dims;
  const std::int64_t columns = sides.b.view.dims[1];
  const std::int64_t bytes = 2 * terms_in_step(a[2]);
  const bool fills_three =
      round_up<std::int64_t>(columns, 96) < round_up<std::int64_t>(columns, 64);
  const BlockTiling usual = columns <= 32 ? BlockTiling{4, 1, 2, columns <= 16 ? 1 : 2, bytes, 1}
                                          : BlockTiling{2, fills_three ? 3 : 2, 2, 2, bytes, 1};
  const std::int64_t blocks =
      a[0] * divide_up(a[1], usual.rows()) * divide_up(columns, usual.columns());
  return blocks >= wanted_blocks ? usual : BlockTiling{2, 2, 1, 1, bytes, 1};
}

// Follows Strips::take. A Share has the axes (column, row, matrix), and one is made for each strip.
Tiling epilogue_tiling(const LoopAxes& axes, const BlockTiling& block) {
  Tiling tiling;
  tiling.axes = axes;
  tiling.across = 8;
  tiling.repeats = block.tiles_across;
  tiling.threads = block.threads();
  tiling.edge = Tiling::Edge::ragged;
  const std::int64_t warp_columns = 16 * block.tiles_across;
  const std::int64_t lanes_in_row = warp_columns / tiling.across;
  const std::int64_t rows_at_once = 32 / lanes_in_row;
  tiling.order = {{0, lanes_in_row, tiling.across},
                  {1, rows_at_once},
                  {0, block.warps_across, warp_columns},
                  {1, block.warps_down, 16 * block.tiles_down},
                  {1, tiling.repeats, rows_at_once},
                  {1, block.tiles_down, 16},
                  {0, divide_up(axes[0].size, block.columns()), block.columns()},
                  {1, divide_up(axes[1].size, block.rows()), block.rows()},
                  {2, axes[2].size}};
  return tiling;
}

}  // namespace

bool suits_matmul_kernel(const Region& matmul) {
  const Sides sides = sides_of(matmul);
  return sides.a.comes_in_packs() && sides.b.comes_in_packs();
}

GlueKernel Matmul::to_glue(const Region& region, Sizes sizes) const {
  const Sides sides = sides_of(region);
  const BlockTiling block = block_tiling(sides);
  const ElementwiseTensors tensors = elementwise_tensors(region);
  const LoopAxes axes = loop_axes(region.result().dims, tensors.all);
  const Tiling tiling =
      epilogue_tiling({axes[sides.column_axis], axes[sides.row_axis], axes[0]}, block);

  ProblemWriter problem("matmul.cu", sizes);
  describe_block_product(problem, sides.a, sides.b, block, instructions);
  problem.size("rows", sides.a.view.dims[1]);
  problem.size("columns", sides.b.view.dims[1]);
  const std::int64_t terms = sides.a.view.dims[2];
  problem.size("terms", terms);
  problem.flag("has_whole_steps", terms % terms_in_step(terms) == 0);
  KernelWriter& writer = problem.writer();
  writer.line("Strips<Problem> strips(", problem.declare(), ");");
  writer.line("#pragma unroll");
  writer.line("for (int strip = 0; strip < Problem::tiles_down; ++strip) {");
  writer.line("const auto product = strips.take(strip);");
  begin_tiles(writer, tiling, "Index{blockIdx.x} * Problem::tiles_down + strip");
  write_tiles(writer, region, tensors, tiling);
  writer.line("}");
  const std::int64_t shares = block.tiles_down * tiling.repeats * tiling.threads;
  return writer.finish(walk_length(tiling.order) / shares, tiling.threads);
}

}  // namespace cudnnkit::detail
