// Random pointwise operations, with their operands brought into each mode's domain.
#include <algorithm>

#include "core/rules.hpp"
#include "generator/draft.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// At least 0.5.
Value positive(Draft& draft, const Term& term) {
  Graph& graph = draft.graph();
  const Value magnitude = graph.pointwise(draft.pick({Mode::abs, Mode::sigmoid}), term.value);
  return graph.add(magnitude, graph.literal(0.5));
}

Pointwise with_parameters(Draft& draft, Mode mode) {
  Pointwise op(mode);
  if (draft.chance(0.5)) return op;
  if (mode == Mode::relu || mode == Mode::relu_backward) {
    op.lower_clip(draft.pick({0.0, 0.0, -0.25, 0.125}));
    op.slope(draft.pick({0.0, 0.125, 0.01}));
    if (draft.chance(0.5)) op.upper_clip(0.75);
  } else if (mode == Mode::elu || mode == Mode::elu_backward) {
    op.alpha(draft.pick({0.5, 1.7}));
  } else if (mode == Mode::softplus || mode == Mode::softplus_backward || mode == Mode::swish ||
             mode == Mode::swish_backward) {
    op.beta(draft.pick({0.5, 1.702, 2.0}));
  }
  return op;
}

Term unary(Draft& draft, Pointwise op, const Term& x) {
  Graph& graph = draft.graph();
  switch (op.mode()) {
    case Mode::log:
    case Mode::reciprocal:
    case Mode::rsqrt:
    case Mode::sqrt:
      return {graph.pointwise(op, positive(draft, x)), 2};
    case Mode::exp:
    case Mode::tan:
      return {graph.pointwise(op, graph.tanh(x.value)), 2};
    case Mode::index: {
      if (x.dims().empty()) return x;
      const std::int64_t axis = draft.between(0, x.dims().size() - 1);
      Term index{graph.pointwise(op.axis(axis), x.value), static_cast<double>(x.dims()[axis])};
      if (index.size > 1000) return x;
      if (draft.chance(0.3)) return index;
      return {graph.add(x.value, draft.tamed(index).value), x.size + 3};
    }
    default:
      return {graph.pointwise(op, x.value), std::max(x.size, 1.0)};
  }
}

// Something that broadcasts with the term, and now and then makes it larger.
Term partner(Draft& draft, const Term& term) {
  if (draft.chance(0.2)) return draft.number();
  Dims dims = draft.broadcastable(term.dims());
  if (dims == term.dims() && element_count(dims) < 2000 && draft.chance(0.2)) {
    const auto single = std::find(dims.begin(), dims.end(), 1);
    if (single != dims.end()) *single = draft.size(5);
  }
  return draft.operand(dims);
}

Term binary(Draft& draft, const Pointwise& op, Term a) {
  Term b = partner(draft, a);
  if (draft.chance(0.35)) std::swap(a, b);
  double size = 2 * a.size;
  switch (op.mode()) {
    case Mode::div:
    case Mode::mod:
    case Mode::floor_mod:
    case Mode::atan2:
      b.value = positive(draft, b);
      break;
    case Mode::pow:
      a.value = positive(draft, a);
      b.value = draft.graph().tanh(b.value);
      break;
    case Mode::mul:
      size = a.size * b.size;
      break;
    case Mode::add_square:
      size = a.size + b.size * b.size;
      break;
    default:
      size = 1.25 * std::max(a.size, b.size);
  }
  return {draft.graph().pointwise(op, a.value, b.value), size};
}

Term select(Draft& draft, const Term& a) {
  Graph& graph = draft.graph();
  const Term b = draft.operand(draft.broadcastable(a.dims()));
  const Term tested = draft.operand(draft.broadcastable(a.dims()));
  const Value condition = draft.chance(0.5)
                              ? graph.relu(tested.value)
                              : graph.pointwise(Mode::less, tested.value, graph.literal(0.125));
  return {graph.pointwise(Mode::select, a.value, b.value, condition), std::max(a.size, b.size)};
}

}  // namespace

Term add_pointwise(Draft& draft, const Term& term) {
  const Mode mode = draft.chance(0.3)
                        ? draft.pick({Mode::add, Mode::mul, Mode::sub, Mode::relu})
                        : static_cast<Mode>(draft.between(0, static_cast<int>(Mode::floor_mod)));
  const Pointwise op = with_parameters(draft, mode);
  const Term x = draft.tamed(term);
  if (mode == Mode::select) return select(draft, x);
  return operand_count(mode) == 1 ? unary(draft, op, x) : binary(draft, op, x);
}

Term add_epilogue(Draft& draft, const Term& term) {
  const Dims& dims = term.dims();
  if (dims.size() < 2) return term;
  Graph& graph = draft.graph();
  const std::size_t axis = draft.chance(dims.size() > 3 ? 0.9 : 0.3) ? 1 : dims.size() - 1;
  Value y = term.value;
  if (draft.chance(0.2)) y = graph.scale(y, draft.input({dims[axis]}).value, axis);
  if (draft.chance(0.2)) y = graph.add(y, draft.operand(dims).value);
  if (draft.chance(0.8)) y = graph.bias(y, draft.input({dims[axis]}).value, axis);
  if (draft.chance(0.8)) {
    y = graph.pointwise(draft.pick({Mode::relu, Mode::relu, Mode::gelu, Mode::tanh}), y);
  }
  return {y, term.size + 1};
}

}  // namespace cudnnkit::detail
