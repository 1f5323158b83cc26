#include "passes/quantized_weights.hpp"

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/axes.hpp"
#include "ops/pointwise.hpp"
#include "passes/same_elements.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

bool holds_codes(const TensorView& view) {
  return in_memory(view.role) && is_byte(view.type) && view.type != DataType::boolean;
}

// A scale or a zero point, where it meets the weights.
struct Factor {
  TensorView seen;
  TensorView made;
  TensorView operand;

  // For how many terms in a row it stays the same.
  std::int64_t group() const {
    for (const LoopAxis& axis : merged(loop_axes(made.dims, {made, operand}), 0)) {
      if (axis.strides[0] == seen.strides[0] && axis.strides[1] == 0)
        return std::min(axis.size, seen.dims[0]);
    }
    return 1;
  }

  // As [groups, N].
  std::optional<TensorView> in_groups(std::int64_t terms) const {
    if (seen.dims[0] % terms != 0) return std::nullopt;
    const auto split =
        through(reshaped(seen, {seen.dims[0] / terms, terms, seen.dims[1]}).value(), made, operand);
    if (!split || split->strides[1] != 0 || split->role == Role::position) return std::nullopt;
    return reshaped(sliced(*split, 1, 0, 1), {split->dims[0], split->dims[2]});
  }
};

// The part of a Dequantize that `seen` shows, if it is whole blocks along two of its axes.
std::optional<QuantizedMatrix> part_of(const Node& node, const TensorView& seen) {
  const auto& whole = node.get<Dequantize>();
  const TensorView& made = node.result();
  QuantizedMatrix part{whole, node.inputs};
  part.op.block = {1, 1};
  part.op.paired_axis = Dequantize::unpaired;
  for (TensorView& operand : part.operands) operand.dims = operand.strides = {0, 0};
  for (std::size_t axis = 0; axis < made.dims.size(); ++axis) {
    if (made.dims[axis] == 1) continue;
    const std::int64_t origin = seen.offset / made.strides[axis] % made.dims[axis];
    const bool is_paired = whole.paired_axis == static_cast<std::int64_t>(axis);
    const auto* const own = std::find(seen.strides.begin(), seen.strides.end(), made.strides[axis]);
    const std::size_t own_axis = own - seen.strides.begin();
    const bool is_seen = own != seen.strides.end();
    if (is_paired && !is_seen) return std::nullopt;
    for (std::size_t i = 0; i < part.operands.size(); ++i) {
      const std::int64_t unit = i > 0 ? whole.block[axis] : is_paired ? 2 : 1;
      const std::int64_t stride = node.inputs[i].dims[axis] > 1 ? node.inputs[i].strides[axis] : 0;
      part.operands[i].offset += origin / unit * stride;
      if (!is_seen) continue;
      if (origin % unit != 0 || origin + seen.dims[own_axis] > made.dims[axis]) return std::nullopt;
      part.operands[i].dims[own_axis] = divide_up(seen.dims[own_axis], unit);
      part.operands[i].strides[own_axis] = stride;
    }
    if (is_seen) part.op.block[own_axis] = whole.block[axis];
    if (is_paired) part.op.paired_axis = static_cast<std::int64_t>(own_axis);
  }
  const bool ends_in_half_a_byte =
      part.op.paired_axis != Dequantize::unpaired && seen.dims[part.op.paired_axis] % 2 != 0;
  return element_count(part.operands[0].dims) > 0 && !ends_in_half_a_byte ? std::optional(part)
                                                                          : std::nullopt;
}

}  // namespace

// What has been passed on the way from a matmul's operand to its codes.
struct Origins::Trace {
  DataType to;
  std::optional<Factor> scales{};
  std::optional<Factor> zero_points{};

  bool has_factors() const { return scales || zero_points; }

  std::optional<QuantizedMatrix> applied_to(QuantizedMatrix codes) const {
    codes.op.to = to;
    if (!has_factors()) return codes;
    const std::int64_t terms = std::min((scales ? scales : zero_points)->group(),
                                        (zero_points ? zero_points : scales)->group());
    codes.op.block = {terms, 1};
    codes.op.scales = scales ? Presence::given : Presence::absent;
    codes.op.zero_points = zero_points ? Presence::given : Presence::absent;
    for (const std::optional<Factor>& factor : {scales, zero_points}) {
      const std::optional<TensorView> view = factor ? factor->in_groups(terms) : std::nullopt;
      if (factor && !view) return std::nullopt;
      if (view) codes.operands.push_back(*view);
    }
    return codes;
  }
};

