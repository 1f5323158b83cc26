#include <unordered_map>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ir/lowering.hpp"
#include "ops/cast.hpp"
#include "ops/concat.hpp"
#include "ops/pointwise.hpp"
#include "ops/reshape.hpp"
#include "passes/choose_layouts.hpp"
#include "passes/dataflow.hpp"

namespace cudnnkit::detail {
namespace {

// Who reads a value.
struct Readers {
  std::size_t count = 0;
  std::optional<TensorView> output;  // One that stores it.
  const Node* concat = nullptr;      // One that joins it, as operand number `part`.
  std::size_t part = 0;
  std::optional<BufferId> updated;  // An input that it overwrites.
};

class GraphLowering final : public Lowering {
 public:
  GraphLowering(Ir& ir, const PassContext& context, const std::multiset<BufferId>& expanded)
      : ir_(ir),
        given_(ir.nodes),
        flow_(given_),
        context_(context),
        expanded_(expanded),
        readers_(ir.buffers.size()),
        places_(ir.buffers.size()),
        layouts_(context.optimizes() ? choose_layouts(ir, context.card)
                                     : std::vector<std::optional<Layout>>(ir.buffers.size())) {
    for (const Node& node : given_) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        Readers& readers = readers_[node.inputs[i].buffer];
        ++readers.count;
        if (node.as<Concat>() == nullptr || readers.concat != nullptr || !context.optimizes())
          continue;
        readers.concat = &node;
        readers.part = i;
      }
      if (node.family() == Family::store && node.inputs.size() == 2)
        readers_[node.inputs[1].buffer].updated = node.inputs[0].buffer;
      if (node.family() == Family::store && node.result().role == Role::user) {
        readers_[node.inputs[0].buffer].output = node.result();
      }
    }
    // A value that is only cast or reshaped, and then stored, can be written straight to the
    // output.
    for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
      const Readers& of_result = readers_[node->outputs[0].buffer];
      if (!of_result.output || node->inputs.empty()) continue;
      const bool has_its_type = of_result.output->type == node->outputs[0].type;
      Readers& of_operand = readers_[node->inputs[0].buffer];
      if (of_operand.count != 1) continue;
      if (node->as<Cast>() != nullptr && has_its_type) of_operand.output = of_result.output;
      if (node->as<Reshape>() != nullptr && (has_its_type || of_result.count == 1) &&
          !has_empty_tensor(*node))
        of_operand.output = reshaped(*of_result.output, node->inputs[0].dims);
    }
  }

  void run() {
    ir_.nodes.clear();
    for (position_ = 0; position_ < given_.size(); ++position_) {
      node_ = given_[position_];
      for (TensorView& input : node_.inputs)
        input = best_copy_of(places_[input.buffer].value_or(input));
      node_.op->lower(*this);
    }
    ir_.nodes.insert(ir_.nodes.end(), last_.begin(), last_.end());
  }

  const Policy& policy() const override { return context_.policy; }
  ComputeCapability card() const override { return context_.card; }
  Buffers& buffers() override { return ir_.buffers; }
  const Node& node() const override { return node_; }
  bool is_read(std::size_t i) const override { return readers_[node_.outputs[i].buffer].count > 0; }

  bool may_work_in_place() const override {
    const BufferId first = given_[position_].inputs[0].buffer;
    // The update is its other reader.
    return readers_[node_.outputs[0].buffer].updated == first && readers_[first].count == 2;
  }

  bool has_elementwise_neighbour() const override {
    const Node& given = given_[position_];
    const Node* before = flow_.writer_of(given.inputs[0]);
    while (before != nullptr && before->family() == Family::view)
      before = flow_.writer_of(before->inputs[0]);
    const Node* after = flow_.reader_of(given.outputs[0]);
    while (after != nullptr && after->family() == Family::view)
      after = flow_.reader_of(after->result());
    const auto is_elementwise = [](const Node* node) {
      return node != nullptr && node->as<Elementwise>() != nullptr;
    };
    return is_elementwise(before) || is_elementwise(after);
  }

  std::optional<Layout> chosen_layout() const override { return layouts_[node_.outputs[0].buffer]; }

  TensorView place(std::size_t i, const Dims& strides) override {
    const BufferId result = node_.outputs[i].buffer;
    // The producer of one of its parts may have placed a concat already.
    if (places_[result]) return *places_[result];
    const TensorView view = with_strides(node_.outputs[i], strides);
    std::optional<TensorView> target = output_for(i);
    if (!target) target = part_for(i, view);
    define(i, target.value_or(view));
    return *places_[result];
  }

  // The result must be one that can be written straight there, and be read from there.
  std::optional<TensorView> output_for(std::size_t i) const override {
    const TensorView& result = node_.outputs[i];
    const Readers& readers = readers_[result.buffer];
    if (!readers.output) return std::nullopt;
    const DataType type = readers.output->type;
    if (node_.family() == Family::product && !is_result_type(node_.inputs[0].type, type))
      return std::nullopt;
    const bool rounds_once = readers.count == 1 && may_skip_rounding(i);
    return type == result.type || rounds_once ? readers.output : std::nullopt;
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
    node.layer = node_.layer;
    if (node.family() != Family::elementwise) {
      node.precision = context_.policy.precision();
      node.determinism = context_.policy.determinism();
    }
    const std::optional<TensorView>& result = places_[node_.outputs[0].buffer];
    // A part of a concat is rounded only with all of it. That could misalign a product's part.
    const auto joined = joined_.find(node.outputs[0].buffer);
    const bool may_round = joined == joined_.end() || (joined->second == node_.may_round_to &&
                                                       node.family() != Family::product);
    if (result && result->buffer == node.outputs[0].buffer && may_round)
      node.may_round_to = node_.may_round_to;
    if (node.may_round_to && joined == joined_.end())
      may_round_to_[node.outputs[0].buffer] = *node.may_round_to;
    ir_.nodes.push_back(std::move(node));
  }

  void emit_whole(Node node) override {
    node.composite = node_.outputs[0].buffer;
    emit(std::move(node));
  }

  std::size_t routes_passed_over() const override {
    return expanded_.count(node_.outputs[0].buffer);
  }

  std::size_t new_kernel_group() override { return allows_glue() ? ++kernel_groups_ : 0; }

  void emit_last(Node node) override { last_.emplace_back(std::move(node)).layer = node_.layer; }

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
  // Whether result `i` may be converted straight to another type than its own.
  bool may_skip_rounding(std::size_t i) const {
    return !node_.op->result_type(i) && !node_.op->keeps_type() &&
           !ir_.buffers[node_.outputs[i].buffer].weak && node_.family() != Family::attention;
  }

  TensorView with_strides(TensorView result, const Dims& strides) {
    const std::optional<Layout>& layout = layouts_[result.buffer];
    result.strides = layout ? layout->strides(result.dims) : strides;
    ir_.buffers[result.buffer].bytes =
        static_cast<std::size_t>(element_count(result.dims)) * size_of(result.type);
    return result;
  }

  // The part of a concat that result `i` can be written straight to. `wanted` is how it would lie
  // on its own.
  std::optional<TensorView> part_for(std::size_t i, const TensorView& wanted) {
    const Readers& readers = readers_[wanted.buffer];
    if (readers.concat == nullptr || element_count(wanted.dims) == 0 ||
        node_.as<Concat>() != nullptr)
      return std::nullopt;
    const TensorView& joined = readers.concat->result();
    const Readers& of_joined = readers_[joined.buffer];
    const Dims order = memory_order(wanted.strides);
    const bool is_stored =
        of_joined.output && (of_joined.output->type == joined.type || of_joined.count == 1);
    const TensorView whole = places_[joined.buffer] ? *places_[joined.buffer]
                             : is_stored
                                 ? *of_joined.output
                                 : with_strides(joined, strides_in_order(joined.dims, order));
    const TensorView part =
        readers.concat->get<Concat>().part_of(whole, *readers.concat, readers.part);

    const bool rounds_once = readers.count == 1 && may_skip_rounding(i);
    if (part.type != wanted.type && !rounds_once) return std::nullopt;
    // Engines want a result with no gaps, and so do those that read it next.
    const bool suits_engines = same_places(part.dims, part.strides, wanted.strides) &&
                               alignment_of(part) == useful_alignment;
    if (node_.family() == Family::product
            ? !suits_engines || !is_result_type(node_.inputs[0].type, part.type)
            : readers.count > 1 && !suits_engines)
      return std::nullopt;
    places_[joined.buffer] = whole;
    joined_.emplace(whole.buffer, readers.concat->may_round_to);
    return part;
  }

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

  Ir& ir_;
  const Nodes given_;
  const Dataflow flow_;
  const PassContext& context_;
  const std::multiset<BufferId>& expanded_;
  // These three are by the buffer of a value, as it was before this pass.
  std::vector<Readers> readers_;
  std::vector<std::optional<TensorView>> places_;
  std::vector<std::optional<Layout>> layouts_;
  std::unordered_map<std::string, TensorView> copies_;
  std::unordered_map<BufferId, DataType> may_round_to_;
  // The concats that producers write to, each with the type that it may be rounded to.
  std::unordered_map<BufferId, std::optional<DataType>> joined_;
  std::size_t position_ = 0;  // Of the node being lowered.
  Node node_;
  Nodes last_;
  std::size_t kernel_groups_ = 0;
};

}  // namespace

void assign_layouts(Ir& ir, const PassContext& context, const std::multiset<BufferId>& expanded) {
  GraphLowering(ir, context, expanded).run();
}

}  // namespace cudnnkit::detail
