#pragma once

#include "ir/node.hpp"

namespace cudnnkit::detail {

// What an operator is given to turn one node of a graph into nodes on strided memory.
class Lowering {
 public:
  virtual ~Lowering() = default;

  virtual const Policy& policy() const = 0;
  bool allows_glue() const { return detail::allows_glue(policy()); }
  virtual ComputeCapability card() const = 0;
  virtual Buffers& buffers() = 0;
  // The node being lowered. Its inputs are where their values now lie. Its outputs give only the
  // sizes and types of its results.
  virtual const Node& node() const = 0;
  // Whether anything reads result `i`. One that nothing reads need not be placed.
  virtual bool is_read(std::size_t i) const = 0;
  // Whether the result updates the first operand, which nothing else reads.
  virtual bool may_work_in_place() const = 0;
  // Whether an elementwise node makes its first operand, or is the only reader of its first result.
  virtual bool has_elementwise_neighbour() const = 0;
  // The operator's preferred layout, if its neighbours in the graph make copying to it worthwhile.
  virtual std::optional<Layout> chosen_layout() const = 0;

  // Where result `i` is to be written: a user's output if that loses nothing, else a temporary with
  // these strides.
  virtual TensorView place(std::size_t i, const Dims& strides) = 0;
  // The user's output that `place` would give, if any. Nothing is placed.
  virtual std::optional<TensorView> output_for(std::size_t i) const = 0;
  // Says that result `i` is this view.
  virtual void define(std::size_t i, const TensorView& view) = 0;
  // Memory for a value on the way to the results. `label` tells it apart in reports.
  virtual TensorView temporary(const std::string& label, DataType type, const Dims& dims,
                               const Dims& strides) = 0;

  virtual void emit(Node node) = 0;
  // For a node of one of several ways to lower the operator. If nothing runs the node, or the race
  // prefers the next way, the graph is lowered again with one more way passed over.
  virtual void emit_whole(Node node) = 0;
  virtual std::size_t routes_passed_over() const = 0;
  // A number for `Node::kernel_group`, or 0 if the policy allows no glue.
  virtual std::size_t new_kernel_group() = 0;
  // For a node that overwrites an input, and so must follow every other.
  virtual void emit_last(Node node) = 0;

  // The view itself if it is in memory; else a temporary of this type that holds its number.
  virtual TensorView materialized(const TensorView& view, DataType type) = 0;
  // The view itself if it has the layout; else a copy that does, which all its readers share.
  virtual TensorView in_layout(const TensorView& view, const Layout& layout) = 0;
};

}  // namespace cudnnkit::detail
