#include "generator/random_graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/strides.hpp"
#include "generator/draft.hpp"

namespace cudnnkit::detail {
namespace {

using Operation = Term (*)(Draft&, const Term&);

// A term with more elements than this is not multiplied again.
constexpr std::int64_t most_to_multiply = 30'000;

Term add_reduce(Draft& draft, const Term& term) {
  Dims axes;
  std::int64_t terms = 1;
  for (std::size_t axis = 0; axis < term.dims().size(); ++axis) {
    if (draft.chance(0.5)) continue;
    axes.push_back(static_cast<std::int64_t>(axis));
    terms *= term.dims()[axis];
  }
  if (axes.empty()) return term;
  const ReduceMode mode =
      terms == 0 ? ReduceMode::sum
                 : draft.pick({ReduceMode::sum, ReduceMode::mean, ReduceMode::min, ReduceMode::max,
                               ReduceMode::sum, ReduceMode::mean, ReduceMode::abs_max});
  if (mode != ReduceMode::sum) return {draft.graph().reduce(mode, term.value, axes), 2 * term.size};
  // The terms may all have one sign.
  const double size = term.size * static_cast<double>(terms);
  if (size < 2000) return {draft.graph().reduce(mode, term.value, axes), size / 4};
  return {draft.graph().reduce(ReduceMode::mean, term.value, axes), term.size};
}

Term add_softmax(Draft& draft, const Term& term) {
  const auto rank = static_cast<std::int64_t>(term.dims().size());
  if (rank == 0) return term;
  Graph& graph = draft.graph();
  const std::int64_t axis = draft.between(-rank, rank - 1);
  const Term x = draft.tamed(term);
  const bool logarithmic = draft.chance(0.5);
  const Value y = logarithmic ? graph.log_softmax(x.value, axis) : graph.softmax(x.value, axis);
  if (draft.chance(0.6)) return {y, logarithmic ? 5.0 : 1.0};
  const Term dy = draft.operand(x.dims());
  return {logarithmic ? graph.log_softmax_backward(dy.value, y, axis)
                      : graph.softmax_backward(dy.value, y, axis),
          3 * dy.size};
}

// The same number of elements, with the prime factors of the sizes dealt out afresh.
Dims regrouped(Draft& draft, const Dims& dims) {
  Dims result = filled(draft.between(1, 5), 1);
  const auto last = static_cast<std::int64_t>(result.size()) - 1;
  const bool in_order = draft.chance(0.6);
  std::int64_t axis = 0;
  for (std::int64_t size : dims) {
    if (size == 0) result[axis] = 0;
    for (std::int64_t factor = 2; size > 1; ++factor) {
      for (; size % factor == 0; size /= factor) {
        result[axis] *= factor;
        axis = in_order ? std::min(axis + draft.between(0, 1), last) : draft.between(0, last);
      }
    }
  }
  return result;
}

Term add_view(Draft& draft, const Term& term) {
  Graph& graph = draft.graph();
  const Dims& dims = term.dims();
  if (dims.empty() || draft.chance(0.35)) {
    return {graph.reshape(term.value, regrouped(draft, dims)), term.size};
  }
  if (draft.chance(0.5)) {
    return {graph.transpose(term.value, draft.permutation(dims.size())), term.size};
  }
  const std::int64_t axis = draft.between(0, dims.size() - 1);
  if (dims[axis] == 1 && element_count(dims) < most_to_multiply) {
    Dims wider = dims;
    wider[axis] = draft.between(1, 3);
    return {graph.expand(term.value, wider), term.size};
  }
  const std::int64_t begin = draft.between(0, dims[axis] / 2);
  const std::int64_t end = draft.between(std::min(begin + 1, dims[axis]), dims[axis]);
  return {graph.slice(term.value, axis, begin, end, draft.pick({1, 1, 2, 3})), term.size};
}

Term add_cast(Draft& draft, const Term& term) {
  return {draft.graph().cast(term.value, draft.pick({f16, f16, bf16, f32, f64})), term.size};
}

Term add_long_chain(Draft& draft, const Term& term) {
  Term sum = draft.tamed(term);
  for (std::int64_t left = draft.between(10, 60); left > 0; --left) {
    const Term other = draft.chance(0.3) ? draft.number() : draft.operand(term.dims());
    sum = {draft.graph().add(sum.value, other.value), sum.size + other.size / 4};
  }
  return sum;
}

Operation next_operation(Draft& draft, const Term& term) {
  const std::int64_t elements = element_count(term.dims());
  if (elements < 2000 && draft.chance(0.01)) return add_long_chain;
  if (elements < most_to_multiply && draft.chance(0.25)) {
    return draft.pick<Operation>(
        {add_matmul, add_matmul, add_conv, add_conv, add_dgrad, add_wgrad});
  }
  return draft.pick<Operation>({add_pointwise, add_pointwise, add_pointwise, add_pointwise,
                                add_pointwise, add_epilogue, add_view, add_view, add_reduce,
                                add_pool, add_softmax, add_cast, add_norm, add_training_norm,
                                add_attention, add_movement, add_movement});
}

Term small_input(Draft& draft, std::int64_t rank) {
  const Term input = draft.input(draft.shape(rank, 2500));
  return draft.chance(0.1) ? add_pointwise(draft, input) : input;
}

Term first_term(Draft& draft) {
  if (draft.chance(0.04)) return residual_block(draft);
  if (draft.chance(0.08))
    return add_attention(draft, draft.input({draft.size(3), draft.pick({1, 2, 4}), draft.size(32),
                                             draft.pick({5, 8, 16, 32})}));
  if (draft.chance(0.2)) return small_input(draft, draft.pick({0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6}));
  // Large problems choose their engines differently.
  const bool large = draft.chance(0.08);
  Term term;
  if (draft.chance(0.4)) {
    term = large ? draft.input({draft.pick({1, 2, 3}), draft.pick({128, 131, 200}),
                                draft.pick({127, 192, 256})})
                 : small_input(draft, draft.pick({2, 2, 3, 3, 3, 4, 5}));
    term = add_matmul(draft, term);
  } else {
    term = large ? draft.input({draft.pick({2, 4}), draft.pick({24, 32, 37}), draft.pick({14, 19}),
                                draft.pick({16, 23})})
                 : small_input(draft, draft.pick({3, 4, 4, 4, 5}));
    term = draft.pick<Operation>({add_conv, add_conv, add_dgrad, add_wgrad})(draft, term);
  }
  if (draft.chance(0.15)) term = add_norm(draft, term);
  return draft.chance(0.35) ? add_epilogue(draft, term) : term;
}

}  // namespace

Term add_matmul(Draft& draft, const Term& term) {
  const Dims& dims = term.dims();
  if (dims.size() < 2 || dims.size() > 5) return term;
  const std::size_t batch_rank = dims.size() - 2;
  const bool on_left = draft.chance(0.7);
  const std::int64_t depth = dims[on_left ? batch_rank + 1 : batch_rank];
  const bool large = std::min(dims[batch_rank], dims[batch_rank + 1]) > 100;
  const std::int64_t width = large ? draft.pick({128, 149, 256}) : draft.size(32);
  Dims other = draft.broadcastable(sublist(dims, 0, batch_rank));
  if (!large && other.size() == batch_rank && draft.chance(0.3)) {
    for (std::size_t axis = 0; axis < batch_rank; ++axis) {
      if (dims[axis] == 1) other[axis] = draft.size(3);
    }
    if (batch_rank < 3 && draft.chance(0.3)) other = inserted(other, 0, draft.size(3));
  }
  other.push_back(on_left ? depth : width);
  other.push_back(on_left ? width : depth);
  Term a = draft.tamed(term);
  Term b = dims[batch_rank] < 64 && dims[batch_rank + 1] < 64 && draft.chance(0.06)
               ? Term{draft.graph().transpose(a.value), 4 * a.size}
               : draft.operand(other);
  if (!on_left) std::swap(a, b);
  return {draft.graph().matmul(a.value, b.value),
          a.size * b.size * std::sqrt(static_cast<double>(depth) + 1) / 2};
}

RandomProblem random_problem(std::uint64_t seed) {
  Draft draft(seed);
  Random kind(seed, 1);
  Term term = kind.chance(0.05)   ? quantized_matmul(draft)
              : kind.chance(0.03) ? grouped_matmul(draft)
              : kind.chance(0.06) ? transformer_layer(draft)
                                  : first_term(draft);
  for (int left = draft.pick({0, 0, 1, 1, 2, 2, 3, 4, 6}); left > 0; --left) {
    draft.remember(term);
    if (draft.chance(0.2)) {
      term = draft.store(term);
      if (draft.chance(0.5)) term = draft.earlier();
    }
    term = next_operation(draft, term)(draft, term);
  }
  draft.store(term);
  Policy policy;
  policy.precision(draft.pick(
      {Precision::exact, Precision::exact, Precision::exact, Precision::tf32, Precision::tf32x3}));
  if (draft.chance(0.2)) policy.determinism(Determinism::required);
  if (draft.chance(0.1)) policy.sizes(Sizes::changing);
  return {std::move(draft.graph()), policy};
}

}  // namespace cudnnkit::detail
