#pragma once

#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/reduce.hpp>

#include "ir/lowering.hpp"
#include "ir/region.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {

// Emits the pointwise operations and reductions that an operator is made of, and says which of them
// are to share a kernel.
class Parts {
 public:
  Parts(Lowering& lowering, DataType arithmetic) : lowering_(lowering), type_(arithmetic) {}

  // The nodes that follow share a kernel, for as long as they have one of these sizes.
  void start_kernel(const RowShape& shape);
  // The nodes that follow are left to `fuse`.
  void end_kernel() { group_ = 0; }

  TensorView number(double value) const { return new_literal(lowering_.buffers(), value); }
  // Each element's position along one axis.
  TensorView position(const Dims& dims, std::size_t axis) const;

  // Each operand has the rank of the result, or rank 0.
  TensorView apply(PointwiseMode mode, const TensorViews& inputs);
  void apply_into(PointwiseMode mode, const TensorViews& inputs, const TensorView& result) {
    emit(pointwise_node(mode, inputs, result));
  }
  void copy(const TensorView& from, const TensorView& to) {
    apply_into(PointwiseMode::identity, {from}, to);
  }
  TensorView reduce(ReduceMode mode, const TensorView& x, const Dims& dims,
                    std::optional<DataType> type = std::nullopt);
  TensorView temporary(const std::string& label, DataType type, const Dims& dims) const {
    return lowering_.temporary(label, type, dims, packed.strides(dims));
  }
  // Lengths rounded and brought into [0, most], as an int32 tensor with these sizes.
  TensorView clamped_lengths(const TensorView& given, const Dims& dims, std::int64_t most);
  void emit(Node node);

 private:
  Lowering& lowering_;
  DataType type_;
  RowShape shape_;
  std::size_t group_ = 0;
};

// Whether one kernel, with a block or less for each row, keeps the card busy enough.
bool suits_one_kernel(const TensorView& x, const Dims& rows);

// Equal pieces of each row, for rows too long to stay in registers. A first kernel reduces each
// piece, and a second combines their results.
class Pieces {
 public:
  // Empty if the rows are short, or have no even cut.
  static std::optional<Pieces> of(const TensorView& x, const Dims& rows);

  // Those of the first kernel, whose views have one axis more.
  const RowShape& shape() const { return shape_; }
  // For a view that broadcasts to x.
  TensorView cut(const TensorView& view) const;
  // A result of the first kernel, with the rank of x again.
  TensorView joined(const TensorView& partial) const;

 private:
  Pieces(const RowShape& shape, std::size_t axis) : shape_(shape), axis_(axis) {}

  RowShape shape_;
  std::size_t axis_;  // That is cut in two.
};

}  // namespace cudnnkit::detail
