#include <algorithm>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "ops/reshape.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// One operation on a product's result, with a constant that has one value for each channel.
struct Link {
  std::size_t position;  // Among the nodes.
  Mode mode;
  TensorView constant;

  bool scales() const { return mode == Mode::mul || mode == Mode::div; }
};

// A convolution's channels, or a matmul's columns.
std::size_t channel_axis(const Node& product) {
  return product.kind() == OperationKind::conv ? 1 : product.result().dims.size() - 1;
}

bool is_per_channel(const Dims& dims, const Node& product) {
  const std::size_t from_last = product.result().dims.size() - channel_axis(product);
  return element_count(dims) == 1 ||
         (dims.size() >= from_last && dims[dims.size() - from_last] == element_count(dims));
}

// Writes a product and its chain again, as a product with scaled weights and one addition.
class Folded {
 public:
  Folded(Buffers& buffers, Node product, const std::vector<Link>& chain, const TensorView& result,
         DataType type)
      : buffers_(buffers), name_(buffers[product.result().buffer].name) {
    std::optional<TensorView> scale;
    std::optional<TensorView> shift;
    for (const Link& link : chain) {
      const TensorView operand = reshape(link.constant, {element_count(link.constant.dims)});
      if (link.scales())
        scale = apply(link.mode, scale ? *scale : new_literal(buffers, 1), operand, "scale");
      if (shift || !link.scales()) {
        shift = apply(link.mode, shift ? *shift : new_literal(buffers, 0), operand, "bias");
      }
    }
    if (scale) {
      TensorView& weights = product.inputs[1];
      const std::size_t axis = product.kind() == OperationKind::conv ? 0 : weights.dims.size() - 1;
      weights = apply(Mode::mul, weights, along(*scale, axis, weights), "weights");
      // The other types have the range of f32.
      if (type == f16) {
        buffers[weights.buffer].fold = Fold{product.result().buffer, axis};
        if (shift) buffers[shift->buffer].fold = Fold{product.result().buffer, std::nullopt};
      }
    }
    if (shift) shift = along(*shift, channel_axis(product), result);
    if (!shift) product.result() = result;
    nodes_.push_back(product);
    if (shift)
      nodes_.push_back(
          {std::make_shared<Elementwise>(Mode::add), {product.result(), *shift}, {result}});
  }

  Nodes take() { return std::move(nodes_); }

 private:
  TensorView add(std::shared_ptr<const Operator> op, const TensorViews& inputs, const Dims& dims,
                 const char* label) {
    const TensorView result = new_result(buffers_, name_ + " " + label, inputs, dims);
    nodes_.push_back({std::move(op), inputs, {result}});
    return result;
  }
  TensorView reshape(const TensorView& x, const Dims& dims) {
    return add(std::make_shared<Reshape>(), {x}, dims, "vector");
  }
  TensorView along(const TensorView& vector, std::size_t axis, const TensorView& tensor) {
    Dims dims = filled(tensor.dims.size(), 1);
    dims[axis] = vector.dims[0];
    return reshape(vector, dims);
  }
  TensorView apply(Mode mode, const TensorView& a, const TensorView& b, const char* label) {
    const bool b_is_larger = a.dims.empty() || element_count(b.dims) > element_count(a.dims);
    return add(std::make_shared<Elementwise>(mode), {a, b}, (b_is_larger ? b : a).dims, label);
  }

  Buffers& buffers_;
  std::string name_;
  Nodes nodes_;
};

class Chains {
 public:
  Chains(const Ir& ir, const PassContext& context)
      : ir_(ir),
        context_(context),
        fixed_(ir.buffers.size()),
        quantized_(ir.buffers.size()),
        readers_(ir.buffers.size()) {
    for (BufferId id = 0; id < ir.buffers.size(); ++id) fixed_[id] = is_fixed(ir.buffers[id].role);
    for (std::size_t i = 0; i < ir.nodes.size(); ++i) {
      bool fixed = true;
      bool quantized = false;
      for (const TensorView& input : ir.nodes[i].inputs) {
        readers_[input.buffer].push_back(i);
        fixed = fixed && fixed_[input.buffer];
        quantized = quantized || is_quantized(input);
      }
      for (const TensorView& output : ir.nodes[i].outputs) {
        fixed_[output.buffer] = fixed;
        quantized_[output.buffer] = quantized;
      }
    }
  }

