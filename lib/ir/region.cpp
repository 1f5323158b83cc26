#include "ir/region.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

bool is_row_work(const Node& node) {
  return node.family() == Family::elementwise || node.family() == Family::reduction;
}

bool has_shape(const Node& node, const RowShape& shape) {
  const Dims& dims = node.result().dims;
  if (node.family() == Family::reduction)
    return node.inputs.at(0).dims == shape.elements && dims == shape.rows;
  return node.family() == Family::elementwise && (dims == shape.elements || dims == shape.rows);
}

void add_once(TensorViews& views, const TensorView& view) {
  const auto same = [&](const TensorView& other) { return same_view(view, other); };
  if (std::none_of(views.begin(), views.end(), same)) views.push_back(view);
}

}  // namespace

bool Region::stores(const TensorView& output) const {
  return std::count(forwarded.begin(), forwarded.end(), output.buffer) == 0;
}

std::optional<RowShape> rows_of(const Region& region) {
  if (!is_row_work(region.head())) return std::nullopt;
  for (const Node& node : region.nodes) {
    if (node.family() == Family::reduction)
      return RowShape{node.inputs.at(0).dims, node.result().dims};
  }
  const Dims& first = region.head().result().dims;
  for (const Node& node : region.nodes) {
    const Dims& dims = node.loop_dims();
    if (dims != first)
      return element_count(dims) > element_count(first) ? RowShape{dims, first}
                                                        : RowShape{first, dims};
  }
  return std::nullopt;
}

bool is_pointwise(const Region& region) {
  const Node& head = region.head();
  return head.op->stores_by_index() || (head.family() == Family::elementwise && !rows_of(region));
}

Refusal verify(const Region& region, const Buffers& buffers) {
  if (region.nodes.empty()) return "it has no nodes";
  Refusal fault;
  for_each_view(region.nodes, [&](const TensorView& view) {
    if (view.buffer >= buffers.size()) fault = "a view has no buffer";
    if (view.dims.size() != view.strides.size()) fault = "a view has not one stride for each size";
  });
  const Node& head = region.head();
  if (head.outputs.empty()) return "a node has no result";
  const std::optional<RowShape> shape = rows_of(region);
  const bool fuses = region.is_product() || is_row_work(head) || head.op->stores_by_index();
  for (auto node = region.nodes.begin() + 1; node != region.nodes.end(); ++node) {
    const bool may_follow = node->op->stores_by_index() ? !region.is_product()
                                                        : node->family() == Family::elementwise &&
                                                              !(node - 1)->op->stores_by_index();
    const bool fits =
        node->outputs.size() == 1 &&
        (shape ? has_shape(*node, *shape) : may_follow && node->loop_dims() == head.loop_dims());
    for (const TensorView& input : node->inputs) {
      const auto producer = producer_of(region, node - region.nodes.begin(), input);
      if (producer && region.nodes[*producer].outputs[0].offset != input.offset)
        fault = "a node reads another part of a buffer than the one that the region makes";
    }
    if (!fuses || !fits) return cat(node->op->name(), " cannot be fused after ", head.op->name());
  }
  return fault;
}

bool rounds_on_the_way(const Region& region) {
  return std::any_of(region.nodes.begin(), region.nodes.end() - 1,
                     [](const Node& node) { return node.result().type != arithmetic_of(node); });
}

std::optional<std::size_t> producer_of(const Region& region, std::size_t reader,
                                       const TensorView& input) {
  for (std::size_t i = reader; i-- > 0;) {
    if (region.nodes[i].op->stores_by_index()) continue;
    for (const TensorView& output : region.nodes[i].outputs) {
      if (output.buffer == input.buffer) return i;
    }
  }
  return std::nullopt;
}

TensorViews reads_of(const Region& region) {
  TensorViews reads;
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    for (const TensorView& input : region.nodes[i].inputs) {
      if (!producer_of(region, i, input)) add_once(reads, input);
    }
  }
  return reads;
}

TensorViews writes_of(const Region& region) {
  TensorViews writes;
  for (const Node& node : region.nodes) {
    for (const TensorView& output : node.outputs) {
      if (region.stores(output)) add_once(writes, output);
    }
  }
  return writes;
}

std::string title_of(const Region& region) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> parts;
  for (const Node& node : region.nodes) {
    if (parts.size() == most_named) {
      parts.push_back(cat(region.nodes.size() - most_named, " more"));
      break;
    }
    parts.push_back(node.op->title(node));
  }
  return join(parts, " + ");
}

std::string subject_of(const Region& region, const Buffers& buffers) {
  std::vector<std::string> inputs;
  for (const TensorView& input : region.head().inputs) {
    inputs.push_back(cat(buffers[input.buffer].name, " ", input.type, without_repeats(input).dims));
  }
  return cat(title_of(region), " of ", join(inputs));
}

std::string key_of(const Region& region) {
  Key key;
  for (const Node& node : region.nodes) {
    add_to_key(key, *node.op);
    key.add(node.precision, node.determinism, node.may_round_to.value_or(f64));
    for (const TensorView& output : node.outputs) key.add(region.stores(output));
  }
  std::unordered_map<BufferId, std::size_t> numbers;
  for_each_view(region.nodes, [&](const TensorView& view) {
    key.add(numbers.try_emplace(view.buffer, numbers.size()).first->second,
            in_memory(view.role) ? Role::user : view.role, view.type, alignment_of(view), view.dims,
            view.strides);
  });
  return key.bytes();
}

}  // namespace cudnnkit::detail
