#include <limits>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"
#include "ops/attention.hpp"
#include "ops/attention_schedule.hpp"
#include "ops/attention_visibility.hpp"
#include "ops/dropout.hpp"
#include "ops/matmul.hpp"
#include "ops/parts.hpp"

namespace cudnnkit::detail {

namespace {

using Mode = PointwiseMode;
using Pass = AttentionPass;
using OptionalView = std::optional<TensorView>;

Dims matrix_dims(const Dims& dims) { return {dims[0] * dims[1], dims[2] * dims[3], dims[4]}; }
TensorView matrices(const TensorView& view) {
  return reshaped(view, matrix_dims(view.dims)).value();
}
TensorView flipped(const TensorView& view) { return permuted(matrices(view), {0, 2, 1}); }

TensorView heads_of(const TensorView& view, const AttentionBlock& block) {
  return part(part(view, 0, block.samples), 1, block.heads);
}
TensorView queries_of(const TensorView& view, const AttentionBlock& block) {
  return part(heads_of(view, block), position_axis, block.queries);
}
TensorView keys_of(const TensorView& view, const AttentionBlock& block) {
  return part(heads_of(view, block), position_axis, block.keys);
}
TensorView scores_of(const TensorView& view, const AttentionBlock& block) {
  return part(queries_of(view, block), last_axis, block.keys);
}

Dims rows_of(Dims dims) {
  dims[last_axis] = 1;
  return dims;
}

// The start of a padded view, with these sizes.
TensorView corner_of(TensorView view, const Dims& dims) {
  view.dims = dims;
  return view;
}

class Blocks {
 public:
  explicit Blocks(Lowering& lowering)
      : lowering_(lowering),
        parts_(lowering, compute_type(lowering.node().inputs[Pass::q].type)),
        node_(without_pages(lowering, parts_)),
        op_(node_.get<Pass>()),
        extras_(op_.extras()),
        data_(node_.inputs[Pass::q].type),
        wide_(compute_type(data_)),

        heads_(node_.inputs[Pass::k].dims[1]),
        queries_(node_.inputs[Pass::q].dims[2]),
        keys_(node_.inputs[Pass::k].dims[2]),
        visibility_(lowering, node_, parts_),
        real_queries_(visibility_.real_queries()) {
    // Scores are masked by choosing, so only what is multiplied by the weights or their gradients
    // is cleared.
    const OptionalView seen = visibility_.seen_keys();
    q_ = staged(node_.inputs[Pass::q], queries_, real_queries_);
    k_ = staged(node_.inputs[Pass::k], round_up(keys_, key_unit),
                op_.is_forward() ? std::nullopt : seen);
    v_ = staged(node_.inputs[Pass::v], round_up(keys_, key_unit),
                op_.is_forward() ? seen : std::nullopt);
    if (extras_.bias) bias_ = along_keys(node_.inputs[*extras_.bias]);
    if (extras_.mask) mask_ = along_keys(node_.inputs[*extras_.mask]);
  }

  void forward() {
    const TensorView o = home_of(0, v_.dims[last_axis]);
    OptionalView statistics;
    if (lowering_.is_read(1))
      statistics = by_heads(lowering_.place(1, packed.strides(node_.outputs[1].dims)));
    for (const AttentionBlock& block :
         attention_blocks(node_, size_of(wide_) + size_of(data_), lowering_.policy())) {
      const TensorView raw = product_with_keys(q_, k_, block);
      start_kernel(raw);
      const TensorView scores = scores_from(capped(raw), visible(block, raw.dims), block);
      const TensorView largest = largest_of(scores, block);
      const TensorView raised =
          parts_.apply(Mode::exp, {parts_.apply(Mode::sub, {scores, largest})});
      const TensorView total = total_of(raised, largest, block);
      if (statistics)
        parts_.apply_into(Mode::add, {largest, parts_.apply(Mode::log, {total})},
                          queries_of(*statistics, block));
      // The total is 0 if the query sees no key, and otherwise at least 1.
      const TensorView factor =
          parts_.apply(Mode::div, {parts_.number(1 / (1 - op_.dropout)),
                                   parts_.apply(Mode::max, {total, parts_.number(1)})});
      const TensorView weights =
          rounded(where(dropout_mask(block, raw.dims), parts_.apply(Mode::mul, {raised, factor})));
      parts_.end_kernel();
      multiply(matrices(weights), matrices(keys_of(v_, block)), queries_of(o, block));
    }
    deliver(0, o);
  }

