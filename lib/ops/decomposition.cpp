#include "ops/decomposition.hpp"

#include <algorithm>
#include <variant>

#include "backend/descriptor_state.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "ops/pool.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;
using Mode = PointwiseMode;

Dims inverse_of(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

// Whether y's elements are x's, each under another index, when both are taken in memory order.
bool covers_same_memory(const Tensor& x, const Tensor& y) {
  const Dims x_order = memory_order(x.strides());
  const Dims y_order = memory_order(y.strides());
  const Dims y_dims = permuted(y.dims(), y_order);
  const std::optional<Dims> strides =
      reshaped_strides(permuted(x.dims(), x_order), permuted(x.strides(), x_order), y_dims);
  return strides && same_places(y_dims, *strides, permuted(y.strides(), y_order));
}

// The builder that made these operations and no others, if one did.
const backend::AttentionBuilder* whole_attention(const Operations& operations) {
  const OperationState* const first = state_of(operations[0]);
  if (first == nullptr || !first->pattern || first->pattern->operations != operations.size())
    return nullptr;
  const auto is_part = [&](const backend::Operation& operation) {
    return state_of(operation) != nullptr && state_of(operation)->pattern == first->pattern;
  };
  return std::all_of(operations.begin(), operations.end(), is_part) ? &first->pattern->builder
                                                                    : nullptr;
}

// [B, H, ...] as [B, groups, H / groups, ...].
Dims in_groups(const Dims& dims, std::int64_t groups) {
  Dims split = inserted(dims, 1, groups);
  split[2] /= groups;
  return split;
}

}  // namespace

std::vector<Value> Decomposition::run(const SubgraphBody& body, const std::vector<Value>& inputs) {
  for (const Tensor& tensor : tensors_in(body.recipe.operations)) {
    const bool is_virtual = tensor.residence() == backend::Residence::virtual_tensor;
    if (is_opaque(tensor.type()))
      throw NoDecomposition(
          cat("only cuDNN reads the type ", tensor.type(), " of ", named(tensor)));
    if (!is_virtual && !is_plainly_strided(tensor))
      throw NoDecomposition(
          cat("only cuDNN reads ", named(tensor), ", which is ragged, vectorized or reordered"));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) values_[body.inputs[i].raw()] = inputs[i];
  if (const backend::AttentionBuilder* attention = whole_attention(body.recipe.operations);
      attention != nullptr && has_graph_form(*attention)) {
    add(*attention);
  } else {
    for (const backend::Operation& operation : body.recipe.operations) add(operation);
  }
  std::vector<Value> outputs;
  for (const Tensor& tensor : body.outputs)
    outputs.push_back(graph_.cast(stored(tensor), tensor.type()));
  return outputs;
}

