#pragma once

#include <cudnnkit/graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The bits of the nearest number that a coded type has, each in a byte of its own.
struct Encode final : OperatorOf<Encode, Family::elementwise> {
  static constexpr const char* stored_name = "encode";

  DataType code = DataType::int4;

  void fields(FieldVisitor& field) override { field("code", code); }
  std::optional<DataType> result_type(std::size_t /*result*/) const override {
    return DataType::uint8;
  }
  void lower(Lowering& lowering) const override;
  ElementFunction element_function() const override { return {name_of(code) + "_code", {}, 8}; }
};

// The bytes that hold x in a coded type.
Value encoded(Graph& graph, const Value& x, DataType type, std::optional<std::size_t> paired_axis);
// The most values that it adds to the graph.
inline constexpr std::size_t encoding_values = 8;

}  // namespace cudnnkit::detail