  void backward() {
    const TensorView d_o = staged(node_.inputs[Pass::d_o], queries_, real_queries_);
    const TensorView statistics = by_heads(node_.inputs[Pass::statistics]);
    const TensorView given_d_o = by_heads(node_.inputs[Pass::d_o]);
    const Dims all_rows = start_kernel(given_d_o);
    const TensorView row_sums = parts_.reduce(
        ReduceMode::sum, parts_.apply(Mode::mul, {given_d_o, by_heads(node_.inputs[Pass::o])}),
        all_rows);
    parts_.end_kernel();
    const TensorView dq = home_of(Pass::dq, q_.dims[last_axis]);
    const TensorView dk = zeros("dk sums", wide_, k_.dims);
    const TensorView dv = zeros("dv sums", wide_, v_.dims);
    OptionalView dbias;
    if (bias_ && lowering_.is_read(Pass::dbias)) dbias = zeros("dbias sums", wide_, bias_->dims);

    const std::size_t bytes = 2 * (size_of(wide_) + size_of(data_)) + (dbias ? size_of(wide_) : 0);
    for (const AttentionBlock& block : attention_blocks(node_, bytes, lowering_.policy())) {
      const TensorView raw = product_with_keys(q_, k_, block);
      const TensorView of_weights = product_with_keys(d_o, v_, block);
      start_kernel(raw);
      const OptionalView seen = visible(block, raw.dims);
      // The statistics of a query that sees no key may be anything.
      const TensorView products = capped(raw);
      const TensorView weights = where(seen, weights_from(scores_from(products, seen, block),
                                                          queries_of(statistics, block), block));
      const OptionalView survives = dropout_mask(block, raw.dims);
      const auto dropped = [&](const TensorView& x) {
        return survives ? where(survives,
                                parts_.apply(Mode::mul, {x, parts_.number(1 / (1 - op_.dropout))}))
                        : x;
      };
      const TensorView kept = rounded(dropped(weights));
      const TensorView of_scores = where(
          seen, parts_.apply(Mode::mul,
                             {weights, parts_.apply(Mode::sub, {dropped(of_weights),
                                                                queries_of(row_sums, block)})}));
      const TensorView scaled = rounded(product_gradient(of_scores, products, seen));
      parts_.end_kernel();

      if (dbias) {
        const TensorView sums = scores_of(*dbias, block);
        add_to(sums, sums.dims == of_scores.dims
                         ? of_scores
                         : parts_.reduce(ReduceMode::sum, of_scores, sums.dims));
      }
      if (lowering_.is_read(Pass::dq))
        multiply(matrices(scaled), matrices(keys_of(k_, block)), queries_of(dq, block));
      if (lowering_.is_read(Pass::dk))
        add_product(keys_of(dk, block), scaled, queries_of(q_, block));
      if (lowering_.is_read(Pass::dv))
        add_product(keys_of(dv, block), kept, queries_of(d_o, block));
    }
    deliver(Pass::dq, dq);
    deliver(Pass::dk, dk);
    deliver(Pass::dv, dv);
    if (dbias) deliver(Pass::dbias, *dbias);
  }

 private:
  TensorView by_heads(const TensorView& view) const { return detail::by_heads(view, heads_); }

  // With changing sizes, what suits one size must not be left out for another.
  bool takes_shortcuts() const { return lowering_.policy().sizes() == Sizes::fixed; }