std::optional<std::size_t> Origins::maker_of(const TensorView& view) const {
  const std::optional<std::size_t> writer = flow_.sole_writer(view);
  if (!writer) return std::nullopt;
  const TensorView& made = nodes_[*writer].outputs[0];
  return made.buffer == view.buffer && made.offset == 0 && is_dense(made.dims, made.strides)
             ? writer
             : std::nullopt;
}

std::optional<QuantizedMatrix> Origins::quantized(const TensorView& matrix) const {
  if (!is_real(matrix.type) || matrix.dims[0] < 2 || matrix.dims[1] < 2 ||
      overlaps_itself(matrix.dims, matrix.strides))
    return std::nullopt;
  return follow(matrix, {matrix.type});
}

std::optional<QuantizedMatrix> Origins::follow(const TensorView& seen, Trace trace) const {
  const Node* const node = maker_of(seen) ? flow_.writer_of(seen) : nullptr;
  const auto* const op = node != nullptr ? node->as<Dequantize>() : nullptr;
  if (holds_codes(seen)) {
    QuantizedMatrix bytes{{}, {seen}};
    bytes.op.code = seen.type;
    bytes.op.block = {1, 1};
    const bool was_decoded = op != nullptr && op->scales == Presence::absent;
    return trace.applied_to(was_decoded ? part_of(*node, seen).value_or(bytes) : bytes);
  }
  if (node == nullptr || (arithmetic_of(*node) == f64) != (trace.to == f64)) return std::nullopt;
  // The kernels round only once, at the end. A cast of codes rounds nothing.
  const bool is_copy = is_plain(*node, Mode::identity);
  if (seen.type != compute_type(trace.to) && (seen.type != trace.to || trace.has_factors()) &&
      !(is_copy && holds_codes(node->inputs[0]) && is_real(seen.type)))
    return std::nullopt;
  if (op != nullptr) {
    const auto part =
        op->scales == Presence::given && !trace.has_factors() ? part_of(*node, seen) : std::nullopt;
    return part ? trace.applied_to(*part) : std::nullopt;
  }
  const bool scales = is_plain(*node, Mode::mul) && !trace.has_factors();
  const bool shifts = is_plain(*node, Mode::sub) && !trace.zero_points;
  for (std::size_t i = 0; i < (scales ? 2U : shifts || is_copy ? 1U : 0U); ++i) {
    if (!is_copy)
      (scales ? trace.scales : trace.zero_points) =
          Factor{seen, node->result(), node->inputs[1 - i]};
    const std::optional<TensorView> source = through(seen, node->result(), node->inputs[i]);
    if (!source || !is_whole(*source)) continue;
    if (std::optional<QuantizedMatrix> found = follow(*source, trace)) return found;
  }
  return std::nullopt;
}

bool Origins::is_constant(const TensorView& view) const {
  const std::vector<std::size_t>& writers = flow_.writers(view.buffer);
  const auto copies_constant = [&](std::size_t i) {
    return is_plain(nodes_[i], Mode::identity) && nodes_[i].inputs[0].role == Role::constant;
  };
  return view.role == Role::constant ||
         (view.role == Role::temporary &&
          std::all_of(writers.begin(), writers.end(), copies_constant));
}

std::vector<std::size_t> Origins::expansions(const TensorView& view) const {
  std::vector<std::size_t> found;
  std::set<BufferId> seen;
  for (TensorViews waiting{view}; !waiting.empty();) {
    const std::optional<std::size_t> writer = maker_of(waiting.back());
    waiting.pop_back();
    if (!writer) continue;
    const Node& node = nodes_[*writer];
    if (const auto* const op = node.as<Dequantize>();
        op != nullptr && op->paired_axis != Dequantize::unpaired)
      found.push_back(*writer);
    if (node.family() != Family::elementwise) continue;
    for (const TensorView& input : node.inputs) {
      if (!is_whole(input)) continue;
      if (holds_codes(input) && is_real(node.result().type)) found.push_back(*writer);
      if (seen.insert(input.buffer).second) waiting.push_back(input);
    }
  }
  return found;
}

}  // namespace cudnnkit::detail
