#include <unordered_map>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"
#include "passes/choose_layouts.hpp"

namespace cudnnkit::detail {
namespace {

// Who reads a value.
struct Readers {
  std::size_t count = 0;
  std::optional<TensorView> output;  // One that stores it.
};

class GraphLowering final : public Lowering {
 public:
  GraphLowering(Ir& ir, const PassContext& context)
      : ir_(ir),
        context_(context),
        readers_(ir.buffers.size()),
        places_(ir.buffers.size()),
        layouts_(context.optimizes() ? choose_layouts(ir, context.card)
                                     : std::vector<std::optional<Layout>>(ir.buffers.size())) {
    for (const Node& node : ir.nodes) {
      for (const TensorView& input : node.inputs) ++readers_[input.buffer].count;
      if (node.family() == Family::store && node.result().role == Role::user) {
        readers_[node.inputs[0].buffer].output = node.result();
      }
    }
  }

  void run() {
    for (Node& each : std::exchange(ir_.nodes, {})) {
      node_ = std::move(each);
      for (TensorView& input : node_.inputs)
        input = best_copy_of(places_[input.buffer].value_or(input));
      node_.op->lower(*this);
    }
    ir_.nodes.insert(ir_.nodes.end(), last_.begin(), last_.end());
  }

  const Policy& policy() const override { return context_.policy; }
  Buffers& buffers() override { return ir_.buffers; }
  const Node& node() const override { return node_; }
  std::optional<Layout> chosen_layout() const override { return layouts_[node_.outputs[0].buffer]; }

  TensorView place(std::size_t i, const Dims& strides) override {
    TensorView view = node_.outputs[i];
    const std::optional<Layout>& layout = layouts_[view.buffer];
    view.strides = layout ? layout->strides(view.dims) : strides;
    ir_.buffers[view.buffer].bytes =
        static_cast<std::size_t>(element_count(view.dims)) * size_of(view.type);
    define(i, output_for(view).value_or(view));
    return places_[view.buffer].value();
  }

  void define(std::size_t i, const TensorView& view) override {
    places_[node_.outputs[i].buffer] = view;
  }

  TensorView temporary(const std::string& label, DataType type, const Dims& dims,
                       const Dims& strides) override {
    return new_temporary(ir_.buffers, ir_.buffers[node_.outputs[0].buffer].name + " " + label, type,
                         dims, strides);
  }

  void emit(Node node) override {
    if (node.family() != Family::elementwise) {
      node.precision = context_.policy.precision();
      node.determinism = context_.policy.determinism();
    }
    const std::optional<TensorView>& result = places_[node_.outputs[0].buffer];
    if (result && result->buffer == node.outputs[0].buffer) node.may_round_to = node_.may_round_to;
    if (node.may_round_to) may_round_to_[node.outputs[0].buffer] = *node.may_round_to;
    ir_.nodes.push_back(std::move(node));
  }

  void emit_last(Node node) override { last_.push_back(std::move(node)); }

  TensorView materialized(const TensorView& view, DataType type) override {
    if (in_memory(view.role)) return view;
    const TensorView copy = temporary("operand", type, view.dims, packed.strides(view.dims));
    emit(copy_node(view, copy));
    return copy;
  }

  TensorView in_layout(const TensorView& view, const Layout& layout) override {
    if (has_layout(view, layout)) return view;
    const std::string key = copy_key(view, layout);
    if (const auto known = copies_.find(key); known != copies_.end() && context_.optimizes())
      return known->second;
    Node copy =
        copy_node(view, new_temporary(ir_.buffers, ir_.buffers[view.buffer].name + " rearranged",
                                      view.type, view.dims, layout.strides(view.dims)));
    if (const auto type = may_round_to_.find(view.buffer); type != may_round_to_.end()) {
      copy.may_round_to = type->second;
    }
    emit(copy);
    return copies_[key] = copy.result();
  }

 private:
  static std::string copy_key(const TensorView& view, const Layout& layout) {
    return Key()
        .add(view.buffer, view.offset, view.dims, view.strides, layout.strides(view.dims))
        .bytes();
  }

  // A copy in the node's layout, if an earlier node has made one; else the view itself.
  TensorView best_copy_of(const TensorView& view) const {
    const std::optional<Layout> layout = chosen_layout();
    if (!layout || view.dims.size() != node_.outputs[0].dims.size()) return view;
    const auto copy = copies_.find(copy_key(view, *layout));
    return copy != copies_.end() ? copy->second : view;
  }

  // The user's output, if the result can be written straight to it and be read from there.
  std::optional<TensorView> output_for(const TensorView& result) const {
    const Readers& readers = readers_[result.buffer];
    if (!readers.output) return std::nullopt;
    const DataType type = readers.output->type;
    if (node_.family() == Family::product && !is_result_type(node_.inputs[0].type, type))
      return std::nullopt;
    const bool rounds_once = readers.count == 1 && !node_.op->result_type();
    return type == result.type || rounds_once ? readers.output : std::nullopt;
  }

  Ir& ir_;
  const PassContext& context_;
  // These three are by the buffer of a value, as it was before this pass.
  std::vector<Readers> readers_;
  std::vector<std::optional<TensorView>> places_;
  std::vector<std::optional<Layout>> layouts_;
  std::unordered_map<std::string, TensorView> copies_;
  std::unordered_map<BufferId, DataType> may_round_to_;
  Node node_;
  Nodes last_;
};

}  // namespace

void assign_layouts(Ir& ir, const PassContext& context) { GraphLowering(ir, context).run(); }

}  // namespace cudnnkit::detail
