#include "ops/indices.hpp"

#include <cmath>

#include "core/names.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/cast.hpp"

namespace cudnnkit::detail {
namespace {

constexpr const char* advice = "Correct it, or pass an OutOfRange that says what it means.";

// The value that this one is a view or a wide integer cast of.
BufferId source_of(const GraphData& graph, BufferId id) {
  while (graph.values[id].kind == ValueKind::result) {
    const Node& node = graph.producer_of(id);
    const bool is_cast = node.as<Cast>() != nullptr && is_wide_integer(node.result().type);
    if (!is_cast && node.family() != Family::view) break;
    id = node.inputs[0].buffer;
  }
  return id;
}

}  // namespace

std::string index_subject(std::string_view operation, const std::string& name,
                          const IndexRange& range) {
  return cat("In ", operation, ", an index", name.empty() ? "" : " from " + name, " must be from ",
             range.lowest(), " to ", range.highest());
}

std::optional<ScalarRule> check_indices(NodeDraft& draft, const Named& x, const IndexRange& range) {
  check_enumerator(range.rule);
  const std::size_t last = draft.all_named().size() - 1;
  const Named indices = draft.named(last);
  if (range.rule == OutOfRange::zeros || range.extent == 0 || element_count(indices.dims) == 0)
    return std::nullopt;
  if (range.highest() < 0) {
    invalid(draft.operation(), ": ", x, " has ", range.size, " elements along the axis, so ",
            range.extent, " do not fit at any index. Use larger sizes, or pass OutOfRange::zeros.");
  }
  const GraphData& graph = draft.graph();
  const BufferId source = source_of(graph, draft.operand(last).view.buffer);
  ScalarRule rule{source, static_cast<Exact>(range.lowest()), static_cast<Exact>(range.highest()),
                  cat("is an index into ", x, " in ", draft.operation()), advice};
  if (graph.values[source].kind == ValueKind::scalar) return rule;
  if (graph.values[source].kind == ValueKind::literal &&
      !rule.admits(graph.ir.buffers[source].value)) {
    invalid(draft.operation(), ": an index into ", x, " must be a whole number from ",
            range.lowest(), " to ", range.highest(), ", and not ", graph.ir.buffers[source].value,
            ". ", advice);
  }
  return std::nullopt;
}

Value as_indices(Graph& graph, const Value& value, const std::optional<ScalarRule>& rule) {
  Value indices = is_integer(value.type()) ? value : graph.cast(value, DataType::int64);
  if (rule) data_of(graph).scalar_rules.push_back(*rule);
  return indices;
}

}  // namespace cudnnkit::detail
