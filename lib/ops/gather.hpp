#pragma once

#include <cudnnkit/graph.hpp>

#include "glue/axes.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (x, indices). The sizes of the indices take the place of one axis of x.
struct Gather final : OperatorOf<Gather, Family::other> {
  static constexpr const char* stored_name = "gather";

  std::int64_t axis = 0;
  OutOfRange out_of_range = OutOfRange::error;

  void fields(FieldVisitor& field) override {
    field("axis", axis).added("out_of_range", out_of_range);
  }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 1; }
  bool keeps_type() const override { return true; }
  bool keeps_axes() const override { return false; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
  std::string index_subject(const Node& node, const std::vector<std::string>& names) const override;
};

struct Named;

// The sizes of x with those of the indices in place of an axis. Throws if that is too large.
Dims gathered_dims(std::string_view operation, const Named& x, const Dims& indices,
                   std::size_t axis);

// The loops over the gathered slices, whose three tensors are these.
struct GatherLoops {
  enum Tensor : std::size_t { slices, table, indices, count };

  // The table's stride is 0 along the axes of the indices.
  GatherLoops(const TensorView& of_slices, const TensorView& of_table, const TensorView& of_indices,
              std::size_t axis, Sizes sizes);

  LoopAxes axes;    // All of them, one for each axis of the slices.
  LoopAxes merged;  // As a kernel walks them.
  // How many elements along the first of those one access can move, in the slices and the table.
  std::int64_t width = 1;
};

}  // namespace cudnnkit::detail