  bool suits_matmul(const TensorView& view) const {
    const OptionalView merged = reshaped(view, matrix_dims(view.dims));
    if (!merged || !is_whole(view) || view.type != data_ || alignment_of(view) < useful_alignment ||
        !takes_shortcuts())
      return false;
    const Dims& strides = merged->strides;
    return strides[2] == 1 && (merged->dims[1] == 1 || strides[1] == merged->dims[2]) &&
           (merged->dims[0] == 1 || strides[0] % key_unit == 0) &&
           !overlaps_itself(merged->dims, strides);
  }

  // With changing sizes, copies that share a kernel at one size would need new ones at another.
  void copy_alone(const TensorView& from, const TensorView& to,
                  const OptionalView& kept = std::nullopt) {
    if (!takes_shortcuts()) parts_.start_kernel({to.dims, to.dims});
    kept ? parts_.apply_into(Mode::select, {from, parts_.number(0), *kept}, to)
         : parts_.copy(from, to);
    parts_.end_kernel();
  }

  TensorView zeros(const char* label, DataType type, const Dims& dims) {
    const TensorView view = parts_.temporary(label, type, dims);
    copy_alone(parts_.number(0), view);
    return view;
  }

  TensorView padded_copy(const TensorView& view, const Dims& dims,
                         const OptionalView& kept = std::nullopt) {
    const TensorView copy = dims != view.dims || !takes_shortcuts()
                                ? zeros("padded", view.type, dims)
                                : parts_.temporary("packed", view.type, dims);
    copy_alone(view, corner_of(copy, view.dims), kept);
    return copy;
  }

  // An operand as a batch of matrices, with `positions` rows for each head and whole 16-byte rows.
  // It is 0 where `kept` is false.
  TensorView staged(const TensorView& operand, std::int64_t positions, const OptionalView& kept) {
    const TensorView view = by_heads(operand);
    Dims dims = view.dims;
    dims[position_axis] = positions;
    if (is_half(data_)) dims[last_axis] = round_up(dims[last_axis], key_unit);
    return dims == view.dims && suits_matmul(view) && !kept ? view : padded_copy(view, dims, kept);
  }

  // A bias or a mask, with as many keys as the scores have.
  TensorView along_keys(const TensorView& operand) {
    const TensorView view = by_heads(lowering_.materialized(operand, wide_));
    Dims dims = view.dims;
    if (dims[last_axis] > 1) dims[last_axis] = round_up(keys_, key_unit);
    return dims == view.dims && takes_shortcuts() ? view : padded_copy(view, dims);
  }

  // Where the matmuls write a result that has one row for each query: in its own place, if that
  // suits them.
  TensorView home_of(std::size_t result, std::int64_t width) {
    const TensorView& wanted = node_.outputs[result];
    if (const OptionalView output = lowering_.output_for(result);
        output && wanted.dims[3] == width && suits_matmul(by_heads(*output)))
      return by_heads(*output);
    Dims dims = q_.dims;
    dims[last_axis] = width;
    return parts_.temporary("by blocks", data_, dims);
  }

  void deliver(std::size_t result, const TensorView& home) {
    if (!lowering_.is_read(result)) return;
    const Dims& dims = node_.outputs[result].dims;
    const Dims order =
        op_.is_statistic(result)
            ? iota(4)
            : memory_order(strides_like({node_.inputs[result]}, node_.inputs[result].dims));
    const TensorView placed = by_heads(lowering_.place(result, strides_in_order(dims, order)));
    if (placed.buffer != home.buffer) parts_.copy(corner_of(home, placed.dims), placed);
  }

  void multiply(const TensorView& a, const TensorView& b, const TensorView& result) {
    lowering_.emit({std::make_shared<Matmul>(), {a, b}, {matrices(result)}});
  }

