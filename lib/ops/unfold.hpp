#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Copies each window of an image into the channels of one pixel. Channel `t * C + c` of the result
// is channel c under tap t of the window, with the taps in logical order. What lies outside the
// image is 0, and so are any further channels. So with windows of one tap, it pads with zeros.
// No Graph method makes it; rewrites do.
struct Unfold final : OperatorOf<Unfold, Family::other> {
  static constexpr const char* stored_name = "unfold";

  // One value for each spatial axis.
  Dims window;
  Dims stride;
  Dims padding;
  Dims dilation;
  // What two windows hold of an element that is in both. For `halved`, they may overlap by one
  // element along the last axis but one, and the two parts add up to the element exactly.
  enum class Overlap { copied, halved };
  Overlap overlap = Overlap::copied;

  Unfold() = default;
  // With windows of one tap.
  explicit Unfold(std::size_t spatial_axes);

  void fields(FieldVisitor& field) override {
    field("window", window)("stride", stride)("padding", padding)("dilation", dilation);
    field("overlap", overlap);
  }
  std::string title(const Node& /*node*/) const override {
    return element_count(window) > 1 ? "unfold" : "padded copy";
  }
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

const std::vector<std::string>& names_of(Unfold::Overlap);

}  // namespace cudnnkit::detail
