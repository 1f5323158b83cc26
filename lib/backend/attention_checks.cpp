#include <cmath>

#include "backend/attention_graph.hpp"
#include "core/limits.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {

AttentionGraph::AttentionGraph(const backend::AttentionBuilder& attention)
    : given_(attention), check_(attention.gradients_ ? "attention_backward" : "attention") {
  check_tensors();
  check_options();
}

double AttentionGraph::scale() const {
  return given_.scale_.value_or(1 / std::sqrt(static_cast<double>(given_.q_.dims()[3])));
}

Dims AttentionGraph::score_dims() const {
  Dims dims = given_.q_.dims();
  dims[3] = given_.k_.dims()[2] * (given_.k_table_ ? given_.k_table_->dims()[2] : 1);
  return dims;
}

Dims AttentionGraph::row_dims() const {
  Dims dims = given_.q_.dims();
  dims[3] = 1;
  return dims;
}

void AttentionGraph::check_tensors() const {
  const Tensor& q = given_.q_;
  const Tensor& k = given_.k_;
  const Tensor& v = given_.v_;
  for (const Tensor& tensor : {q, k, v, given_.o_})
    check_.rank(tensor, 4, "batch, heads, length and head size");
  for (const OptionalTensor& table : {given_.k_table_, given_.v_table_})
    check_.rank(table, 4, "batch, 1, pages of a sample and 1");
  for (const Tensor& tensor : {k, v}) {
    check_.same_type(q, tensor);
    check_.residence(tensor, backend::Residence::device);
    if (q.dims()[1] % tensor.dims()[1] == 0) continue;
    check_.refuse("the ", tensor.dims()[1], " heads of ", named(tensor), " must divide the ",
                  q.dims()[1], " of ", named(q),
                  ". Sizes are batch, heads, length and head size, whatever the layout.");
  }
  check_.type(q, {f16, bf16, f32, f64});
  const bool paged = given_.k_table_.has_value();
  if (k.dims()[3] != q.dims()[3] && k.dims()[2] == q.dims()[3]) {
    check_.refuse(named(k), " looks transposed. Give it the head size last, as ", named(q),
                  " has; the builder transposes it.");
  }
  check_.sizes(k, {paged ? k.dims()[0] : q.dims()[0], k.dims()[1], k.dims()[2], q.dims()[3]},
               cat(named(q)));
  if (!paged) check_.sizes(v, {q.dims()[0], v.dims()[1], k.dims()[2], v.dims()[3]}, cat(named(k)));
  if (paged && v.dims()[2] * given_.v_table_->dims()[2] != score_dims()[3]) {
    check_.refuse("the pages of a sample hold ", score_dims()[3], " keys but ",
                  v.dims()[2] * given_.v_table_->dims()[2], " values. Make them equal.");
  }
  check_.sizes(given_.o_, {q.dims()[0], q.dims()[1], q.dims()[2], v.dims()[3]},
               cat(named(q), " and ", named(v)));
  check_.sizes(given_.statistics_, row_dims(), cat("one number for each query of ", named(q)));
  check_.type(given_.statistics_, {compute_type(q.type())});
  if (const auto& gradients = given_.gradients_) {
    check_.sizes_like(gradients->d_o, given_.o_);
    check_.sizes_like(gradients->dq, q);
    check_.sizes_like(gradients->dk, k);
    check_.sizes_like(gradients->dv, v);
    check_.same_type(q, gradients->d_o);
  }
}

void AttentionGraph::check_options() const {
  const Dims scores = score_dims();
  if (!std::isfinite(scale())) check_.refuse("the scale must be finite.");
  if (given_.window_ && !given_.causal_)
    check_.refuse("a window ends on the diagonal. Call causal too, to say where that is.");
  if (given_.window_ && (*given_.window_ < 1 || *given_.window_ > max_int32 / 2))
    check_.refuse("a window holds from 1 to 2^30 - 1 keys, not ", *given_.window_, ".");
  if (given_.lookahead_ != 0 && !given_.causal_)
    check_.refuse("a lookahead starts on the diagonal. Call causal too, to say where that is.");
  if (given_.lookahead_ < 0 || given_.lookahead_ > max_int32 / 2)
    check_.refuse("a lookahead is from 0 to 2^30 - 1 keys, not ", given_.lookahead_, ".");
  if (given_.soft_cap_ &&
      !(*given_.soft_cap_ > 0 && std::isnormal(static_cast<float>(*given_.soft_cap_))))
    check_.refuse("the soft cap must be a positive number that f32 can hold, not ",
                  *given_.soft_cap_, ".");
  if (given_.slopes_ && (!given_.causal_ || given_.lookahead_ > 0))
    check_.refuse(
        "cuDNN takes ALiBi only with causal and no lookahead. Graph::attention takes any.");
  check_.sizes(given_.slopes_, {1, scores[1], 1, 1}, "one slope for each head");
  check_.type(given_.slopes_, {f32});
  const bool top_left = given_.causal_ == Corner::top_left;
  if (given_.causal_ && scores[2] > scores[3] &&
      (!top_left || (given_.window_ && scores[2] >= scores[3] + *given_.window_))) {
    check_.refuse("with ", scores[2], " queries and ", scores[3],
                  " keys, this mask leaves some queries no key. Use Corner::top_left with no "
                  "window, or fewer queries.");
  }
  if (const OptionalTensor& bias = given_.bias_) {
    check_.rank(bias, 4, "batch or 1, heads or 1, queries and keys");
    const auto whole_or_1 = [&](std::size_t axis) {
      return bias->dims()[axis] == 1 ? 1 : scores[axis];
    };
    check_.sizes(bias, {whole_or_1(0), whole_or_1(1), scores[2], scores[3]},
                 cat("the scores, ", scores));
    check_.sizes_like(given_.bias_gradient_, *bias);
  }
  if (given_.bias_gradient_ && (!given_.bias_ || !given_.gradients_))
    check_.refuse("only a backward pass with a bias has ", named(*given_.bias_gradient_),
                  " to write.");
  for (const OptionalTensor& lengths : {given_.query_lengths_, given_.key_lengths_})
    check_.counts(lengths, DataType::int32, 4, scores[0], "each sample");
  detail::check_dropout_probability(check_.operation(), given_.dropout_);
  for (const OptionalTensor& number : {given_.seed_, given_.offset_}) {
    check_.sizes(number, {1, 1, 1, 1}, "its being one number");
    check_.type(number, {DataType::int64});
  }
  if (given_.dropout_mask_ && given_.dropout_ == 0)
    check_.refuse("there is no dropout, so ", named(*given_.dropout_mask_),
                  " would not be written.");
  check_.sizes(given_.dropout_mask_, scores, "the scores");
  check_.type(given_.dropout_mask_, {f32});
  if (given_.k_table_ && given_.gradients_)
    check_.refuse("cuDNN reads pages only in the forward pass. Copy them into plain tensors.");
  if (given_.k_table_ && !given_.key_lengths_)
    check_.refuse("pages need lengths, which say how much of them to read.");
  for (const Tensor& tensor : {given_.q_, given_.k_, given_.v_, given_.o_}) {
    if (tensor.ragged_offsets() != nullptr && !given_.key_lengths_)
      check_.refuse(named(tensor), " is ragged, so the lengths must be given too.");
  }
}

}  // namespace cudnnkit::detail
