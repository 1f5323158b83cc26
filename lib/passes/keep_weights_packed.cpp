#include <algorithm>
#include <map>
#include <numeric>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/packed_matmul.hpp"
#include "ops/pointwise.hpp"
#include "passes/passes.hpp"
#include "passes/quantized_weights.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// Smaller pieces would leave the matmul of each too few tiles to fill a card.
constexpr std::size_t most_piece_bytes = std::size_t{64} << 20;

// The operand, if it is one matrix for the whole batch.
std::optional<TensorView> one_matrix(const TensorView& operand) {
  const std::size_t batch = operand.dims.size() - 2;
  const TensorView once = without_repeats(operand, batch);
  if (element_count(sublist(once.dims, 0, batch)) != 1) return std::nullopt;
  return reshaped(once, sublist(once.dims, batch, batch + 2));
}

TensorView swapped(const TensorView& matrix) { return permuted(matrix, {1, 0}); }

class Packing {
 public:
  Packing(Ir& ir, const PassContext& context)
      : buffers_(ir.buffers), context_(context), origins_(ir) {}

  // Whether it has added nodes that stand for the matmul.
  bool replace(const Node& matmul) {
    const TensorView& a = matmul.inputs[0];
    const TensorView& y = matmul.result();
    const std::optional<TensorView> right = one_matrix(matmul.inputs[1]);
    if (std::optional<QuantizedMatrix> weights =
            right ? origins_.quantized(*right) : std::nullopt) {
      lay_along_depth(*weights);
      if (!multiply_packed(matmul, a, *weights, y)) multiply_in_pieces(matmul, *weights);
      return true;
    }
    const std::optional<TensorView> left = one_matrix(a);
    const std::optional<TensorView> result = one_matrix(y);
    std::optional<QuantizedMatrix> weights =
        left && right && result ? origins_.quantized(swapped(*left)) : std::nullopt;
    if (weights) lay_along_depth(*weights);
    return weights && multiply_packed(matmul, swapped(*right), *weights, swapped(*result));
  }

  const Origins& origins() const { return origins_; }
  Nodes& nodes() { return nodes_; }

 private:
  TensorView temporary(const TensorView& source, const char* label, DataType type, const Dims& dims,
                       const Layout& layout) {
    return new_temporary(buffers_, buffers_[source.buffer].name + " " + label, type, dims,
                         layout.strides(dims));
  }

  // Both routes are fastest on this form, so a constant is loaded in it.
  void lay_along_depth(QuantizedMatrix& weights) {
    TensorView& bytes = weights.operands[0];
    const bool pairs_columns = weights.op.paired_axis == 1;
    if (!origins_.is_constant(bytes) || !context_.optimizes() ||
        (pairs_columns ? bytes.dims[0] % 2 != 0 : bytes.strides[0] == 1))
      return;
    const std::string key =
        Key().add(bytes.buffer, bytes.offset, bytes.dims, bytes.strides).bytes();
    if (laid_out_.count(key) == 0)
      laid_out_.emplace(key, pairs_columns ? paired_along_depth(bytes) : transposed_copy(bytes));
    bytes = laid_out_.at(key);
    if (pairs_columns) weights.op.paired_axis = 0;
  }

  TensorView transposed_copy(const TensorView& bytes) {
    return nodes_
        .emplace_back(copy_node(
            bytes, temporary(bytes, "along its depth", bytes.type, bytes.dims, transposed)))
        .result();
  }

  TensorView paired_along_depth(const TensorView& bytes) {
    Dequantize split;
    split.code = DataType::uint4;
    split.paired_axis = 1;
    split.block = {1, 1};
    split.to = DataType::uint8;
    const TensorView codes =
        temporary(bytes, "apart", split.to, {bytes.dims[0], 2 * bytes.dims[1]}, packed);
    nodes_.push_back({split.clone(), {bytes}, {codes}});
    const Dims dims{codes.dims[0] / 2, codes.dims[1]};
    const TensorView high = temporary(bytes, "high halves", split.to, dims, transposed);
    const TensorView paired = temporary(bytes, "along its depth", split.to, dims, transposed);
    nodes_.push_back(pointwise_node(
        Mode::mul, {sliced(codes, 0, 1, dims[0], 2), new_literal(buffers_, 16)}, high));
    nodes_.push_back(pointwise_node(Mode::add, {sliced(codes, 0, 0, dims[0], 2), high}, paired));
    return paired;
  }