  // Empty unless folding it would save an operation on the product's result.
  std::vector<Link> after(const Node& product) const {
    if (product.kind() != OperationKind::conv && product.kind() != OperationKind::matmul) return {};
    if (has_empty_tensor(product) || fixed_[product.result().buffer] ||
        operand_type_of(product, ir_.buffers, context_) != context_.graph_type) {
      return {};
    }
    std::vector<Link> chain;
    BufferId value = product.result().buffer;
    while (const std::optional<Link> link = link_after(value, product)) {
      chain.push_back(*link);
      value = ir_.nodes[link->position].result().buffer;
    }
    // A lone addition is a bias already.
    const bool pays = chain.size() > 1 || (chain.size() == 1 && chain[0].mode != Mode::add);
    return pays ? chain : std::vector<Link>{};
  }

 private:
  bool is_quantized(const TensorView& view) const {
    return quantized_[view.buffer] || (is_byte(view.type) && view.type != DataType::boolean);
  }

  bool can_fold(const Link& link, const Node& product) const {
    const TensorView& constant = link.constant;
    // Arithmetic on the constant alone must be as exact as it was on the product.
    const DataType type =
        ir_.buffers[constant.buffer].untyped ? context_.number_type : constant.type;
    if (!fixed_[constant.buffer] || !is_per_channel(constant.dims, product) ||
        compute_type(type) != compute_type(context_.graph_type)) {
      return false;
    }
    // Such weights are never stored wider, so nothing could check their range once scaled.
    if (link.scales() && product.kind() == OperationKind::matmul && is_quantized(product.inputs[1]))
      return false;
    // One number is often a loss scale or the like, which could take 16-bit weights out of range.
    return !link.scales() || (fixed_[product.inputs[1].buffer] && element_count(constant.dims) > 1);
  }

  std::optional<Link> link_after(BufferId value, const Node& product) const {
    if (readers_[value].size() != 1) return std::nullopt;
    const Node& node = ir_.nodes[readers_[value][0]];
    for (const Mode mode : {Mode::add, Mode::mul, Mode::sub, Mode::div}) {
      if (!is_plain(node, mode) || node.result().dims != product.result().dims) continue;
      const bool comes_first = node.inputs[0].buffer == value;
      const Link link{readers_[value][0], mode, node.inputs[comes_first ? 1 : 0]};
      if ((comes_first || mode == Mode::add || mode == Mode::mul) && can_fold(link, product)) {
        return link;
      }
    }
    return std::nullopt;
  }

  const Ir& ir_;
  const PassContext& context_;
  std::vector<bool> fixed_;      // Whether a value depends on constants and literals alone.
  std::vector<bool> quantized_;  // Whether it comes from numbers of a byte or less.
  std::vector<std::vector<std::size_t>> readers_;
};

}  // namespace

void fold_scales(Ir& ir, const PassContext& context, const std::set<BufferId>& unfolded) {
  const Chains chains(ir, context);
  std::vector<std::optional<Nodes>> replacements(ir.nodes.size());
  for (std::size_t i = 0; i < ir.nodes.size(); ++i) {
    const std::vector<Link> chain = chains.after(ir.nodes[i]);
    if (chain.empty() || unfolded.count(ir.nodes[i].result().buffer) > 0) continue;
    replacements[i].emplace();
    for (const Link& link : chain) replacements[link.position].emplace();
    // Every constant of the chain exists by the place of its last link.
    const std::size_t last = chain.back().position;
    replacements[last] =
        Folded(ir.buffers, ir.nodes[i], chain, ir.nodes[last].result(), context.graph_type).take();
  }
  Nodes nodes;
  for (std::size_t i = 0; i < ir.nodes.size(); ++i) {
    for (Node& node : replacements[i].value_or(Nodes{ir.nodes[i]}))
      nodes.push_back(std::move(node));
  }
  ir.nodes = std::move(nodes);
}

}  // namespace cudnnkit::detail
