#include "glue/block_product.hpp"

#include "core/limits.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

std::string fetching(const BlockOperand& operand) {
  const TensorView& view = operand.view;
  const bool by_pack = operand.comes_in_packs();
  const bool along_terms = by_pack ? operand.pack_axis() == 2 : view.strides[2] <= view.strides[1];
  return cat("Fetching<", along_terms ? "Along::terms, " : "Along::lines, ",
             by_pack ? aligned_length(view.type) : 1, ">");
}

}  // namespace

bool BlockOperand::comes_in_packs() const {
  return pack_width(loop_axes(view.dims, {view}), pack_axis(), 0, view) ==
         aligned_length(view.type);
}

void describe_block_product(ProblemWriter& problem, const BlockOperand& a, const BlockOperand& b,
                            const BlockTiling& tiling, Instructions instructions) {
  const DataType type = a.view.type;
  problem.alias("Data", cat(type));
  problem.alias("Mma", instructions == Instructions::scalar
                           ? cat("NoTensorCores<Data, ", compute_type(type), ">")
                           : mma_of(instructions));
  problem.alias("FetchA", fetching(a));
  problem.alias("FetchB", fetching(b));
  problem.constant("warps_down", tiling.warps_down);
  problem.constant("warps_across", tiling.warps_across);
  problem.constant("tiles_down", tiling.tiles_down);
  problem.constant("tiles_across", tiling.tiles_across);
  problem.constant("terms_in_step",
                   tiling.bytes_in_step / static_cast<std::int64_t>(size_of(type)));
  problem.constant("steps_held", tiling.steps_held);
  problem.input("a", &a.view);
  problem.input("b", &b.view);
}

}  // namespace cudnnkit::detail