  TensorView product_with_keys(const TensorView& by_query, const TensorView& by_key,
                               const AttentionBlock& block) {
    const TensorView rows = queries_of(by_query, block);
    Dims dims = rows.dims;
    dims[last_axis] = block.keys.size;
    const TensorView result = parts_.temporary("scores", wide_, dims);
    multiply(matrices(rows), flipped(keys_of(by_key, block)), result);
    return result;
  }

  // A kernel of its own keeps the addition from being taken for the epilogue of a matmul.
  void add_to(const TensorView& sums, const TensorView& term) {
    parts_.start_kernel({sums.dims, sums.dims});
    parts_.apply_into(Mode::add, {sums, term}, sums);
    parts_.end_kernel();
  }

  void add_product(const TensorView& sums, const TensorView& by_score, const TensorView& by_query) {
    const TensorView term = parts_.temporary("term", wide_, sums.dims);
    multiply(flipped(by_score), matrices(by_query), term);
    add_to(sums, term);
  }

  // Returns the sizes of the rows.
  Dims start_kernel(const TensorView& elements) {
    const Dims rows = rows_of(elements.dims);
    parts_.start_kernel({elements.dims, rows});
    return rows;
  }

  // Whether each query of the block sees each of its keys; empty if all do.
  OptionalView visible(const AttentionBlock& block, const Dims& dims) {
    OptionalView seen;
    if (op_.causal == Presence::given || visibility_.has_lengths() || keys_ % key_unit != 0 ||
        !takes_shortcuts())
      seen = visibility_.by_position(block, dims, rows_of(dims));
    if (!mask_) return seen;
    const TensorView mask = broadcast(scores_of(*mask_, block), dims);
    return seen ? parts_.apply(Mode::logical_and, {*seen, mask}) : mask;
  }

  TensorView where(const OptionalView& condition, const TensorView& x, double otherwise = 0) {
    return condition ? parts_.apply(Mode::select, {x, parts_.number(otherwise), *condition}) : x;
  }

  // The scaled products, under the soft cap.
  TensorView capped(const TensorView& raw) {
    if (op_.soft_cap == 0) return parts_.apply(Mode::mul, {raw, parts_.number(op_.scale)});
    const TensorView squashed = parts_.apply(
        Mode::tanh, {parts_.apply(Mode::mul, {raw, parts_.number(op_.scale / op_.soft_cap)})});
    return parts_.apply(Mode::mul, {squashed, parts_.number(op_.soft_cap)});
  }

  TensorView product_gradient(const TensorView& of_scores, const TensorView& capped,
                              const OptionalView& seen) {
    const TensorView scaled = parts_.apply(Mode::mul, {of_scores, parts_.number(op_.scale)});
    if (op_.soft_cap == 0) return scaled;
    const TensorView squashed = parts_.apply(Mode::mul, {capped, parts_.number(1 / op_.soft_cap)});
    const TensorView slope =
        parts_.apply(Mode::sub, {parts_.number(1), parts_.apply(Mode::mul, {squashed, squashed})});
    return where(seen, parts_.apply(Mode::mul, {scaled, slope}));
  }

  // An operand with one number for each head of q.
  TensorView for_each_head(std::size_t operand, const AttentionBlock& block) const {
    const TensorView& vector = node_.inputs[operand];
    return heads_of(by_heads(reshaped(vector, {1, vector.dims[0], 1, 1}).value()), block);
  }

  TensorView largest_of(const TensorView& scores, const AttentionBlock& block) {
    const TensorView largest = finite(parts_.reduce(ReduceMode::max, scores, rows_of(scores.dims)));
    return extras_.sinks ? parts_.apply(Mode::max, {largest, for_each_head(*extras_.sinks, block)})
                         : largest;
  }

