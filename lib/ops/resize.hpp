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

  void fields(FieldVisitor& field) override {
    field("mode", mode)("coordinates", coordinates)("nearest", nearest);
  }
  std::string title(const Node& /*node*/) const override { return name_of(mode) + " resize"; }
  bool commutes_with_rounding(DataType /*type*/) const override {
    return mode == ResizeMode::nearest;
  }
  bool keeps_layout() const override { return true; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

}  // namespace cudnnkit::detail
