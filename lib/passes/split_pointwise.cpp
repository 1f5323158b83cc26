// f(concat(a, b), c) becomes concat(f(a, c'), f(b, c'')), and a slice of f(a) becomes f of a slice
// of a. So a rotary embedding, however it is spelled, ends as one run of nodes on halves.

#include <algorithm>
#include <unordered_map>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/cast.hpp"
#include "ops/concat.hpp"
#include "ops/pointwise.hpp"
#include "ops/reshape.hpp"
#include "ops/scatter.hpp"
#include "ops/slice.hpp"
#include "ops/transpose.hpp"
#include "passes/dataflow.hpp"
#include "passes/passes.hpp"
#include "passes/typed_nodes.hpp"

namespace cudnnkit::detail {
namespace {

// Each part has code of its own.
constexpr std::size_t most_parts = 4;
// The work before a cut is followed back this far.
constexpr int most_depth = 16;

// An index, or the mask of a dropout, would count from the start of each part.
bool is_splittable(const Node& node) {
  const auto* const op = node.as<Elementwise>();
  return (op != nullptr ? op->function.mode() != PointwiseMode::index
                        : node.as<Cast>() != nullptr) &&
         !has_empty_tensor(node);
}

// Moves the arithmetic on positions to the front, so that a store by index need not wait for it.
void put_indices_first(Ir& ir) {
  std::vector<bool> is_early(ir.buffers.size());
  for (const Node& node : ir.nodes) {
    const auto is_ready = [&](const TensorView& input) {
      return input.role != Role::temporary || is_early[input.buffer];
    };
    is_early[node.outputs[0].buffer] =
        (node.family() == Family::elementwise || node.family() == Family::view) &&
        std::all_of(node.inputs.begin(), node.inputs.end(), is_ready);
  }
  std::vector<bool> is_wanted(ir.buffers.size());
  for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
    if (node->op->stores_by_index()) {
      const BufferId indices = node->inputs[node->op->data_operands(node->inputs.size())].buffer;
      is_wanted[indices] = is_early[indices];
    }
    if (!is_wanted[node->outputs[0].buffer]) continue;
    for (const TensorView& input : node->inputs) is_wanted[input.buffer] = is_early[input.buffer];
  }
  std::stable_partition(ir.nodes.begin(), ir.nodes.end(),
                        [&](const Node& node) { return is_wanted[node.outputs[0].buffer]; });
}

class Splitting {
 public:
  explicit Splitting(Ir& ir)
      : given_(std::exchange(ir.nodes, {})),
        flow_(given_),
        done_(ir.nodes),
        nodes_(ir),
        is_epilogue_(ir.buffers.size()) {}

  void run() {
    for (const Node& node : given_) {
      const TensorView& result = node.outputs[0];
      const auto follows_product = [&](const TensorView& input) {
        return is_epilogue_[input.buffer] && input.dims == result.dims;
      };
      is_epilogue_[result.buffer] =
          node.family() == Family::product ||
          (node.family() == Family::elementwise &&
           std::any_of(node.inputs.begin(), node.inputs.end(), follows_product));
      nodes_.replace(node);
      if (!split(node) && !hoist(node))
        nodes_.add(node.op->stores_by_index() ? storing_parts(node) : node);
      makers_[result.buffer] = done_.size() - 1;
    }
  }

 private:
  // The node that now makes a value of the given graph, or null.
  const Node* maker_of(const TensorView& value) const {
    const auto found = makers_.find(value.buffer);
    return found != makers_.end() ? &done_[found->second] : nullptr;
  }

  // The concat that makes the value, if its one reader is better off with the parts. A product
  // writes its part in place for nothing.
  const Node* concat_of(const TensorView& value) const {
    const Node* const node = maker_of(value);
    if (node == nullptr || node->as<Concat>() == nullptr || flow_.reader_of(value) == nullptr ||
        node->inputs.size() > most_parts || has_empty_tensor(*node) || !is_real(value.type))
      return nullptr;
    const auto suits = [&](const TensorView& part) {
      return in_memory(part.role) && is_real(part.type) &&
             compute_type(part.type) == compute_type(value.type) &&
             !(part.buffer < is_epilogue_.size() && is_epilogue_[part.buffer]);
    };
    return std::all_of(node->inputs.begin(), node->inputs.end(), suits) ? node : nullptr;
  }

  bool may_repeat(const Node* node) const {
    return node != nullptr && is_splittable(*node) && !is_epilogue_[node->result().buffer];
  }

  // The cut of an operand of a result of this rank.
  TensorView part_of(const TensorView& value, std::size_t rank, Cut cut, int depth) {
    if (cut.axis + value.dims.size() < rank) return value;
    cut.axis -= rank - value.dims.size();
    if (value.dims[cut.axis] == 1) return value;
    if (const Node* const concat = concat_of(value);
        concat != nullptr && concat->get<Concat>().axis == static_cast<std::int64_t>(cut.axis)) {
      std::int64_t begin = 0;
      for (const TensorView& part : concat->inputs) {
        if (begin == cut.begin && part.dims[cut.axis] == cut.size && cut.step == 1) return part;
        begin += part.dims[cut.axis];
      }
    }
    const Node* const maker = maker_of(value);
    // An operand that is broadcast is smaller than the part that would compute it again.
    if (may_repeat(maker) && flow_.reader_of(value) != nullptr && depth < most_depth &&
        flow_.reader_of(value)->outputs[0].dims == value.dims)
      return on_part(*maker, cut, depth + 1);
    return nodes_.slice(value, cut);
  }

