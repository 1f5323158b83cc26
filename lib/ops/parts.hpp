#pragma once

#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/reduce.hpp>
#include <functional>

#include "core/strides.hpp"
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
  TensorView apply(const Pointwise& mode, const TensorViews& inputs);
  void apply_into(const Pointwise& mode, const TensorViews& inputs, const TensorView& result) {
    emit(pointwise_node(mode, inputs, result, numbers()));
  }
  void copy(const TensorView& from, const TensorView& to) {
    apply_into(PointwiseMode::identity, {from}, to);
  }
  TensorView reduce(ReduceMode mode, const TensorView& x, const Dims& dims);
  TensorView temporary(const std::string& label, DataType type, const Dims& dims) const {
    return lowering_.temporary(label, type, dims, packed.strides(dims));
  }
  // With its axes in this order, the slowest first.
  TensorView temporary(const std::string& label, DataType type, const Dims& dims,
                       const Dims& order) const {
    return lowering_.temporary(label, type, dims, strides_in_order(dims, order));
  }
  // Lengths rounded and brought into [0, most], as an int32 tensor with these sizes.
  TensorView clamped_lengths(const TensorView& given, const Dims& dims, std::int64_t most);
  void emit(Node node);

 private:
  Numbers numbers() const { return type_ == DataType::int64 ? Numbers::whole : Numbers::real; }

  Lowering& lowering_;
  DataType type_;
  RowShape shape_;
  std::size_t group_ = 0;
};

// Whether one kernel, with a block or less for each row, keeps the card busy enough.
bool suits_one_kernel(const TensorView& x, const Dims& rows);

// Pieces of each row, for rows too long to stay in registers. A first kernel reduces each piece,
// and a second combines their results. If no equal pieces fit, a shorter one follows them.
class Pieces {
 public:
  // Equal pieces that lie side by side.
  struct Run {
    RowShape shape;    // Of its kernel, whose views have one axis more.
    std::size_t axis;  // That is cut in two.
    std::int64_t begin;
    // For a view that broadcasts to x.
    TensorView cut(const TensorView& view) const;
  };

  // Empty if the rows are short.
  static std::optional<Pieces> of(const TensorView& x, const Dims& rows);

  // `reduce` emits the kernel of one run and returns its results. This returns each of them for all
  // the pieces, with the rank of x again.
  TensorViews reduced(Parts& parts, const std::function<TensorViews(const Run&)>& reduce) const;
  // The mean over each row, from a mean for each piece.
  TensorView mean(Parts& parts, const TensorView& means, const Dims& rows) const;

 private:
  std::vector<Run> runs_;
};

}  // namespace cudnnkit::detail
