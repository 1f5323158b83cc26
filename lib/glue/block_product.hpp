#pragma once

#include <optional>

#include "glue/instructions.hpp"
#include "glue/problem_writer.hpp"

// Spelling the problem of a BlockProduct; see block_product.cu.
namespace cudnnkit::detail {

struct BlockTiling {
  std::int64_t warps_down;
  std::int64_t warps_across;
  std::int64_t tiles_down;
  std::int64_t tiles_across;
  std::int64_t bytes_in_step;  // Of each row of an operand.
  std::int64_t steps_held;     // In shared memory, where they must fit in 48 KiB.

  std::int64_t rows() const { return 16 * warps_down * tiles_down; }
  std::int64_t columns() const { return 16 * warps_across * tiles_across; }
  std::int64_t threads() const { return 32 * warps_down * warps_across; }
};

// An operand [matrices, lines, terms].
struct BlockOperand {
  TensorView view;
  // The one of its last two axes along which a block starts at a whole tile, if there is only one.
  std::optional<std::size_t> fixed_axis{};

  std::size_t pack_axis() const { return fixed_axis.value_or(view.strides[2] == 1 ? 2 : 1); }
  // Whether a block can fetch it 16 bytes at a time.
  bool comes_in_packs() const;
};

void describe_block_product(ProblemWriter& problem, const BlockOperand& a, const BlockOperand& b,
                            const BlockTiling& tiling, Instructions instructions);

}  // namespace cudnnkit::detail
