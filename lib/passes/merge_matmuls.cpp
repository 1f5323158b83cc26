#include <algorithm>
#include <map>

#include "core/key.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/cast.hpp"
#include "ops/dequantize.hpp"
#include "ops/pointwise.hpp"
#include "ops/transpose.hpp"
#include "passes/dataflow.hpp"
#include "passes/passes.hpp"
#include "passes/typed_nodes.hpp"

namespace cudnnkit::detail {
namespace {

// A matmul by constant weights.
struct Linear {
  const Node* matmul;
  const Node* bias;  // Null unless the product's only reader adds a constant row.

  const Node& last() const { return bias != nullptr ? *bias : *matmul; }
  const TensorView& row() const {
    return bias->inputs[bias->inputs[0].buffer == matmul->result().buffer ? 1 : 0];
  }
};

std::size_t last_axis(const TensorView& view) { return view.dims.size() - 1; }

class Merging {
 public:
  Merging(Ir& ir, const std::multiset<BufferId>& apart)
      : given_(std::exchange(ir.nodes, {})),
        flow_(given_),
        nodes_(ir),
        apart_(apart),
        is_done_(given_.size()) {}

  void run() {
    std::map<std::string, std::vector<Linear>> groups;
    std::vector<const std::vector<Linear>*> group_of(given_.size());
    for (std::size_t i = 0; i < given_.size(); ++i) {
      const Node& node = given_[i];
      Key key;
      if (node.kind() != OperationKind::matmul || !has_constant_weights(node, key)) continue;
      Linear linear{&node, flow_.reader_of(node.result())};
      if (!has_constant_bias(linear, key)) linear.bias = nullptr;
      // An output is better written where the user wants it.
      const std::vector<std::size_t>& readers = flow_.readers(linear.last().result().buffer);
      if (std::any_of(readers.begin(), readers.end(),
                      [&](std::size_t r) { return given_[r].family() == Family::store; }))
        continue;
      std::vector<Linear>& group = groups[key.add(linear.bias != nullptr).bytes()];
      group.push_back(linear);
      group_of[i] = &group;
    }
    for (std::size_t i = 0; i < given_.size(); ++i) {
      if (!is_done_[i] && group_of[i] != nullptr && group_of[i]->size() > 1) merge(*group_of[i]);
      take(given_[i]);
    }
  }

 private:
  // Whether the value is a constant that was at most converted and shown another way, and has no
  // other use. It adds to the key what must be equal for two to be joined along the axis.
  bool is_joinable(const TensorView& value, std::size_t axis, Key& key) const {
    const Node* node = flow_.writer_of(value);
    if (node != nullptr && flow_.reader_of(value) == nullptr) return false;
    Dims others = value.dims;
    others[axis] = 0;
    key.add(value.type, others,
            std::string(node != nullptr && is_looked_through(*node) ? node->op->name() : ""));
    if (const auto* const transpose = node != nullptr ? node->as<Transpose>() : nullptr)
      return is_joinable(node->inputs[0], transpose->order[axis], key.add(transpose->order));
    if (node != nullptr && is_looked_through(*node)) return has_joinable_codes(*node, axis, key);
    return is_real(value.type) && is_given(value, is_real);
  }

  bool has_joinable_codes(const Node& node, std::size_t axis, Key& key) const {
    const auto& op = node.get<Dequantize>();
    add_to_key(key, op);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const TensorView& operand = node.inputs[i];
      const std::int64_t unit = i > 0                                               ? op.block[axis]
                                : op.paired_axis == static_cast<std::int64_t>(axis) ? 2
                                                                                    : 1;
      if (operand.dims[axis] * unit != node.result().dims[axis] ||
          !is_given(operand, [](DataType) { return true; }))
        return false;
      Dims others = operand.dims;
      others[axis] = 0;
      key.add(operand.type, others);
    }
    return true;
  }

  // The constants under such a node are joined, and not its results.
  static bool is_looked_through(const Node& node) {
    const auto* const op = node.as<Dequantize>();
    return node.as<Transpose>() != nullptr || (op != nullptr && op->scales == Presence::given);
  }

  // Whether it is a constant of such a type, through views and casts.
  bool is_given(const TensorView& value, bool (*is_allowed)(DataType)) const {
    const Node* const node = flow_.writer_of(value);
    if (node == nullptr)
      return value.role == Role::constant && is_allowed(value.type) &&
             flow_.reader_of(value) != nullptr;
    return (node->family() == Family::view || node->as<Cast>() != nullptr) &&
           element_count(value.dims) <= element_count(node->inputs[0].dims) &&
           is_given(node->inputs[0], is_allowed);
  }

  bool has_constant_weights(const Node& matmul, Key& key) const {
    const TensorView& weights = matmul.inputs[1];
    // Each part of the result must begin as well aligned as the whole.
    return weights.dims.size() == 2 && weights.dims[1] % aligned_length(f16) == 0 &&
           !has_empty_tensor(matmul) && is_joinable(weights, 1, key.add(matmul.inputs[0].buffer));
  }

