#include "ops/decomposition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <variant>

#include "backend/tensor_memory.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "ops/dropout.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// The attention that has these operations and no others, if one does.
const AttentionSettings* whole_attention(const Operations& operations) {
  const OperationState* const first = state_of(operations[0]);
  if (first == nullptr || !first->pattern || first->pattern->operations != operations.size())
    return nullptr;
  const auto is_part = [&](const backend::Operation& operation) {
    return state_of(operation) != nullptr && state_of(operation)->pattern == first->pattern;
  };
  return std::all_of(operations.begin(), operations.end(), is_part) ? &first->pattern->settings
                                                                    : nullptr;
}

}  // namespace

Dims in_groups(const Dims& dims, std::int64_t groups) {
  Dims split = inserted(dims, 1, groups);
  split[2] /= groups;
  return split;
}

std::vector<Value> Decomposition::run(const SubgraphBody& body, const std::vector<Value>& inputs) {
  for (const Tensor& tensor : tensors_in(body.recipe.operations)) {
    if (const std::optional<std::string> why = why_unreadable(tensor)) throw NoDecomposition(*why);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    memories_[identity_of(body.inputs[i])] = inputs[i];
  if (const AttentionSettings* const attention = whole_attention(body.recipe.operations)) {
    for (const backend::Operation& operation : body.recipe.operations) {
      operation_ = &operation;
      check_vectors();
    }
    add(Sdpa{*attention, std::nullopt});
  } else {
    for (const backend::Operation& operation : body.recipe.operations) add(operation);
  }
  std::vector<Value> outputs;
  for (const Tensor& tensor : body.outputs) outputs.push_back(to_memory(tensor));
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = graph_.cast(outputs[i], memory_of(body.outputs[i]).type);
  return outputs;
}

void Decomposition::add(const backend::Operation& operation) {
  operation_ = &operation;
  const OperationState* const state = state_of(operation);
  if (state == nullptr) refuse("was made from a raw descriptor, so what it computes is not known");
  check_vectors();
  compute_type_ = state->compute_type;
  std::visit([&](const auto& builder) { add(builder); }, state->meaning);
}

void Decomposition::add(std::monostate) const { refuse("can be computed only by cuDNN"); }

void Decomposition::refuse(const std::string& why) const {
  const std::vector<Tensor>& outputs = operation_->outputs();
  throw NoDecomposition(cat("the operation ", state_of(operation_->descriptor()).label,
                            outputs.empty() ? "" : cat(", which writes ", named(outputs[0]), ","),
                            " ", why));
}

Value Decomposition::zero_past(const Value& x, std::int64_t axis,
                               const std::optional<Value>& counts) {
  if (!counts) return x;
  const Value within =
      graph_.pointwise(Mode::less, graph_.pointwise(Pointwise(Mode::index).axis(axis), x),
                       graph_.cast(*counts, f32));
  return graph_.pointwise(Mode::select, x, graph_.literal(0), within);
}

Value Decomposition::positions(std::int64_t count) {
  return counting(graph_, graph_.literal(0), 1, count);
}

Value Decomposition::seed_of(const Value& seed, const OptionalTensor& offset) {
  // It is odd, so each offset gives another seed, and none that is near.
  constexpr std::int64_t spacing = 0x5851f42d4c957f2d;
  departure_ = "its random numbers come from the library's generator, and differ from cuDNN's";
  Value whole = as_seed(graph_, seed);
  if (!offset) return whole;
  return graph_.add(whole, graph_.mul(as_seed(graph_, stored(*offset)), graph_.literal(spacing)));
}

void Decomposition::add(const backend::MatmulBuilder& matmul) {
  const Tensor& c = result();
  Value a = value(matmul.a_);
  Value b = value(matmul.b_);
  if (matmul.depth_) {
    a = graph_.cast(zero_past(a, -1, stored_if_given(matmul.depth_)), a.type());
    b = graph_.cast(zero_past(b, -2, stored_if_given(matmul.depth_)), b.type());
  }
  if (const std::int64_t heads = b.dims()[1]; matmul.shares_heads_ && heads != a.dims()[1]) {
    a = graph_.reshape(a, in_groups(a.dims(), heads));
    b = graph_.reshape(b, in_groups(b.dims(), heads));
  }
  Value product = graph_.matmul(a, b);
  if (product.dims() != c.dims()) product = graph_.reshape(product, c.dims());
  define(c, zero_past(zero_past(product, -2, stored_if_given(matmul.rows_)), -1,
                      stored_if_given(matmul.columns_)));
}

void Decomposition::add(const backend::GroupedMatmulBuilder& matmul) {
  const auto list = [&](const Tensor& tensor) { return graph_.reshape(stored(tensor), {-1}); };
  Value tokens = graph_.reshape(value(matmul.tokens_), sublist(matmul.tokens_.dims(), 1, 3));
  if (matmul.order_ && !matmul.ranks_) tokens = graph_.gather(tokens, list(*matmul.order_));
  Value y = graph_.grouped_matmul(tokens, value(matmul.weights_), stored(matmul.starts_));
  if (matmul.ranks_) {
    const Value rows =
        graph_.add(graph_.mul(list(matmul.order_.value()), graph_.literal(matmul.top_k_)),
                   list(*matmul.ranks_));
    y = graph_.gather_backward(y, rows, y.dims());
  }
  define(result(), y);
}

void Decomposition::add(const backend::GroupedMatmulBackwardBuilder& gradient) {
  const auto rows = [&](const Tensor& tensor) {
    return graph_.reshape(value(tensor), sublist(tensor.dims(), 1, 3));
  };
  const Value dy = rows(gradient.dy_);
  define(result(),
         graph_.grouped_matmul_backward(dy, rows(gradient.tokens_), stored(gradient.starts_)));
}

void Decomposition::add(const backend::ConvBuilder& conv) {
  const Value first = value(conv.first_);
  const Value second = value(conv.second_);
  Value y = conv.kind_ == OperationKind::conv ? graph_.conv(first, second, conv.conv_)
            : conv.kind_ == OperationKind::dgrad
                ? graph_.dgrad(first, second, result().dims(), conv.conv_)
                : graph_.wgrad(first, second, result().dims(), conv.conv_);
  if (conv.alpha_ != 1) y = graph_.mul(y, graph_.literal(conv.alpha_));
  if (conv.beta_ != 0) {
    if (memories_.count(identity_of(result())) == 0)
      refuse("blends with memory that nothing has written");
    const Value old = value(result());
    y = graph_.add(y, conv.beta_ == 1 ? old : graph_.mul(old, graph_.literal(conv.beta_)));
  }
  define(result(), y);
}

void Decomposition::add(const backend::PointwiseBuilder& pointwise) {
  const Pointwise& op = pointwise.op_;
  if (op.mode() == Mode::div && is_integer(compute_type_))
    refuse("divides integers, and cuDNN does not say how that rounds");
  const std::vector<Tensor>& operands = pointwise.operands_;
  std::vector<Value> in{op.mode() == Mode::index ? value(operands[0])
                                                 : number_or_value(operands[0])};
  for (std::size_t i = 1; i < operands.size(); ++i) in.push_back(number_or_value(operands[i]));
  define(result(), in.size() == 1   ? graph_.pointwise(op, in[0])
                   : in.size() == 2 ? graph_.pointwise(op, in[0], in[1])
                                    : graph_.pointwise(op, in[0], in[1], in[2]));
}

void Decomposition::add(const backend::ReduceBuilder& reduce) {
  const Value x = value(reduce.x_);
  const Dims& dims = reduce.y_.dims();
  if (reduce.shares_heads_)
    return define(reduce.y_, graph_.reduce(reduce.mode_,
                                           graph_.reshape(x, in_groups(x.dims(), dims[1])), {2}));
  Dims axes;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  if (!axes.empty()) return define(reduce.y_, graph_.reduce(reduce.mode_, x, axes));
  // Each element is reduced alone, which may still take its magnitude.
  define(reduce.y_, graph_.reduce(reduce.mode_, graph_.reshape(x, {element_count(dims), 1}), {1}));
}

void Decomposition::add(const backend::RandomBuilder& random) {
  const Dims& dims = result().dims();
  const Value seed =
      seed_of(random.seed_tensor_ ? stored(*random.seed_tensor_) : graph_.literal(random.seed_),
              random.offset_);
  if (random.distribution_ == CUDNN_RNG_DISTRIBUTION_BERNOULLI)
    return define(result(), add_draw(graph_, DropoutMask(1 - random.first_), seed, dims));
  // The middle of one of equal parts of (0, 1), which the arithmetic holds exactly.
  const auto fraction = [&](const Value& from) {
    DropoutMask draw;
    draw.bits = compute_type_ == f64 ? 31 : 23;
    const Value bits = graph_.cast(add_draw(graph_, draw, from, dims), compute_type_);
    return graph_.mul(graph_.add(bits, graph_.literal(0.5)),
                      graph_.literal(std::ldexp(1, -static_cast<int>(draw.bits))));
  };
  Value x = fraction(seed);
  double spread = random.second_ - random.first_;
  if (random.distribution_ == CUDNN_RNG_DISTRIBUTION_NORMAL) {
    // The Box-Muller transform.
    const Value radius = graph_.pointwise(
        Mode::sqrt, graph_.mul(graph_.pointwise(Mode::log, x), graph_.literal(-2)));
    const Value turn =
        fraction(graph_.add(seed, graph_.literal(std::numeric_limits<std::int64_t>::min())));
    x = graph_.mul(
        radius, graph_.pointwise(Mode::cos, graph_.mul(turn, graph_.literal(2 * std::acos(-1.0)))));
    spread = random.second_;
  }
  define(result(),
         graph_.add(graph_.mul(x, graph_.literal(spread)), graph_.literal(random.first_)));
}

}  // namespace cudnnkit::detail
