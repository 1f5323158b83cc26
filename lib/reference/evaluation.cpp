#include "reference/evaluation.hpp"

#include <cmath>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "reference/element.hpp"
#include "reference/parallel.hpp"
#include "reference/softmax.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

// What a lazy node remembers, so that a tensor used twice is not worked out twice.
constexpr std::size_t max_known = std::size_t{1} << 16;
// The cost of reaching an element of a lazy node, in multiply-adds.
constexpr double lazy_overhead = 100;

// The element of its operand that a view shows.
Estimate viewed(const Node& node, const Operand& x, const Dims& index, std::int64_t position) {
  Dims source = index;
  if (const auto* transpose = std::get_if<TransposeNode>(&node.what)) {
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      source[transpose->order[axis]] = index[axis];
    }
  } else if (const auto* slice = std::get_if<SliceNode>(&node.what)) {
    source[slice->axis] = slice->begin + index[slice->axis] * slice->step;
  } else {
    source = index_at(position, x.dims);
  }
  return x.at(x.broadcast_offset(source));
}

// An intermediate may be rounded to its type before it is multiplied.
Estimate with_underflow(const Node& node, Estimate estimate) {
  if (!node.type || estimate.noise == 0) return estimate;
  const double step = underflow_step(*node.type);
  if (std::fabs(estimate.value) * error_limit(*node.type) < step) estimate.noise += 2 * step;
  return estimate;
}

}  // namespace

Evaluation::Evaluation(const GraphData& graph, std::vector<Operand> inputs, Precision precision,
                       Mode mode)
    : graph_(graph),
      mode_(mode),
      limits_(limits_of(graph, precision)),
      tensors_(std::move(inputs)),
      held_(graph.nodes.size()) {
  tensors_.resize(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (const auto* literal = std::get_if<LiteralNode>(&node.what)) {
      held_[id].values = {literal->value};
      tensors_[id] = operand_over(held_[id].values, {}, {});
    } else if (node.operands.empty()) {
      continue;
    } else if (stores(node)) {
      tensors_[id] = tensors_[node.operands.back()];
    } else if (mode == Mode::dense) {
      make_dense(id);
    } else {
      make_lazy(id);
    }
  }
}

Estimate Evaluation::at(NodeId node, std::int64_t position) const {
  const Operand& tensor = tensors_[node];
  // Only what was computed has noise, and that is packed.
  if (tensor.noise != nullptr) return tensor.at(position);
  return tensor.at(offset_of(index_at(position, tensor.dims), tensor.strides));
}

double Evaluation::cost_per_element(NodeId node) const {
  std::vector<double> costs(node + 1);
  for (NodeId id = 0; id <= node; ++id) {
    if (!tensors_[id].compute) continue;
    double dearest = 0;
    for (const NodeId operand : graph_.nodes[id].operands) {
      dearest = std::max(dearest, costs[operand]);
    }
    costs[id] = lazy_overhead + terms_of(id) * (1 + dearest);
  }
  return 1 + costs[node];
}

Operands Evaluation::operands_of(NodeId node) const {
  Operands operands;
  for (const NodeId operand : graph_.nodes[node].operands) operands.push_back(&tensors_[operand]);
  return operands;
}

double Evaluation::terms_of(NodeId node) const {
  const Node& data = graph_.nodes[node];
  if (const auto* softmax = std::get_if<SoftmaxNode>(&data.what)) {
    return static_cast<double>(data.dims[softmax->axis]);
  }
  const auto* what = std::get_if<Computation>(&data.what);
  return what != nullptr ? terms_per_element({*what, operands_of(node), data.dims}) : 1;
}

void Evaluation::compute(NodeId node, std::int64_t begin, std::int64_t end,
                         const Sink& sink) const {
  const Node& data = graph_.nodes[node];
  const Operands operands = operands_of(node);
  const double tolerance = limits_[node].own;
  const auto for_each = [&](const auto& visit) {
    Dims index = index_at(begin, data.dims);
    for (std::int64_t at = begin; at < end; ++at, advance(index, data.dims)) visit(index, at);
  };
  if (const auto* what = std::get_if<Computation>(&data.what)) {
    const Application application{*what, operands, data.dims, tolerance};
    for_each([&](const Dims& index, std::int64_t at) {
      sink(at, with_underflow(data, element_of(application, index)));
    });
  } else if (const auto* softmax = std::get_if<SoftmaxNode>(&data.what)) {
    const std::int64_t step = tensors_[node].strides[softmax->axis];
    for_each([&](const Dims& index, std::int64_t at) {
      // In a dense evaluation, each line is left to the range that holds its first element.
      if (mode_ == Mode::dense && index[softmax->axis] != 0) return;
      at -= index[softmax->axis] * step;
      for (const Estimate& each : softmax_line(*softmax, operands, index, tolerance)) {
        sink(at, with_underflow(data, each));
        at += step;
      }
    });
  } else {
    for_each([&](const Dims& index, std::int64_t at) {
      sink(at, viewed(data, *operands.back(), index, at));
    });
  }
}

void Evaluation::make_dense(NodeId node) {
  const Dims& dims = graph_.nodes[node].dims;
  const std::int64_t count = element_count(dims);
  Held& held = held_[node];
  held.values.resize(count);
  held.noise.resize(count);
  tensors_[node] = operand_over(held.values, dims, packed.strides(dims));
  tensors_[node].noise = held.noise.data();
  in_parallel(count, terms_of(node), [&](std::int64_t begin, std::int64_t end) {
    compute(node, begin, end, [&](std::int64_t position, const Estimate& estimate) {
      held.values[position] = estimate.value;
      held.noise[position] = estimate.noise;
    });
  });
}

void Evaluation::make_lazy(NodeId node) {
  Operand& tensor = tensors_[node];
  tensor.dims = graph_.nodes[node].dims;
  tensor.strides = packed.strides(tensor.dims);
  tensor.compute = [this, node](std::int64_t position) {
    auto& known = held_[node].known;
    if (const auto found = known.find(position); found != known.end()) return found->second;
    if (known.size() > max_known) known.clear();
    compute(node, position, position + 1,
            [&](std::int64_t at, const Estimate& estimate) { known[at] = estimate; });
    return known.at(position);
  };
}

double multiply_adds(const GraphData& graph) {
  double total = 0;
  for (const Node& node : graph.nodes) {
    const auto* what = std::get_if<Computation>(&node.what);
    if (what == nullptr || !multiplies(what->kind)) continue;
    total += multiply_adds(what->kind, {graph.nodes[node.operands[0]].dims,
                                        graph.nodes[node.operands[1]].dims, node.dims});
  }
  return total;
}

}  // namespace cudnnkit::detail