void Decomposition::add(const backend::Operation& operation) {
  operation_ = &operation;
  const OperationState* const state = state_of(operation);
  if (state == nullptr) refuse("was made from a raw descriptor, so what it computes is not known");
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

Value Decomposition::stored(const Tensor& tensor) {
  if (tensor.number()) return graph_.literal(rounded(tensor.type(), *tensor.number()));
  if (const std::optional<Tensor>& source = state_of(tensor).transpose_of)
    return graph_.transpose(stored(*source));
  const Value& known = values_.at(tensor.raw());
  // A scalar holds any double, and takes the type of the arithmetic that it meets.
  const bool rounds = tensor.residence() == backend::Residence::by_value && tensor.type() != f64 &&
                      tensor.type() != compute_type_;
  return rounds ? graph_.cast(known, tensor.type()) : known;
}

Value Decomposition::number_or_value(const Tensor& tensor) {
  const Value given = stored(tensor);
  if (compute_type(compute_type_) == f64)
    return given.type() == f64 ? given : graph_.cast(given, f64);
  return is_real(given.type()) ? given : graph_.cast(given, compute_type(given.type()));
}

Value Decomposition::value(const Tensor& tensor) {
  const Value given = number_or_value(tensor);
  return given.dims() == tensor.dims() ? given : graph_.reshape(given, tensor.dims());
}

void Decomposition::define(const Tensor& tensor, const Value& value) {
  values_[tensor.raw()] = graph_.cast(
      value.dims() == tensor.dims() ? value : graph_.reshape(value, tensor.dims()), tensor.type());
}

Value Decomposition::zero_past(const Value& x, std::int64_t axis,
                               const std::optional<Tensor>& counts) {
  if (!counts) return x;
  const Value within =
      graph_.pointwise(Mode::less, graph_.pointwise(Pointwise(Mode::index).axis(axis), x),
                       graph_.cast(stored(*counts), f32));
  return graph_.pointwise(Mode::select, x, graph_.literal(0), within);
}

void Decomposition::add(const backend::MatmulBuilder& matmul) {
  const Tensor& c = matmul.tensors_[2];
  Value a = value(matmul.tensors_[0]);
  Value b = value(matmul.tensors_[1]);
  if (matmul.depth_) {
    a = graph_.cast(zero_past(a, -1, matmul.depth_), a.type());
    b = graph_.cast(zero_past(b, -2, matmul.depth_), b.type());
  }
  if (const std::int64_t heads = b.dims()[1]; matmul.shares_heads_ && heads != a.dims()[1]) {
    a = graph_.reshape(a, in_groups(a.dims(), heads));
    b = graph_.reshape(b, in_groups(b.dims(), heads));
  }
  Value product = graph_.matmul(a, b);
  if (product.dims() != c.dims()) product = graph_.reshape(product, c.dims());
  define(c, zero_past(zero_past(product, -2, matmul.rows_), -1, matmul.columns_));
}

void Decomposition::add(const backend::ConvBuilder& conv) {
  const Tensor& result = conv.tensors_[2];
  const Value first = value(conv.tensors_[0]);
  const Value second = value(conv.tensors_[1]);
  Value y = conv.kind_ == OperationKind::conv ? graph_.conv(first, second, conv.conv_)
            : conv.kind_ == OperationKind::dgrad
                ? graph_.dgrad(first, second, result.dims(), conv.conv_)
                : graph_.wgrad(first, second, result.dims(), conv.conv_);
  if (conv.alpha_ != 1) y = graph_.mul(y, graph_.literal(conv.alpha_));
  if (conv.beta_ != 0) {
    if (values_.count(result.raw()) == 0) refuse("blends with memory that nothing has written");
    const Value old = value(result);
    y = graph_.add(y, conv.beta_ == 1 ? old : graph_.mul(old, graph_.literal(conv.beta_)));
  }
  define(result, y);
}

void Decomposition::add(const backend::PointwiseBuilder& pointwise) {
  const Pointwise& op = pointwise.op_;
  if (op.mode() == Mode::div && is_integer(compute_type_))
    refuse("divides integers, and cuDNN does not say how that rounds");
  const std::vector<Tensor>& operands = pointwise.operands_;
  std::vector<Value> in{op.mode() == Mode::index ? value(operands[0])
                                                 : number_or_value(operands[0])};
  for (std::size_t i = 1; i < operands.size(); ++i) in.push_back(number_or_value(operands[i]));
  define(pointwise.y_, in.size() == 1   ? graph_.pointwise(op, in[0])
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

void Decomposition::add(const backend::PoolBuilder& pool) {
  const Tensor& result = pool.tensors_.back();
  const Value first = value(pool.tensors_[0]);
  if (pool.kind_ == OperationKind::pool) return define(result, graph_.pool(first, pool.pool_));
  if (pool.pool_.mode() == PoolMode::max)
    return define(result, graph_.pool_backward(first, value(pool.tensors_[1]), pool.pool_));
  define(result, average_pool_backward(graph_, first, result.dims(), pool.pool_));
}

void Decomposition::add(const backend::ReshapeBuilder& reshape) {
  const Tensor& x = reshape.x_;
  const Tensor& y = reshape.y_;
  if (!covers_same_memory(x, y)) refuse("has strides that do not show the elements of its input");
  const Dims order = memory_order(y.strides());
  const Value in_memory_order = graph_.transpose(value(x), memory_order(x.strides()));
  define(y, graph_.transpose(graph_.reshape(in_memory_order, permuted(y.dims(), order)),
                             inverse_of(order)));
}

void Decomposition::add(const backend::ConcatBuilder& concat) {
  std::vector<Value> parts;
  for (const Tensor& part : concat.parts_) parts.push_back(value(part));
  define(concat.y_, graph_.concat(parts, concat.axis_));
}

bool Decomposition::has_graph_form(const backend::AttentionBuilder& attention) {
  return attention.dropout_ == 0 && !attention.k_table_ &&
         attention.k_.dims()[1] == attention.v_.dims()[1];
}

void Decomposition::add(const backend::AttentionBuilder& attention) {
  compute_type_ = compute_type(attention.q_.type());
  Attention options;
  if (attention.scale_) options.scale(*attention.scale_);
  if (attention.causal_) options.causal(*attention.causal_);
  if (attention.lookahead_ > 0) {
    options.band(attention.window_.value_or(max_int32) - 1, attention.lookahead_,
                 attention.causal_.value());
  } else if (attention.window_) {
    options.window(*attention.window_);
  }
  if (attention.soft_cap_) options.soft_cap(*attention.soft_cap_);
  if (attention.slopes_) options.alibi(value(*attention.slopes_));
  if (attention.bias_) options.bias(value(*attention.bias_));
  if (attention.key_lengths_)
    options.key_lengths(stored(*attention.key_lengths_))
        .query_lengths(stored(*attention.query_lengths_));
  const std::vector<Value> in{value(attention.q_), value(attention.k_), value(attention.v_)};
  if (!attention.gradients_) {
    const Attention::Result result = graph_.attention(in[0], in[1], in[2], options);
    define(attention.o_, result.o);
    if (attention.statistics_) define(*attention.statistics_, result.statistics);
    return;
  }
  const Attention::Result forward{value(attention.o_), value(*attention.statistics_)};
  const Attention::Gradients gradients = graph_.attention_backward(
      value(attention.gradients_->d_o), in[0], in[1], in[2], forward, options);
  define(attention.gradients_->dq, gradients.dq);
  define(attention.gradients_->dk, gradients.dk);
  define(attention.gradients_->dv, gradients.dv);
  if (attention.bias_gradient_) define(*attention.bias_gradient_, *gradients.dbias);
}

void Decomposition::add(const backend::SdpaBuilder& sdpa) {
  if (has_graph_form(sdpa.attention_)) return add(sdpa.attention_);
  for (const backend::Operation& operation : sdpa.attention_.build()) add(operation);
}

}  // namespace cudnnkit::detail
