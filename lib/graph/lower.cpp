#include "graph/lower.hpp"

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

template <class T>
bool is(const Node& node) {
  return std::holds_alternative<T>(node.what);
}

bool multiplies(const Node& node) {
  return is<Computation>(node) && detail::multiplies(std::get<Computation>(node.what).kind);
}

// Who needs a node's value.
struct Demand {
  std::size_t readers = 0;
  std::optional<NodeId> output;
  bool only_multiplied = true;  // Every reader would round it to the node's own type anyway.
};

std::vector<Demand> demands_of(const GraphData& graph) {
  std::vector<Demand> demands(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (demands[id].readers == 0 && !is<OutputNode>(node) && !is<UpdateNode>(node)) continue;
    const bool view = is<ReshapeNode>(node) || is<TransposeNode>(node) || is<SliceNode>(node);
    for (const NodeId operand : node.operands) {
      Demand& demand = demands[operand];
      ++demand.readers;
      if (is<OutputNode>(node)) demand.output = id;
      demand.only_multiplied &= view ? demands[id].only_multiplied
                                     : multiplies(node) && node.type == graph.nodes[operand].type;
    }
  }
  return demands;
}

// Dense strides in the axis order of the first input that does not repeat.
Dims strides_like(const std::vector<Ref>& inputs, const Dims& dims) {
  for (const Ref& input : inputs) {
    if (in_memory(input.role) && input.dims == dims && without_repeats(input).dims == dims) {
      return strides_in_order(dims, memory_order(input.strides));
    }
  }
  return packed.strides(dims);
}

class Lowering {
 public:
  Lowering(const GraphData& graph, const Policy& policy)
      : graph_(graph), policy_(policy), demands_(demands_of(graph)), refs_(graph.nodes.size()) {
    number_type_ = compute_type(graph.type);
    for (id_ = 0; id_ < graph.nodes.size(); ++id_) declare();
    for (id_ = 0; id_ < graph.nodes.size(); ++id_) {
      if (demands_[id_].readers == 0 && !is<OutputNode>(node()) && !is<UpdateNode>(node()))
        continue;
      std::visit([this](const auto& what) { lower(what); }, node().what);
    }
    out_.ops.insert(out_.ops.end(), updates_.begin(), updates_.end());
  }

  Operations take() { return std::move(out_); }

 private:
  const Node& node() const { return graph_.nodes[id_]; }
  const Ref& operand(std::size_t i) const { return refs_[node().operands[i]]; }
  DataType held_type() const { return compute_type(node().type.value_or(number_type_)); }

  // Everything that is bound gets a buffer, whether or not it is used.
  void declare() {
    Placement at{f32, {}, useful_alignment};
    Role role = Role::user;
    if (const auto* input = std::get_if<InputNode>(&node().what)) {
      at = input->placement;
      if (input->lifetime == Lifetime::constant) role = Role::constant;
    } else if (const auto* output = std::get_if<OutputNode>(&node().what)) {
      at = output->placement;
    } else if (is<ScalarNode>(node())) {
      role = Role::scalar;
    } else {
      return;
    }
    if (at.type == f64) number_type_ = f64;
    const auto elements =
        static_cast<std::size_t>(in_memory(role) ? span(node().dims, at.strides) : 0);
    out_.buffers.push_back({node().name, role, elements * size_of(at.type), id_});
    refs_[id_] = {out_.buffers.size() - 1, role, at.type, at.alignment, 0, node().dims, at.strides};
  }

  Ref temporary(DataType type, const Dims& dims, const Dims& strides) {
    return new_temporary(out_.buffers, node().name, type, dims, strides);
  }

  // Where the node's value goes: straight to its output if that loses nothing, else a temporary.
  Ref destination(const Dims& strides) {
    const Demand& demand = demands_[id_];
    if (demand.output) {
      const Ref& output = refs_[*demand.output];
      const bool writable = !multiplies(node()) || is_result_type(operand_type(), output.type);
      if (writable && (demand.readers == 1 || output.type == held_type())) return output;
    }
    const bool narrow = demand.only_multiplied && node().type;
    return temporary(narrow ? *node().type : held_type(), node().dims, strides);
  }

  Ref emit(const Pointwise& op, std::vector<Ref> inputs, const Ref& output) {
    out_.ops.push_back(pointwise_op(op, std::move(inputs), output));
    return output;
  }

  // A step on the way to the node's value, with the node's sizes.
  Ref emit(const Pointwise& op, const std::vector<Ref>& inputs) {
    return emit(op, inputs, temporary(held_type(), node().dims, strides_like(inputs, node().dims)));
  }

  void finish(const Pointwise& op, const std::vector<Ref>& inputs) {
    refs_[id_] = emit(op, inputs, destination(strides_like(inputs, node().dims)));
  }

  Ref in_memory_as(const Ref& ref, DataType type) {
    if (in_memory(ref.role) && ref.type == type) return ref;
    return emit(Mode::identity, {ref}, temporary(type, ref.dims, strides_like({ref}, ref.dims)));
  }

  Ref stored(const Ref& ref) { return in_memory(ref.role) ? ref : in_memory_as(ref, held_type()); }

  DataType operand_type() const { return node().type.value_or(number_type_); }