  // The denominator, from the exponentials of the scores less `shift`.
  TensorView total_of(const TensorView& raised, const TensorView& shift,
                      const AttentionBlock& block) {
    const TensorView total = parts_.reduce(ReduceMode::sum, raised, rows_of(raised.dims));
    if (!extras_.sinks) return total;
    const TensorView sink = parts_.apply(Mode::sub, {for_each_head(*extras_.sinks, block), shift});
    return parts_.apply(Mode::add, {total, parts_.apply(Mode::exp, {sink})});
  }

  TensorView scores_from(TensorView scores, const OptionalView& seen, const AttentionBlock& block) {
    if (extras_.slopes) {
      const TensorView distance = parts_.apply(
          Mode::abs,
          {parts_.apply(Mode::sub, {parts_.position(scores.dims, last_axis),
                                    visibility_.diagonal(block, rows_of(scores.dims))})});
      scores = parts_.apply(
          Mode::sub,
          {scores, parts_.apply(Mode::mul, {distance, for_each_head(*extras_.slopes, block)})});
    }
    if (bias_) scores = parts_.apply(Mode::add, {scores, scores_of(*bias_, block)});
    return where(seen, scores, -std::numeric_limits<double>::infinity());
  }

  // The softmax again, from its statistics where those are fine enough.
  TensorView weights_from(const TensorView& scores, const TensorView& statistics,
                          const AttentionBlock& block) {
    const TensorView is_coarse = parts_.apply(
        Mode::greater_equal,
        {parts_.apply(Mode::abs, {statistics}), parts_.number(Pass::coarse_statistic)});
    const TensorView largest = largest_of(scores, block);
    const TensorView shift = parts_.apply(Mode::select, {largest, statistics, is_coarse});
    const TensorView raised = parts_.apply(Mode::exp, {parts_.apply(Mode::sub, {scores, shift})});
    const TensorView total =
        parts_.apply(Mode::max, {total_of(raised, shift, block), parts_.number(1)});
    return parts_.apply(Mode::mul,
                        {raised, where(is_coarse, parts_.apply(Mode::reciprocal, {total}), 1)});
  }

  // Subtracting minus infinity from itself would give NaN.
  TensorView finite(const TensorView& x) {
    return parts_.apply(Mode::max,
                        {x, parts_.number(wide_ == f64 ? std::numeric_limits<double>::lowest()
                                                       : std::numeric_limits<float>::lowest())});
  }

  // A weight's number is its place in the packed scores, [B, H, Sq, Skv].
  OptionalView dropout_mask(const AttentionBlock& block, const Dims& dims) {
    if (!extras_.seed) return std::nullopt;
    const std::int64_t head = queries_ * keys_;
    const Dims strides{heads_ * dims[3] * head, dims[3] * head, keys_, head, 1};
    const std::int64_t first = offset_of(
        {block.samples.begin, block.heads.begin, block.queries.begin, 0, block.keys.begin},
        strides);
    const TensorView mask = parts_.temporary("dropout mask", DataType::boolean, dims);
    parts_.emit(DropoutMask(op_.dropout)
                    .node(lowering_.buffers(), node_.inputs[*extras_.seed], strides, first, mask));
    return mask;
  }

  // As an operand of a matmul.
  TensorView rounded(const TensorView& x) {
    const TensorView result = parts_.temporary("weights", data_, x.dims);
    parts_.copy(x, result);
    return result;
  }

  Lowering& lowering_;
  Parts parts_;
  Node node_;
  const Pass& op_;
  Pass::Extras extras_;
  DataType data_;
  DataType wide_;

  std::int64_t heads_;
  std::int64_t queries_;
  std::int64_t keys_;
  Visibility visibility_;
  OptionalView real_queries_;
  TensorView q_;
  TensorView k_;
  TensorView v_;
  OptionalView bias_;
  OptionalView mask_;
};

}  // namespace

void lower_attention_in_blocks(Lowering& lowering) {
  Blocks blocks(lowering);
  lowering.node().get<Pass>().is_forward() ? blocks.forward() : blocks.backward();
}

}  // namespace cudnnkit::detail
