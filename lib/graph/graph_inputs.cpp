// A Graph's life, and its numbers. Its other methods are with their operators, in lib/ops.
#include <atomic>
#include <cmath>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {
namespace {

using detail::NodeDraft;
using detail::Role;
using detail::ValueKind;

detail::TensorView number(Role role) { return {0, role, f32, detail::useful_alignment, 0, {}, {}}; }

}  // namespace

Graph::Graph(DataType type) : data_(std::make_unique<detail::GraphData>()) {
  static std::atomic<std::uint64_t> last_id{0};
  if (!detail::is_real(type)) {
    detail::invalid("a graph's type is f16, bf16, f32 or f64, and not ", type,
                    ". Give that type to single inputs and outputs, through their Storage.");
  }
  data_->id = ++last_id;
  data_->type = type;
}

Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

void Graph::layer(const std::string& name) { detail::data_of(*this).layers.push_back(name); }

Value Graph::scalar(const std::string& name) {
  NodeDraft draft(*this, "scalar", {});
  draft.check_name(name);
  return draft.declare(ValueKind::scalar, name, number(Role::scalar));
}

Value Graph::literal(double value) {
  Value handle =
      NodeDraft(*this, "literal", {}).declare(ValueKind::literal, "", number(Role::literal));
  data_->ir.buffers.back().value = value;
  data_->values.back().whole_bound = detail::bound_of(value);
  return handle;
}

Value Graph::whole_literal(long double value) {
  if (value == static_cast<double>(value)) return literal(static_cast<double>(value));
  if (value >= 0x1p63L) value -= 0x1p64L;
  // Each of the two parts fits an f64.
  const long double low = std::fmod(value, 0x1p32L);
  detail::check_room(detail::data_of(*this), "literal", 4);
  const Value high = cast(literal(static_cast<double>(value - low)), DataType::int64);
  return add(high, literal(static_cast<double>(low)));
}

}  // namespace cudnnkit