  void lower(const InputNode&) {}
  void lower(const ScalarNode&) {}
  void lower(const LiteralNode& literal) { refs_[id_] = new_literal(out_.buffers, literal.value); }
  void lower(const TransposeNode& view) { refs_[id_] = permuted(operand(0), view.order); }

  void lower(const SliceNode& view) {
    refs_[id_] = sliced(operand(0), view.axis, view.begin, node().dims[view.axis], view.step);
  }

  void lower(const ReshapeNode&) {
    Ref from = operand(0);
    if (!reshaped(from, node().dims)) {
      from =
          emit(Mode::identity, {from}, temporary(from.type, from.dims, packed.strides(from.dims)));
    }
    refs_[id_] = reshaped(from, node().dims).value();
  }

  void lower(const OutputNode&) {
    if (operand(0).buffer != refs_[id_].buffer) emit(Mode::identity, {operand(0)}, refs_[id_]);
  }

  void lower(const UpdateNode&) {
    // Another update may overwrite a user's buffer first, so its old contents are saved.
    const Ref value =
        operand(1).role == Role::user ? emit(Mode::identity, {operand(1)}) : operand(1);
    updates_.push_back(pointwise_op(Mode::identity, {value}, operand(0)));
  }

  void lower_pointwise(const Pointwise& op) {
    if (op.mode() == Mode::index) {
      out_.buffers.push_back({"index", Role::position});
      Ref position{
          out_.buffers.size() - 1,      Role::position, f32, useful_alignment, 0, node().dims,
          filled(node().dims.size(), 0)};
      position.strides[op.axis()] = 1;
      return finish(Mode::identity, {position});
    }
    std::vector<Ref> inputs;
    for (const NodeId id : node().operands) inputs.push_back(refs_[id]);
    finish(op, inputs);
  }

  void lower(const Computation& what) {
    if (what.kind == OperationKind::pointwise) return lower_pointwise(what.pointwise);
    const Dims& dims = node().dims;
    std::vector<Ref> inputs;
    for (const NodeId id : node().operands) {
      inputs.push_back(multiplies(node()) ? in_memory_as(refs_[id], operand_type())
                                          : stored(refs_[id]));
    }
    Layout layout = packed;
    if (what.kind == OperationKind::matmul) {
      for (Ref& input : inputs) {
        Dims whole = dims;
        std::copy(input.dims.end() - 2, input.dims.end(), whole.end() - 2);
        input = broadcast(input, whole);
      }
    } else if (what.kind != OperationKind::reduce) {
      // One channel shows no layout, so the second input decides then.
      layout = conv_layout_of(inputs[0].dims[1] > 1 ? inputs.front() : inputs.back());
    }
    Op op{what, std::move(inputs), destination(layout.strides(dims))};
    op.precision = policy_.precision();
    op.determinism = policy_.determinism();
    refs_[id_] = op.output;
    out_.ops.push_back(std::move(op));
  }

  Ref reduce_along(ReduceMode mode, const Ref& x, std::size_t axis, DataType type) {
    Dims dims = x.dims;
    dims[axis] = 1;
    const Ref input = stored(x);
    const Ref output = temporary(type, dims, packed.strides(dims));
    out_.ops.push_back({reduce_of(mode), {input}, output});
    out_.ops.back().determinism = policy_.determinism();
    return output;
  }

  void lower(const SoftmaxNode& softmax) {
    const auto sum = [&](const Ref& x) {
      return reduce_along(ReduceMode::sum, x, softmax.axis, held_type());
    };
    const Ref first = operand(0);
    if (softmax.mode == SoftmaxMode::softmax_backward) {
      const Ref y = operand(1);
      return finish(Mode::mul, {y, emit(Mode::sub, {first, sum(emit(Mode::mul, {first, y}))})});
    }
    if (softmax.mode == SoftmaxMode::log_softmax_backward) {
      const Ref total = sum(first);
      return finish(Mode::sub, {first, emit(Mode::mul, {emit(Mode::exp, {operand(1)}), total})});
    }
    const Ref shifted =
        emit(Mode::sub, {first, reduce_along(ReduceMode::max, first, softmax.axis, held_type())});
    const Ref raised = emit(Mode::exp, {shifted});
    if (softmax.mode == SoftmaxMode::softmax) return finish(Mode::div, {raised, sum(raised)});

    // Where one term dominates, the logarithm depends on bits of the sum that f32 does not have.
    // Only glue can work in f64.
    const bool glue =
        !policy_.forbids(Feature::glue) && !policy_.forbids(Feature::runtime_compilation);
    if (!glue) return finish(Mode::sub, {shifted, emit(Mode::log, {sum(raised)})});
    const Ref total = reduce_along(ReduceMode::sum, raised, softmax.axis, f64);
    const Ref logarithm =
        emit(Mode::log, {total}, temporary(held_type(), total.dims, total.strides));
    finish(Mode::sub, {shifted, logarithm});
  }

  const GraphData& graph_;
  const Policy& policy_;
  std::vector<Demand> demands_;
  std::vector<Ref> refs_;
  DataType number_type_ = f32;  // For values that come from scalars and literals alone.
  NodeId id_ = 0;
  Operations out_;
  std::vector<Op> updates_;
};

}  // namespace

Operations lower_to_operations(const GraphData& graph, const Policy& policy) {
  return Lowering(graph, policy).take();
}

}  // namespace cudnnkit::detail
