#include <cmath>

#include "backend/attention_graph.hpp"
#include "core/limits.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {

AttentionGraph::AttentionGraph(const AttentionSettings& attention)
    : given_(attention), check_(attention.gradients ? "attention_backward" : "attention") {
  check_tensors();
  check_options();
  check_sdpa_options();
}

double AttentionGraph::scale() const {
  return given_.scale.value_or(1 / std::sqrt(static_cast<double>(given_.q.dims()[3])));
}

Dims AttentionGraph::score_dims() const {
  Dims dims = given_.q.dims();
  dims[3] = given_.k.dims()[2] * (given_.k_table ? given_.k_table->dims()[2] : 1);
  return dims;
}

Dims AttentionGraph::row_dims() const {
  Dims dims = given_.q.dims();
  dims[3] = 1;
  return dims;
}

void AttentionGraph::check_tensors() const {
  const Tensor& q = given_.q;
  const Tensor& k = given_.k;
  const Tensor& v = given_.v;
  for (const Tensor& tensor : {q, k, v, given_.o})
    check_.rank(tensor, 4, "batch, heads, length and head size");
  for (const OptionalTensor& table : {given_.k_table, given_.v_table})
    check_.rank(table, 4, "batch, 1, pages of a sample and 1");
  for (const Tensor& tensor : {k, v}) {
    check_.same_type(q, tensor);
    check_.residence(tensor, backend::Residence::device);
    if (q.dims()[1] % tensor.dims()[1] == 0) continue;
    check_.refuse("the ", tensor.dims()[1], " heads of ", named(tensor), " must divide the ",
                  q.dims()[1], " of ", named(q),
                  ". Sizes are batch, heads, length and head size, whatever the layout.");
  }
  if (given_.fp8) {
    check_.type(q, {DataType::fp8_e4m3, DataType::fp8_e5m2});
  } else {
    check_.type(q, {f16, bf16, f32, f64});
  }
  const bool paged = given_.k_table.has_value();
  if (k.dims()[3] != q.dims()[3] && k.dims()[2] == q.dims()[3]) {
    check_.refuse(named(k), " looks transposed. Give it the head size last, as ", named(q),
                  " has; the builder transposes it.");
  }
  check_.sizes(k, {paged ? k.dims()[0] : q.dims()[0], k.dims()[1], k.dims()[2], q.dims()[3]},
               cat(named(q)));
  if (!paged) check_.sizes(v, {q.dims()[0], v.dims()[1], k.dims()[2], v.dims()[3]}, cat(named(k)));
  if (paged && v.dims()[2] * given_.v_table->dims()[2] != score_dims()[3]) {
    check_.refuse("the pages of a sample hold ", score_dims()[3], " keys but ",
                  v.dims()[2] * given_.v_table->dims()[2], " values. Make them equal.");
  }
  check_.sizes(given_.o, {q.dims()[0], q.dims()[1], q.dims()[2], v.dims()[3]},
               cat(named(q), " and ", named(v)));
  for (const OptionalTensor& each : {given_.statistics, given_.maxima, given_.sums}) {
    check_.sizes(each, row_dims(), cat("one number for each query of ", named(q)));
    check_.type(each, {compute_type(q.type())});
  }
  if (const auto& gradients = given_.gradients) {
    check_.sizes_like(gradients->d_o, given_.o);
    check_.sizes_like(gradients->dq, q);
    check_.sizes_like(gradients->dk, k);
    check_.sizes_like(gradients->dv, v);
    check_.same_type(q, gradients->d_o);
  }
}

