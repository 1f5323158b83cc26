#pragma once

#include <cudnnkit/conv.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Operands (x, dy). Its result has one more axis than the filter, in front, and the sum along that
// axis is the weight gradient. No Graph method makes it; a rewrite does.
//
// Each row of dy is cut into tiles of `tile` columns, the last perhaps shorter. In logical order,
// the tiles are dealt to the parts in runs of equal length, of which the last may be shorter too.
struct WgradParts final : OperatorOf<WgradParts, Family::other> {
  static constexpr const char* stored_name = "wgrad_parts";

  Conv geometry;
  std::int64_t tile = 1;

  void fields(FieldVisitor& field) override;
  std::string title(const Node& /*node*/) const override { return "partial wgrad"; }
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

// The node for a weight gradient that `fits_direct_kernel`, with a new temporary for its result.
Node wgrad_parts_node(const Node& wgrad, Sizes sizes, Buffers& buffers);
// It has the sizes of the filter.
TensorView first_part(const TensorView& parts);

}  // namespace cudnnkit::detail