  bool multiply_packed(Node node, const TensorView& x, const QuantizedMatrix& weights,
                       const TensorView& y) {
    PackedMatmul op;
    op.weights = weights.op;
    op.instructions = instructions_for(x.type, context_.card);
    const std::int64_t depth = x.dims[x.dims.size() - 1];
    const std::int64_t rows = element_count(x.dims) / depth;
    const std::optional<TensorView> result = reshaped(y, {rows, element_count(y.dims) / rows});
    if (!result || !op.suits(rows, weights.operands[0])) return false;
    std::optional<TensorView> matrix = reshaped(x, {rows, depth});
    if (!matrix || !PackedMatmul::reads(*matrix)) {
      const TensorView copy = temporary(x, "rearranged", x.type, x.dims, packed);
      nodes_.push_back(copy_node(x, copy));
      matrix = reshaped(copy, {rows, depth});
    }
    node.op = op.clone();
    node.inputs = weights.operands;
    node.inputs.insert(node.inputs.begin(), matrix.value());
    node.result() = *result;
    nodes_.push_back(std::move(node));
    return true;
  }

  void multiply_in_pieces(const Node& matmul, const QuantizedMatrix& weights) {
    const Dequantize& op = weights.op;
    const TensorView& b = matmul.inputs[1];
    const std::size_t last = b.dims.size() - 1;
    const std::int64_t depth = b.dims[last - 1];
    const auto room = static_cast<std::int64_t>(
        std::min(most_piece_bytes, context_.policy.max_workspace() / 2) / size_of(b.type));
    const std::int64_t pieces = divide_up(b.dims[last], std::max<std::int64_t>(room / depth, 1));
    const std::int64_t width =
        round_up(divide_up(b.dims[last], pieces), std::lcm(op.block[1], aligned_length(b.type)));
    const TensorView& bytes = weights.operands[0];
    const bool by_depth =
        op.paired_axis == 0 || (op.paired_axis != 1 && bytes.strides[0] < bytes.strides[1]);
    for (std::int64_t first = 0; first < b.dims[last]; first += width) {
      const std::int64_t columns = std::min(width, b.dims[last] - first);
      Node expansion{
          op.clone(),
          weights.operands,
          {temporary(bytes, "expanded", b.type, {depth, columns}, by_depth ? transposed : packed)}};
      expansion.caching = Caching::forbidden;
      for (std::size_t i = 0; i < expansion.inputs.size(); ++i) {
        const std::int64_t unit = i > 0 ? op.block[1] : op.paired_axis == 1 ? 2 : 1;
        expansion.inputs[i] =
            sliced(expansion.inputs[i], 1, first / unit, divide_up(columns, unit));
      }
      Node piece = matmul;
      piece.inputs[1] = broadcast(expansion.result(), sliced(b, last, first, columns).dims);
      piece.result() = sliced(matmul.result(), last, first, columns);
      nodes_.push_back(std::move(expansion));
      nodes_.push_back(std::move(piece));
    }
  }

  Buffers& buffers_;
  const PassContext& context_;
  Origins origins_;
  Nodes nodes_;
  std::map<std::string, TensorView> laid_out_;
};

}  // namespace

void keep_weights_packed(Ir& ir, const PassContext& context) {
  if (!allows_glue(context.policy)) return;
  Packing packing(ir, context);
  for (const Node& node : ir.nodes) {
    if (!node.multiplies() || is_conv(node.kind()) || node.family() == Family::attention) continue;
    for (const TensorView& operand : node.data_inputs()) {
      for (const std::size_t i : packing.origins().expansions(operand))
        ir.nodes[i].caching = Caching::forbidden;
    }
  }
  bool has_changed = false;
  for (const Node& node : ir.nodes) {
    if (node.kind() == OperationKind::matmul && !has_empty_tensor(node) && packing.replace(node)) {
      has_changed = true;
    } else {
      packing.nodes().push_back(node);
    }
  }
  if (!has_changed) return;
  ir.nodes = std::move(packing.nodes());
  prune(ir);
}

}  // namespace cudnnkit::detail