void AttentionGraph::check_options() const {
  const Dims scores = score_dims();
  if (!std::isfinite(scale())) check_.refuse("the scale must be finite.");
  if (given_.window && !given_.causal)
    check_.refuse("a window ends on the diagonal. Call causal too, to say where that is.");
  if (given_.window && (*given_.window < 1 || *given_.window > max_int32 / 2))
    check_.refuse("a window holds from 1 to 2^30 - 1 keys, not ", *given_.window, ".");
  if (given_.lookahead != 0 && !given_.causal)
    check_.refuse("a lookahead starts on the diagonal. Call causal too, to say where that is.");
  if (given_.lookahead < 0 || given_.lookahead > max_int32 / 2)
    check_.refuse("a lookahead is from 0 to 2^30 - 1 keys, not ", given_.lookahead, ".");
  if (given_.soft_cap &&
      !(*given_.soft_cap > 0 && std::isnormal(static_cast<float>(*given_.soft_cap))))
    check_.refuse("the soft cap must be a positive number that f32 can hold, not ",
                  *given_.soft_cap, ".");
  if (given_.slopes && (!given_.causal || given_.lookahead > 0))
    check_.refuse(
        "cuDNN takes ALiBi only with causal and no lookahead. Graph::attention takes any.");
  check_.sizes(given_.slopes, {1, scores[1], 1, 1}, "one slope for each head");
  check_.type(given_.slopes, {f32});
  const bool top_left = given_.causal == Corner::top_left;
  if (given_.causal && scores[2] > scores[3] &&
      (!top_left || (given_.window && scores[2] >= scores[3] + *given_.window))) {
    check_.refuse("with ", scores[2], " queries and ", scores[3],
                  " keys, this mask leaves some queries no key. Use Corner::top_left with no "
                  "window, or fewer queries.");
  }
  if (const OptionalTensor& bias = given_.bias) {
    check_.rank(bias, 4, "batch or 1, heads or 1, queries and keys");
    const auto whole_or_1 = [&](std::size_t axis) {
      return bias->dims()[axis] == 1 ? 1 : scores[axis];
    };
    check_.sizes(bias, {whole_or_1(0), whole_or_1(1), scores[2], scores[3]},
                 cat("the scores, ", scores));
    check_.sizes_like(given_.bias_gradient, *bias);
  }
  if (given_.bias_gradient && (!given_.bias || !given_.gradients))
    check_.refuse("only a backward pass with a bias has ", named(*given_.bias_gradient),
                  " to write.");
  const bool are_totals = given_.lengths == AttentionSettings::Lengths::cumulative;
  for (const OptionalTensor& lengths : {given_.query_lengths, given_.key_lengths}) {
    check_.counts(lengths, DataType::int32, 4, scores[0] + (are_totals ? 1 : 0),
                  are_totals ? "the start of each sample, and one for the end" : "each sample");
  }
  detail::check_dropout_probability(check_.operation(), given_.dropout);
  for (const OptionalTensor& number : {given_.seed, given_.offset}) {
    check_.sizes(number, {1, 1, 1, 1}, "its being one number");
    check_.type(number, {DataType::int64});
  }
  if (given_.dropout_mask && given_.dropout == 0)
    check_.refuse("there is no dropout, so ", named(*given_.dropout_mask),
                  " would not be written.");
  check_.sizes(given_.dropout_mask, scores, "the scores");
  check_.type(given_.dropout_mask, {f32});
  if (given_.k_table && given_.gradients)
    check_.refuse("cuDNN reads pages only in the forward pass. Copy them into plain tensors.");
  if (given_.k_table && !given_.key_lengths)
    check_.refuse("pages need lengths, which say how much of them to read.");
  for (const Tensor& tensor : {given_.q, given_.k, given_.v, given_.o}) {
    if (tensor.ragged_offsets() != nullptr && !given_.key_lengths)
      check_.refuse(named(tensor), " is ragged, so the lengths must be given too.");
  }
}

void AttentionGraph::check_sdpa_options() const {
  constexpr std::int64_t block = 128;
  const Dims scores = score_dims();
  for (const OptionalTensor& each : {given_.sinks, given_.sinks_gradient}) {
    check_.sizes(each, {1, scores[1], 1, 1}, "one sink for each head");
    check_.type(each, {compute_type(given_.q.type())});
  }
  if (given_.sinks_gradient && (!given_.sinks || !given_.gradients))
    check_.refuse("only a backward pass with sinks has ", named(*given_.sinks_gradient),
                  " to write.");
  check_.sizes(given_.block_mask,
               {scores[0], scores[1], divide_up(scores[2], block), divide_up(scores[3], block)},
               cat("the scores, ", scores, ", in blocks of 128 by 128"));
  check_.type(given_.block_mask, {DataType::int8});
  if (given_.log_base != backend::LogBase::e && !given_.statistics)
    check_.refuse("log_base applies to the statistics. Ask for those too.");
  if (const auto& totals = given_.most_in_total;
      totals && (totals->queries < 1 || totals->keys < 1))
    check_.refuse("most_in_total takes counts of 1 or more, not ", totals->queries, " and ",
                  totals->keys, ".");
  if (const auto& fp8 = given_.fp8) {
    for (const OptionalTensor& each : std::initializer_list<OptionalTensor>{
             fp8->descale_q, fp8->descale_k, fp8->descale_v, fp8->scale_weights,
             fp8->descale_weights, fp8->scale_o, fp8->largest_o, fp8->largest_weight}) {
      check_.sizes(each, {1, 1, 1, 1}, "its being one number");
      check_.type(each, {f32});
    }
  }
  if (given_.gradients &&
      (given_.block_mask || given_.log_base != backend::LogBase::e || given_.compute_type ||
       given_.multiply_adds != AttentionSettings::MultiplyAdds::fused || given_.modifier ||
       given_.maxima || given_.sums || given_.fp8)) {
    check_.refuse(
        "only a forward pass takes block_mask, log_base, compute_type, unfused_multiply_adds, "
        "modify_scores, maxima, sums and scaling. Leave them out.");
  }
}

}  // namespace cudnnkit::detail
