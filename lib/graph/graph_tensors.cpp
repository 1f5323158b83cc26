// What goes into and comes out of a Graph.
#include <atomic>

#include "core/access.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {
namespace {

using detail::invalid;
using detail::NodeDraft;

detail::Placement place(NodeDraft& draft, const detail::Named& tensor, const Storage& storage) {
  draft.name(tensor.name);
  const DataType type = storage.type().value_or(draft.graph().type);
  draft.node().type = type;
  return {type, detail::check_storage(tensor, type, storage.layout(), storage.alignment()),
          storage.alignment()};
}

Value add_input(Graph& graph, const detail::Named& tensor, const Storage& storage,
                detail::Lifetime lifetime) {
  NodeDraft draft(graph, "input", {});
  return draft.commit(detail::InputNode{place(draft, tensor, storage), lifetime}, tensor.dims);
}

// The draft's operands are (input, value).
void check_update(NodeDraft& draft, const Value& input) {
  const detail::Node& node = draft.graph().nodes[detail::Access::node(input)];
  const detail::Named target{node.name, node.dims};
  const auto* declared = std::get_if<detail::InputNode>(&node.what);
  if (declared == nullptr || declared->lifetime == detail::Lifetime::constant) {
    invalid(draft.operation(), ": ", target,
            " cannot be overwritten. Declare it with Graph::input.");
  }
  if (draft.graph().updated.count(detail::Access::node(input)) > 0) {
    invalid(draft.operation(), ": ", target,
            " is already updated. Combine the two values into one.");
  }
  detail::check_writable(target, declared->placement.strides);
  detail::check_result(draft.operation(), target, draft.operand(1).dims,
                       detail::cat(draft.named(1)));
}

}  // namespace

Graph::Graph(DataType type) : data_(std::make_unique<detail::GraphData>()) {
  static std::atomic<std::uint64_t> last_id{0};
  data_->id = ++last_id;
  data_->type = type;
}

Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

Value Graph::input(const std::string& name, const Dims& dims, const Storage& storage) {
  return add_input(*this, {name, dims}, storage, detail::Lifetime::per_run);
}

Value Graph::constant(const std::string& name, const Dims& dims, const Storage& storage) {
  return add_input(*this, {name, dims}, storage, detail::Lifetime::constant);
}

Value Graph::scalar(const std::string& name) {
  NodeDraft draft(*this, "scalar", {});
  draft.name(name);
  return draft.commit(detail::ScalarNode{}, {});
}

Value Graph::literal(double value) {
  return NodeDraft(*this, "literal", {}).commit(detail::LiteralNode{value}, {});
}

Value Graph::output(const std::string& name, const Value& value, const Storage& storage) {
  NodeDraft draft(*this, "output", {value});
  const detail::Named tensor{name, value.dims()};
  const detail::Placement placement = place(draft, tensor, storage);
  detail::check_writable(tensor, placement.strides);
  return draft.commit(detail::OutputNode{placement}, tensor.dims);
}

void Graph::update(const Value& input, const Value& value) {
  NodeDraft draft(*this, "update", {input, value});
  check_update(draft, input);
  draft.commit(detail::UpdateNode{}, input.dims());
  data_->updated.insert(detail::Access::node(input));
}

void Graph::accumulate(const Value& input, const Value& value, double alpha, double beta) {
  NodeDraft draft(*this, "accumulate", {input, value});
  check_update(draft, input);
  const bool mixed_with_f64 = (draft.operand(0).type == f64) != (draft.operand(1).type == f64);
  const auto scaled = [&](const Value& x, double by) {
    if (by == 1) return x;
    const Value factor = literal(by);
    if (mixed_with_f64) detail::make_f64(*this, factor);
    return mul(x, factor);
  };
  const Value fresh = scaled(value, alpha);
  update(input, beta == 0 ? fresh : add(fresh, scaled(input, beta)));
}

}  // namespace cudnnkit