  // The node is a copy, since adding nodes moves the others.
  TensorView on_part(Node node, const Cut& cut, int depth = 0) {
    Dims dims = node.result().dims;
    TensorViews inputs;
    for (const TensorView& input : node.inputs)
      inputs.push_back(part_of(input, dims.size(), cut, depth));
    dims[cut.axis] = cut.size;
    return nodes_.like(std::move(node), inputs, dims);
  }

  // Each of these returns whether it has added nodes that stand for the given one.
  bool split(const Node& node) {
    const auto* const transpose = node.as<Transpose>();
    const Node* const next = flow_.reader_of(node.outputs[0]);
    const bool leads_on = transpose != nullptr && next != nullptr &&
                          (is_splittable(*next) || next->op->stores_by_index());
    if (!leads_on && (!is_splittable(node) || is_epilogue_[node.result().buffer])) return false;
    for (const TensorView& input : node.inputs) {
      const Node* const concat = concat_of(input);
      if (concat == nullptr || (transpose == nullptr && input.dims != node.result().dims)) continue;
      auto axis = static_cast<std::size_t>(concat->get<Concat>().axis);
      TensorViews parts = concat->inputs;
      std::int64_t begin = 0;
      for (TensorView& part : parts) {
        const std::int64_t size = part.dims[axis];
        Node model = node;
        if (transpose != nullptr) model.result().type = part.type;
        part = transpose != nullptr
                   ? nodes_.like(model, {part}, permuted(part.dims, transpose->order))
                   : on_part(node, {axis, begin, size});
        begin += size;
      }
      if (transpose != nullptr)
        axis = std::find(transpose->order.begin(), transpose->order.end(), axis) -
               transpose->order.begin();
      nodes_.concat(parts, axis);
      done_.back().result() = node.result();
      done_.back().may_round_to = node.may_round_to;
      return true;
    }
    return false;
  }

  bool hoist(const Node& node) {
    const auto* const slice = node.as<Slice>();
    if (slice == nullptr || has_empty_tensor(node) || !may_repeat(maker_of(node.inputs[0])))
      return false;
    const std::vector<std::size_t>& readers = flow_.readers(node.inputs[0].buffer);
    std::int64_t elements = 0;
    for (const std::size_t reader : readers) {
      if (given_[reader].as<Slice>() == nullptr) return false;
      elements += element_count(given_[reader].result().dims);
    }
    if (readers.size() > most_parts || elements > element_count(node.inputs[0].dims)) return false;
    const auto axis = static_cast<std::size_t>(slice->axis);
    on_part(*maker_of(node.inputs[0]), {axis, slice->begin, node.result().dims[axis], slice->step});
    nodes_.define(node.result());
    return true;
  }

  // The store with the parts of its slice as operands, if that is a concat.
  Node storing_parts(Node node) const {
    TensorView slice = node.inputs[1];
    const std::size_t rank = slice.dims.size();
    const std::int64_t axis = node.get<Scatter>().axis;
    if (const Node* const maker = maker_of(slice);
        maker != nullptr && maker->as<Reshape>() != nullptr && flow_.reader_of(slice) != nullptr) {
      const Dims& unmerged = maker->inputs[0].dims;
      if (unmerged.size() == rank + 1 && axis + 1 < static_cast<std::int64_t>(rank) &&
          sublist(unmerged, 0, rank - 1) == sublist(slice.dims, 0, rank - 1))
        slice = maker->inputs[0];
    }
    const Node* const concat = concat_of(slice);
    const std::int64_t parts_axis = concat != nullptr ? concat->get<Concat>().axis : 0;
    // Axis 0 may have a position for each sample, and the base is split by the size of the last but
    // one.
    if (parts_axis == 0 || parts_axis == axis ||
        (slice.dims.size() > rank && parts_axis + 1 == static_cast<std::int64_t>(rank)) ||
        concat->inputs.size() == 1 || !is_real(node.result().type))
      return node;
    node.edit<Scatter>().parts_axis = parts_axis;
    node.inputs.insert(node.inputs.erase(node.inputs.begin() + 1), concat->inputs.begin(),
                       concat->inputs.end());
    return node;
  }

  const Nodes given_;
  const Dataflow flow_;
  Nodes& done_;
  TypedNodes nodes_;
  std::vector<bool> is_epilogue_;  // By buffer: it is a product, or may be fused after one.
  std::unordered_map<BufferId, std::size_t> makers_;  // Positions in `done_`.
};

}  // namespace

void split_pointwise(Ir& ir) {
  Splitting(ir).run();
  prune(ir);
  put_indices_first(ir);
}

}  // namespace cudnnkit::detail
