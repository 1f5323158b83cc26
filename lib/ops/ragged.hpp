#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Between the memory of a ragged tensor, as one vector, and the tensor with each sample padded by
// zeros. The operands are one of those and the offsets, [B + 1]. Only the elements within each
// sample's length are touched, since the memory may end there.
struct Ragged final : OperatorOf<Ragged, Family::other> {
  static constexpr const char* stored_name = "ragged";
  enum class Direction { read, write };

  Direction direction = Direction::read;
  Dims strides;           // Within a sample. Its length runs along the last axis but one.
  std::int64_t unit = 1;  // Of the offsets.
  // Keeps writes to two outputs apart. One that served both would be copied whole.
  std::int64_t output = 0;

  void fields(FieldVisitor& field) override {
    field("direction", direction)("strides", strides)("unit", unit)("output", output);
  }
  std::string title(const Node& /*node*/) const override {
    return direction == Direction::read ? "ragged read" : "ragged write";
  }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 1; }
  bool keeps_type() const override { return true; }
  bool keeps_axes() const override { return false; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

const std::vector<std::string>& names_of(Ragged::Direction);

}  // namespace cudnnkit::detail
