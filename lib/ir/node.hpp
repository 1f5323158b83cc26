#pragma once

#include <cudnnkit/policy.hpp>
#include <utility>

#include "ir/operator.hpp"
#include "ir/tensor_view.hpp"

// The one intermediate representation. A user's graph, each pass and each launch are lists of
// nodes.
//
// Until `assign_layouts`, each result is all of a buffer of its own, with packed strides, and views
// are operations. After it, views are strides, and an elementwise node's inputs have its sizes, as
// a matmul's have its batch sizes, with stride 0 where they repeat.
namespace cudnnkit::detail {

// An operator applied to tensors. It computes in the type that `arithmetic_of` gives, and rounds
// each result to that result's type.
struct Node {
  std::shared_ptr<const Operator> op;
  TensorViews inputs;
  TensorViews outputs;
  // What this node may use. A rewrite may have changed them from the policy's.
  Precision precision = Precision::exact;
  Determinism determinism = Determinism::any;
  // A narrower type in which the first result may be stored.
  std::optional<DataType> may_round_to{};
  // Nodes with the same number but 0 are meant for one kernel. Only `fuse` reads it.
  std::size_t kernel_group = 0;
  // Set if the operation has another lowering to fall back on: its first result in the user's
  // graph. A matmul that stands for several has that of the first of them.
  std::optional<BufferId> composite{};
  // Forbidden for a result that is too large to be kept, even if it comes from constants alone.
  Caching caching = Caching::allowed;
  // The number of its name among the graph's `layers`.
  std::size_t layer = 0;

  Family family() const { return op->family(); }
  std::optional<OperationKind> kind() const { return op->kind(); }
  bool multiplies() const { return op->multiplies(); }
  // The sizes that an elementwise kernel would loop over for it.
  const Dims& loop_dims() const { return op->stores_by_index() ? inputs[1].dims : outputs[0].dims; }
  TensorViews data_inputs() const {
    return {inputs.begin(),
            inputs.begin() + static_cast<std::ptrdiff_t>(op->data_operands(inputs.size()))};
  }

  // For operators that have one result. Throws for any other.
  const TensorView& result() const;
  TensorView& result() { return const_cast<TensorView&>(std::as_const(*this).result()); }

  // Null unless the operator is a T.
  template <class T>
  const T* as() const {
    return dynamic_cast<const T*>(op.get());
  }
  // Throws unless it is.
  template <class T>
  const T& get() const {
    return dynamic_cast<const T&>(*op);
  }
  // The settings, to change for this node alone.
  template <class T>
  T& edit() {
    const auto own = std::make_shared<T>(get<T>());
    op = own;
    return *own;
  }
};
using Nodes = std::vector<Node>;

// Nodes in an order in which they can run.
struct Ir {
  Buffers buffers;
  Nodes nodes;
};

// Calls `visit` on every input and output.
template <class NodeList, class Visit>
void for_each_view(NodeList& nodes, const Visit& visit) {
  for (auto& node : nodes) {
    for (auto& input : node.inputs) visit(input);
    for (auto& output : node.outputs) visit(output);
  }
}

// The widest type among the inputs that have a say in it. Real tensors come first. Without one,
// wider integers and weak values give f64, and then bytes give f32. Booleans and what is untyped
// have none.
std::optional<DataType> widest_type(const TensorViews& inputs, const Buffers& buffers);
// A buffer for a result of these inputs, as it is before types and layouts are assigned.
TensorView new_result(Buffers& buffers, std::string name, const TensorViews& inputs,
                      const Dims& dims);

// Whether its results come from constants alone.
inline bool is_cached(const Node& node) { return node.outputs[0].role == Role::cached; }
// int64 for an operator on whole numbers. Else f64 if a tensor is f64, or is a wide integer that
// meets no real one; else f32.
DataType arithmetic_of(const Node& node);
// Whether a result or an operand has no elements.
bool has_empty_tensor(const Node& node);
// Of a product or attention; else 0.
double multiply_adds(const Node& node);
// Whether it is a product for which the choice of engine outweighs a launch or a copy.
bool is_large(const Node& node);
// Whether a product's types let tensor cores do the work. They favour channels_last, and other
// engines favour packed.
bool suits_tensor_cores(const Node& node);

}  // namespace cudnnkit::detail
