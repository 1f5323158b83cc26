// Attention by the builders.
#include <cmath>
#include <numeric>

#include "backend/tensor_state.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "ops/decomposition.hpp"
#include "ops/dropout.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// Graph::attention reads pages where they lie if the keys and the values share a table.
bool shares_pages(const AttentionSettings& attention) {
  return attention.k_table && is_same(*attention.k_table, attention.v_table.value()) &&
         sublist(attention.k.dims(), 0, 3) == sublist(attention.v.dims(), 0, 3);
}

Dims score_dims(const AttentionSettings& attention) {
  Dims dims = attention.q.dims();
  dims[3] = attention.k.dims()[2] * (attention.k_table ? attention.k_table->dims()[2] : 1);
  return dims;
}

}  // namespace

Value Decomposition::repeated(const Value& x, std::int64_t axis, std::int64_t times,
                              std::int64_t size) {
  const Value sources =
      graph_.pointwise(Mode::floor, graph_.div(positions(size), graph_.literal(times)));
  return graph_.gather(x, graph_.cast(sources, DataType::int64), axis);
}

Value Decomposition::unpaged(const Tensor& tensor, const OptionalTensor& table,
                             std::int64_t heads) {
  const Value x = table ? gathered_pages(tensor, *table) : stored(tensor);
  return x.dims()[1] == heads ? x : repeated(x, 1, heads / x.dims()[1], heads);
}

Attention Decomposition::options_of(const AttentionSettings& attention) {
  constexpr std::int64_t block = 128;
  const Dims scores = score_dims(attention);
  Attention options;
  if (attention.scale) options.scale(*attention.scale);
  if (attention.causal) options.causal(*attention.causal);
  if (attention.lookahead > 0) {
    options.band(attention.window.value_or(max_int32) - 1, attention.lookahead,
                 attention.causal.value());
  } else if (attention.window) {
    options.window(*attention.window);
  }
  if (attention.soft_cap) options.soft_cap(*attention.soft_cap);
  if (attention.slopes) options.alibi(value(*attention.slopes));
  if (attention.bias) options.bias(value(*attention.bias));
  if (attention.sinks) options.sinks(value(*attention.sinks));
  if (const auto lengths = lengths_of(attention.query_lengths, attention.key_lengths, scores[0]))
    options.key_lengths(lengths->keys).query_lengths(lengths->queries);
  if (attention.block_mask)
    options.mask(repeated(repeated(stored(*attention.block_mask), 3, block, scores[3]), 2, block,
                          scores[2]));
  if (attention.dropout > 0) {
    const Value seed = seed_of(stored(attention.seed.value()), attention.offset);
    options.dropout(attention.dropout, seed);
    if (attention.dropout_mask)
      define(*attention.dropout_mask,
             add_draw(graph_, DropoutMask(attention.dropout), seed, scores));
  }
  return options;
}

void Decomposition::add(const Sdpa& sdpa) {
  const AttentionSettings& attention = sdpa.settings;
  compute_type_ = compute_type(attention.q.type());
  Attention options = options_of(attention);
  if (sdpa.modification || attention.maxima || attention.sums || attention.fp8)
    return attend_on_all_scores(sdpa, options);

  const bool is_paged = shares_pages(attention);
  if (is_paged)
    options.paged(graph_.reshape(stored(*attention.k_table), {attention.q.dims()[0], -1}));
  const std::int64_t heads = std::lcm(attention.k.dims()[1], attention.v.dims()[1]);
  const std::vector<Value> in{
      value(attention.q), unpaged(attention.k, is_paged ? std::nullopt : attention.k_table, heads),
      unpaged(attention.v, is_paged ? std::nullopt : attention.v_table, heads)};
  if (!attention.gradients) {
    const Attention::Result made = graph_.attention(in[0], in[1], in[2], options);
    define(attention.o, made.o);
    return define_statistics({{}, {}, attention.statistics, attention.log_base}, made.statistics);
  }
  const Attention::Result forward{value(attention.o), value(attention.statistics.value())};
  const Value d_o = value(attention.gradients->d_o);
  const Attention::Gradients gradients =
      graph_.attention_backward(d_o, in[0], in[1], in[2], forward, options);
  const auto define_by_head = [&](const Tensor& tensor, const Value& x) {
    define(tensor,
           tensor.dims() == x.dims()
               ? x
               : graph_.reduce(ReduceMode::sum,
                               graph_.reshape(x, in_groups(x.dims(), tensor.dims()[1])), {2}));
  };
  define(attention.gradients->dq, gradients.dq);
  define_by_head(attention.gradients->dk, gradients.dk);
  define_by_head(attention.gradients->dv, gradients.dv);
  if (attention.bias_gradient) define(*attention.bias_gradient, gradients.dbias.value());
  if (attention.sinks_gradient)
    define(*attention.sinks_gradient, graph_.sinks_backward(d_o, forward, options.sinks().value()));
}

