#include "ops/whole_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/access.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

constexpr double most_in_f32 = 0x1p24;

// The value and all that it is computed from, each after its operands.
std::set<BufferId> ancestry_of(const GraphData& graph, BufferId value) {
  std::set<BufferId> found{value};
  for (std::vector<BufferId> waiting{value}; !waiting.empty();) {
    const BufferId each = waiting.back();
    waiting.pop_back();
    if (!graph.values[each].producer) continue;
    for (const TensorView& input : graph.producer_of(each).inputs) {
      if (found.insert(input.buffer).second) waiting.push_back(input.buffer);
    }
  }
  return found;
}

// Whether whole operands give a whole result that real ones would not give too.
bool keeps_whole(const GraphData& graph, BufferId id, const ScalarRule& rule) {
  const GraphValue& value = graph.values[id];
  const double number = graph.ir.buffers[id].value;
  if (value.kind == ValueKind::literal)
    return number == std::trunc(number) && number >= -0x1p63 && number <= rule.highest;
  if (value.kind == ValueKind::scalar || graph.producer_of(id).family() == Family::view)
    return true;
  const Node& node = graph.producer_of(id);
  const auto* const op = node.as<Elementwise>();
  return op != nullptr && op->function.mode() != Mode::floor && op->function.mode() != Mode::ceil &&
         pointwise_bound(op->function, std::vector<double>(node.data_inputs().size(), 1));
}

Value leaf_without_loss(Graph& graph, BufferId id, std::optional<ScalarRule> rule) {
  GraphData& data = data_of(graph);
  Value leaf = value_of(data, id);
  if (!rule) {
    Value wide = graph.cast(leaf, f64);
    data.ir.buffers[Access::id(wide)].weak = true;
    return wide;
  }
  if (const double number = data.ir.buffers[id].value; number >= 0x1p63)
    leaf = graph.literal(number - 0x1p64);
  Value whole = graph.cast(leaf, DataType::int64);
  rule->scalar = id;
  if (data.values[id].kind == ValueKind::scalar) data.scalar_rules.push_back(std::move(*rule));
  return whole;
}

}  // namespace

std::optional<std::vector<double>> bounds_of(const NodeDraft& draft, std::size_t count) {
  std::vector<double> bounds;
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<double> bound = draft.operand(i).whole_bound;
    if (!bound) return std::nullopt;
    bounds.push_back(*bound);
  }
  return bounds;
}

ResultSpec whole_result(const NodeDraft& draft, std::size_t count, const Dims& dims, double bound) {
  bool from_numbers = true;
  bool has_wide = false;
  for (std::size_t i = 0; i < count; ++i) {
    from_numbers = from_numbers && draft.operand(i).from_numbers;
    has_wide = has_wide || is_wide_integer(draft.operand(i).view.type);
  }
  ResultSpec result{dims, std::nullopt, std::min(bound, 0x1p63)};
  // Arithmetic on numbers alone takes the type of what it meets: see `without_loss`.
  if (has_wide || (bound > most_in_f32 && (count == 0 || !from_numbers)))
    result.exact_type = DataType::int64;
  return result;
}

ResultSpec chosen_result(const NodeDraft& draft, const Dims& dims, double other) {
  const std::size_t count = draft.all_named().size();
  const std::optional<std::vector<double>> bounds = bounds_of(draft, count);
  if (!bounds || !bound_of(other)) return {dims};
  ResultSpec result =
      whole_result(draft, count, dims,
                   std::max(*std::max_element(bounds->begin(), bounds->end()), std::fabs(other)));
  const DataType first = draft.operand(0).view.type;
  bool keeps_first = is_wide_integer(first) && rounded(first, other) == other;
  for (std::size_t i = 0; i < count; ++i)
    keeps_first = keeps_first && draft.operand(i).view.type == first;
  if (keeps_first) result.exact_type = first;
  return result;
}

std::optional<double> pointwise_bound(const Pointwise& function,
                                      const std::vector<double>& bounds) {
  const double a = bounds.front();
  const double b = bounds.back();
  switch (function.mode()) {
    case Mode::identity:
    case Mode::abs:
    case Mode::ceil:
    case Mode::floor:
    case Mode::neg:
    case Mode::min:
    case Mode::max:
    case Mode::mod:
    case Mode::floor_mod:
    case Mode::select:
      return std::max(a, b);
    case Mode::add:
    case Mode::sub:
      return a + b;
    case Mode::add_square:
      return a + b * b;
    case Mode::mul:
      return std::max({a * b, a, b});
    case Mode::relu: {
      const auto of_clip = [](double clip) {
        return std::isinf(clip) ? std::optional(0.0) : bound_of(clip);
      };
      const std::optional<double> lower = of_clip(function.lower_clip());
      const std::optional<double> upper = of_clip(function.upper_clip());
      if (function.slope() != 0 || !lower || !upper) return std::nullopt;
      return std::max({a, *lower, function.upper_clip() < 0 ? *upper : 0});
    }
    default:
      return std::nullopt;
  }
}

Value without_loss(Graph& graph, const Value& value, const std::optional<ScalarRule>& rule) {
  GraphData& data = data_of(graph);
  const BufferId id = NodeDraft(graph, "cast", {value}, Takes::any).operand(0).view.buffer;
  if (!data.values[id].from_numbers) return value;
  const std::set<BufferId> ancestry = ancestry_of(data, id);
  check_room(data, "cast", 2 * ancestry.size());
  const bool is_whole = rule && std::all_of(ancestry.begin(), ancestry.end(), [&](BufferId each) {
                          return keeps_whole(data, each, *rule);
                        });
  std::map<BufferId, Value> again;
  for (const BufferId each : ancestry) {
    if (!data.values[each].producer) {
      again[each] = leaf_without_loss(graph, each, is_whole ? rule : std::nullopt);
      continue;
    }
    const Node node = data.producer_of(each);
    std::vector<Value> operands;
    for (const TensorView& input : node.inputs) operands.push_back(again.at(input.buffer));
    const auto* const op = node.as<Elementwise>();
    again[each] = op != nullptr ? add_pointwise(graph, op->function, operands)
                                : NodeDraft(graph, node.op->name(), operands, Takes::any)
                                      .commit(*node.op, ResultSpec{data.dims_of(each)});
  }
  return again.at(id);
}

Value for_storing(Graph& graph, const Value& value, DataType type) {
  // A scalar or a literal itself is converted exactly.
  if (!is_wide_integer(type) ||
      NodeDraft(graph, "cast", {value}, Takes::any).operand(0).kind != ValueKind::result)
    return value;
  if (type != DataType::int64) return without_loss(graph, value, std::nullopt);
  ScalarRule rule;
  rule.purpose = "is a term of an int64";
  rule.advice = "For a fraction, first cast the scalar to f64.";
  return without_loss(graph, value, rule);
}

}  // namespace cudnnkit::detail
