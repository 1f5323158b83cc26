#include "reference/evaluation.hpp"

#include <cmath>

#include "core/strides.hpp"
#include "reference/parallel.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

// What a lazy value remembers, so that a tensor used twice is not worked out twice.
constexpr std::size_t max_known = std::size_t{1} << 16;
// The cost of reaching an element of a lazy value, in multiply-adds.
constexpr double lazy_overhead = 100;

// An intermediate may be rounded to its type before it is multiplied, and so overflow or underflow.
Estimate with_range(const ValueLimit& limit, Estimate estimate) {
  if (!limit.type || limit.own == 0) return estimate;
  const DataType narrowest = limit.may_overflow ? *limit.type : compute_type(*limit.type);
  const double reach = std::fabs(estimate.value) + estimate.noise;
  if (reach > 6e4 && std::isfinite(estimate.value) && std::isinf(rounded(narrowest, reach)))
    return {estimate.value, HUGE_VAL};
  // The noise of a very small number may itself have underflowed.
  if (estimate.noise == 0 && (estimate.value == 0 || reach > 1e-100)) return estimate;
  const TypeTraits& traits = traits_of(*limit.type);
  if (std::fabs(estimate.value) * traits.error_limit < traits.underflow_step)
    estimate.noise += 2 * traits.underflow_step;
  return estimate;
}

}  // namespace

Evaluation::Evaluation(const GraphData& graph, std::vector<Operand> inputs, Allowance allowance,
                       Mode mode)
    : graph_(graph),
      mode_(mode),
      limits_(limits_of(graph, allowance)),
      tensors_(std::move(inputs)),
      definitions_(graph.values.size()),
      held_(graph.values.size()) {
  tensors_.resize(graph.values.size());
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    const GraphValue& value = graph.values[id];
    if (value.kind == ValueKind::literal) {
      held_[id].values = Elements(std::vector{graph.ir.buffers[id].value});
      tensors_[id] = operand_over(held_[id].values, {}, {});
    } else if (value.is_stored()) {
      tensors_[id] = tensors_[graph.producer_of(id).inputs.back().buffer];
    } else if (value.producer) {
      Application application{{}, value.view.dims, limits_[id].own};
      // The results of one node are numbered one after another.
      application.result = id - graph.producer_of(id).outputs[0].buffer;
      for (const TensorView& input : graph.producer_of(id).inputs)
        application.operands.push_back(&tensors_[input.buffer]);
      definitions_[id] = definition_of(*graph.producer_of(id).op, application);
      mode == Mode::dense ? make_dense(id) : make_lazy(id);
    }
  }
}

Estimate Evaluation::at(BufferId id, std::int64_t position) const {
  const Operand& tensor = tensors_[id];
  // Only what was computed has noise, and that is packed.
  if (tensor.noise != nullptr) return tensor.at(position);
  return tensor.at(offset_of(index_at(position, tensor.dims), tensor.strides));
}

double Evaluation::cost_per_element(BufferId id) const {
  std::vector<double> costs(id + 1);
  for (BufferId each = 0; each <= id; ++each) {
    if (!tensors_[each].compute) continue;
    double dearest = 0;
    for (const TensorView& input : graph_.producer_of(each).inputs)
      dearest = std::max(dearest, costs[input.buffer]);
    costs[each] = lazy_overhead + definitions_[each].terms * (1 + dearest);
  }
  return 1 + costs[id];
}

void Evaluation::compute(BufferId id, std::int64_t begin, std::int64_t end,
                         const Sink& sink) const {
  const Definition& definition = definitions_[id];
  const Dims& dims = graph_.dims_of(id);
  Dims index = index_at(begin, dims);
  for (std::int64_t at = begin; at < end; ++at, advance(index, dims)) {
    if (!definition.line_axis) {
      sink(at, with_range(limits_[id], definition.element(index)));
      continue;
    }
    // In a dense evaluation, each line is left to the range that holds its first element.
    const std::size_t axis = *definition.line_axis;
    if (mode_ == Mode::dense && index[axis] != 0) continue;
    const std::int64_t step = tensors_[id].strides[axis];
    std::int64_t position = at - index[axis] * step;
    for (const Estimate& each : definition.line(index)) {
      sink(position, with_range(limits_[id], each));
      position += step;
    }
  }
}

void Evaluation::make_dense(BufferId id) {
  const Dims& dims = graph_.dims_of(id);
  const std::int64_t count = element_count(dims);
  Held& held = held_[id];
  held.values = Elements(graph_.values[id].view.type, count);
  held.noise.resize(count);
  tensors_[id] = operand_over(held.values, dims, packed.strides(dims));
  tensors_[id].noise = held.noise.data();
  in_parallel(count, definitions_[id].terms, [&](std::int64_t begin, std::int64_t end) {
    compute(id, begin, end, [&](std::int64_t position, const Estimate& estimate) {
      held.values.set(position, estimate);
      held.noise[position] = estimate.noise;
    });
  });
}

void Evaluation::make_lazy(BufferId id) {
  Operand& tensor = tensors_[id];
  tensor.dims = graph_.dims_of(id);
  tensor.strides = packed.strides(tensor.dims);
  tensor.compute = [this, id](std::int64_t position) {
    auto& known = held_[id].known;
    if (const auto found = known.find(position); found != known.end()) return found->second;
    if (known.size() > max_known) known.clear();
    compute(id, position, position + 1,
            [&](std::int64_t at, const Estimate& estimate) { known[at] = estimate; });
    return known.at(position);
  };
}

double multiply_adds(const GraphData& graph) {
  double total = 0;
  for (const Node& node : graph.ir.nodes) total += multiply_adds(node);
  return total;
}

}  // namespace cudnnkit::detail