Value Decomposition::modified(const Value& scores, const ScoreModification& modification) {
  const backend::Operation* const attention = operation_;
  const DataType compute = compute_type_;
  define(modification.scores, scores);
  for (const backend::Operation& operation : modification.operations) add(operation);
  operation_ = attention;
  compute_type_ = compute;
  return value(modification.modified);
}

Value Decomposition::masked(Value scores, const Attention& options) {
  const auto keep_where = [&](const Value& condition) {
    scores = graph_.pointwise(Mode::select, scores, graph_.literal(-HUGE_VAL), condition);
  };
  const auto below = [&](const Value& a, const Value& b) {
    return graph_.pointwise(Mode::less, a, b);
  };
  if (const std::optional<double> limit = options.soft_cap())
    scores =
        graph_.mul(graph_.tanh(graph_.div(scores, graph_.literal(*limit))), graph_.literal(*limit));
  if (options.bias()) scores = graph_.add(scores, *options.bias());
  std::optional<Lengths> lengths;
  if (options.key_lengths()) lengths = {options.query_lengths().value(), *options.key_lengths()};
  if (options.corner()) {
    const Value past = past_diagonal(scores, *options.corner(), lengths);
    if (options.alibi()) scores = graph_.add(scores, graph_.mul(past, *options.alibi()));
    const Attention::Band band =
        options.band().value_or(Attention::Band{options.window().value_or(max_int32) - 1, 0});
    keep_where(below(past, graph_.literal(band.after + 1)));
    keep_where(below(graph_.literal(-band.before - 1), past));
  }
  if (lengths) {
    keep_where(below(graph_.pointwise(Pointwise(Mode::index).axis(2), scores), lengths->queries));
    keep_where(below(graph_.pointwise(Pointwise(Mode::index).axis(3), scores), lengths->keys));
  }
  if (options.mask()) keep_where(*options.mask());
  return scores;
}

// For the options that Graph::attention lacks.
void Decomposition::attend_on_all_scores(const Sdpa& sdpa, const Attention& options) {
  const AttentionSettings& attention = sdpa.settings;
  const std::optional<backend::Fp8Scaling>& fp8 = attention.fp8;
  const DataType type = fp8 ? f16 : attention.q.type();
  const Dims& dims = attention.q.dims();
  const Value q = graph_.cast(stored(attention.q), type);
  const Value k = graph_.cast(unpaged(attention.k, attention.k_table, dims[1]), type);
  Value scores = graph_.matmul(q, graph_.transpose(k));
  scores = graph_.mul(
      scores,
      graph_.literal(attention.scale.value_or(1 / std::sqrt(static_cast<double>(dims[3])))));
  const auto times = [&](Value x, std::initializer_list<Tensor> factors) {
    for (const Tensor& factor : factors) x = graph_.mul(x, value(factor));
    return x;
  };
  if (fp8) scores = times(scores, {fp8->descale_q, fp8->descale_k});
  if (sdpa.modification) scores = modified(scores, *sdpa.modification);
  Value weights =
      softmax_of(masked(scores, options), attention.sinks,
                 {attention.maxima, attention.sums, attention.statistics, attention.log_base});
  if (fp8 && fp8->largest_weight)
    define(*fp8->largest_weight, graph_.reduce(ReduceMode::max, weights));

  // The value of a key that no query sees may be a NaN, which even a weight of 0 would spread.
  const Value is_seen = graph_.transpose(graph_.reduce(ReduceMode::max, weights, {2}));
  const Value v =
      graph_.cast(graph_.pointwise(Mode::select, unpaged(attention.v, attention.v_table, dims[1]),
                                   graph_.literal(0), is_seen),
                  type);
  if (options.seed()) weights = graph_.dropout(weights, options.dropout(), *options.seed());
  Value o = graph_.matmul(graph_.cast(weights, type), v);
  if (fp8) {
    o = times(o, {fp8->descale_v, fp8->scale_weights, fp8->descale_weights});
    define(fp8->largest_o, graph_.reduce(ReduceMode::abs_max, o));
    o = times(o, {fp8->scale_o});
  }
  define(attention.o, o);
}

}  // namespace cudnnkit::detail