  bool has_constant_bias(const Linear& linear, Key& key) const {
    const TensorView& product = linear.matmul->result();
    if (linear.bias == nullptr || !is_plain(*linear.bias, PointwiseMode::add) ||
        linear.bias->result().dims != product.dims ||
        compute_type(linear.bias->result().type) != compute_type(product.type))
      return false;
    const TensorView& row = linear.row();
    const std::int64_t columns = product.dims[last_axis(product)];
    Key own;
    if (element_count(row.dims) != columns || row.dims[last_axis(row)] != columns ||
        !is_joinable(row, last_axis(row), own))
      return false;
    key.add(own.bytes());
    return true;
  }

  void take(const Node& node) {
    const auto position = static_cast<std::size_t>(&node - given_.data());
    if (is_done_[position]) return;
    is_done_[position] = true;
    for (const TensorView& input : node.inputs) take_maker_of(input);
    nodes_.replace(node);
    nodes_.add(node);
  }

  // The constants of a later matmul may have been declared after the first.
  void take_maker_of(const TensorView& value) {
    if (const Node* const maker = flow_.writer_of(value)) take(*maker);
  }

  TensorView joined(const TensorViews& values, std::size_t axis) {
    const Node* const model = flow_.writer_of(values[0]);
    const auto joined_operands = [&](std::size_t operand, std::size_t along, bool looks_further) {
      TensorViews parts;
      for (const TensorView& value : values)
        parts.push_back(flow_.writer_of(value)->inputs[operand]);
      return looks_further ? joined(parts, along) : side_by_side(parts, along);
    };
    if (model == nullptr || !is_looked_through(*model)) return side_by_side(values, axis);
    TensorViews inputs;
    const auto* const transpose = model->as<Transpose>();
    for (std::size_t i = 0; i < model->inputs.size(); ++i)
      inputs.push_back(joined_operands(i, transpose != nullptr ? transpose->order[axis] : axis,
                                       transpose != nullptr));
    Dims dims = values[0].dims;
    for (std::size_t i = 1; i < values.size(); ++i) dims[axis] += values[i].dims[axis];
    return nodes_.like(*model, inputs, dims);
  }

  TensorView side_by_side(const TensorViews& parts, std::size_t axis) {
    for (const TensorView& part : parts) take_maker_of(part);
    return nodes_.concat(parts, axis);
  }

  // One node for that of each member, with a type that serves them all.
  static Node one_for_all(const std::vector<const Node*>& members) {
    const auto narrowest = [](const Node* node) {
      return node->may_round_to.value_or(node->result().type);
    };
    Node merged = *members[0];
    for (const Node* member : members) {
      merged.result().type = common_type(merged.result().type, member->result().type);
      if (narrowest(member) != narrowest(members[0])) merged.may_round_to.reset();
    }
    return merged;
  }

  void merge(const std::vector<Linear>& group) {
    TensorViews weights;
    TensorViews rows;
    std::vector<const Node*> matmuls;
    std::vector<const Node*> biases;
    for (const Linear& linear : group) {
      weights.push_back(matmuls.emplace_back(linear.matmul)->inputs[1]);
      if (linear.bias == nullptr) continue;
      biases.push_back(linear.bias);
      rows.push_back(linear.row());
    }
    const Node& first = *matmuls[0];
    nodes_.replace(first);
    const TensorView all_weights = joined(weights, 1);
    const std::optional<TensorView> all_rows =
        rows.empty() ? std::nullopt : std::optional(joined(rows, last_axis(rows[0])));
    const auto columns_of = [&](const TensorView& whole, std::size_t member) {
      std::int64_t begin = 0;
      for (std::size_t i = 0; i < member; ++i) begin += weights[i].dims[1];
      return nodes_.slice(whole, {last_axis(whole), begin, weights[member].dims[1]});
    };
    for (const Linear& linear : group) {
      for (const Node* node : {linear.matmul, &linear.last()})
        is_done_[static_cast<std::size_t>(node - given_.data())] = true;
    }
    if (apart_.count(first.result().buffer) > 0) {
      for (std::size_t i = 0; i < group.size(); ++i) {
        nodes_.replace(*matmuls[i]);
        Node matmul = *matmuls[i];
        matmul.inputs[1] = columns_of(all_weights, i);
        const TensorView product = nodes_.add(std::move(matmul));
        if (!all_rows) continue;
        Node bias = *biases[i];
        bias.inputs = {product, columns_of(*all_rows, i)};
        nodes_.add(std::move(bias));
      }
      return;
    }
    Dims dims = first.result().dims;
    dims[dims.size() - 1] = all_weights.dims[1];
    Node matmul = one_for_all(matmuls);
    matmul.composite = first.result().buffer;
    nodes_.replace(first);
    TensorView result = nodes_.like(matmul, {first.inputs[0], all_weights}, dims);
    if (all_rows) result = nodes_.like(one_for_all(biases), {result, *all_rows}, dims);
    for (std::size_t i = 0; i < group.size(); ++i) {
      columns_of(result, i);
      nodes_.define(group[i].last().result());
    }
  }

  const Nodes given_;
  const Dataflow flow_;
  TypedNodes nodes_;
  const std::multiset<BufferId>& apart_;
  std::vector<bool> is_done_;  // For each given node, whether it has been taken or replaced.
};

}  // namespace

void merge_matmuls(Ir& ir, const std::multiset<BufferId>& apart) {
  Merging(ir, apart).run();
  prune(ir);
}

}  // namespace cudnnkit::detail
