#pragma once

#include <cudnnkit/resize.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Interpolates x [N, C, spatial] to the sizes of the result.
struct Resizing final : OperatorOf<Resizing, Family::other> {
  static constexpr const char* stored_name = "resize";

  ResizeMode mode = ResizeMode::nearest;
  Coordinates coordinates = Coordinates::asymmetric;
  NearestMode nearest = NearestMode::floor;
  // For each spatial axis, a fraction that stands for out / in. Empty if the sizes give it.
  Dims numerators;
  Dims denominators;

  void fields(FieldVisitor& field) override {
    field("mode", mode)("coordinates", coordinates)("nearest", nearest)
        .added("numerators", numerators)
        .added("denominators", denominators);
  }
  std::string title(const Node& /*node*/) const override { return name_of(mode) + " resize"; }
  bool commutes_with_rounding(DataType /*type*/) const override {
    return mode == ResizeMode::nearest;
  }
  bool keeps_layout() const override { return true; }
  std::optional<std::int64_t> feature_axis() const override { return 1; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

}  // namespace cudnnkit::detail
