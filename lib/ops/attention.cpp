#include "ops/attention.hpp"

#include <cmath>
#include <limits>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/attention_kernel.hpp"
#include "ops/dropout.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {

namespace detail {

namespace {

// Positions are compared in f32.
constexpr std::int64_t max_length = 1 << 24;

using Route = void (*)(Lowering&);

// In order of preference. The next is taken if one has no runner, or loses the race.
std::vector<Route> routes_for(const Lowering& lowering) {
  const auto& op = lowering.node().get<AttentionPass>();
  const std::optional<Instructions> kernels = instructions_for(lowering);
  std::vector<Route> routes;
  if (kernels) routes.push_back(lower_attention_in_kernels);
  // cuDNN fuses nothing before Ampere, and gives a few queries no more blocks than they have heads.
  if (lowering.policy().sizes() == Sizes::fixed && !op.is_beyond_cudnn() &&
      !(kernels && before_ampere(lowering.card()))) {
    const bool goes_first = kernels != Instructions::scalar || !lowering.policy().pinned().empty();
    routes.insert(goes_first ? routes.begin() : routes.end(), lower_fused_attention);
  }
  routes.push_back(lower_attention_in_blocks);
  return routes;
}

// One call of Graph::attention or attention_backward. `operands` starts as the required ones.
class AttentionDraft {
 public:
  AttentionDraft(Graph& graph, OperationKind direction, std::vector<Value> operands,
                 const Attention& options)
      : graph_(graph), given_(graph, name_of(direction), operands), operands_(std::move(operands)) {
    op_.direction = direction;
    check_tensors(options);
    check_options(options);
    constexpr std::size_t most_values = 36;
    check_room(given_.graph(), given_.operation(), most_values);
    const auto with_rank_4 = [&](const std::optional<Value>& value) {
      return value ? std::optional(graph.reshape(*value, rank_4(value->dims()))) : std::nullopt;
    };
    const auto as_vector = [&](const std::optional<Value>& value) {
      return value ? std::optional(graph.reshape(*value, {element_count(value->dims())}))
                   : std::nullopt;
    };
    op_.bias = add_operand(operands_, with_rank_4(options.bias()));
    op_.mask = add_operand(operands_, with_rank_4(options.mask()));
    op_.key_lengths = add_operand(operands_, as_vector(options.key_lengths()));
    op_.query_lengths = add_operand(operands_, as_vector(options.query_lengths()));
    if (op_.dropout > 0) operands_.push_back(as_seed(graph, *options.seed()));
    op_.sinks = add_operand(operands_, as_vector(options.sinks()));
    op_.slopes = add_operand(operands_, as_vector(options.alibi()));
    op_.page_table = add_operand(operands_, options.page_table());
    op_.query_offsets = add_operand(operands_, as_vector(options.query_offsets()));
    op_.key_offsets = add_operand(operands_, as_vector(options.key_offsets()));
    leave_out_unseen_keys();
  }

  std::vector<Value> commit() {
    NodeDraft draft(graph_, given_.operation(), operands_, Takes::convertible);
    if (op_.is_forward())
      return draft.commit(op_, {{result_dims()}, {row_dims(), draft.arithmetic(op_)}});
    std::vector<ResultSpec> results{
        {dims(AttentionPass::q)}, {dims(AttentionPass::k)}, {dims(AttentionPass::v)}};
    if (const std::optional<std::size_t> bias = op_.extras().bias)
      results.push_back({operands_[*bias].dims()});
    return draft.commit(op_, results);
  }

 private:
  template <class... Words>
  [[noreturn]] void refuse(const Words&... words) const {
    invalid(given_.operation(), ": ", words...);
  }

  static Dims rank_4(Dims dims) {
    while (dims.size() < 4) dims = inserted(dims, 0, 1);
    return dims;
  }

  const Dims& dims(std::size_t i) const { return operands_[i].dims(); }
  Dims with_last(std::int64_t size) const { return {dims(0)[0], dims(0)[1], dims(0)[2], size}; }
  Dims scores() const { return with_last(dims(AttentionPass::k)[2] * pages_in_sample_); }
  Dims result_dims() const { return with_last(dims(AttentionPass::v)[3]); }
  Dims row_dims() const { return with_last(1); }

  // Sets the number of samples, and of pages in each.
  void check_batching(const Attention& options) {
    const Named q = given_.named(AttentionPass::q);
    samples_ = q.dims[0];
    if (options.query_offsets()) {
      const Named offsets = named(*options.query_offsets());
      samples_ = element_count(offsets.dims) - 1;
      if (q.dims[0] != 1)
        refuse("in a ragged batch the samples lie end to end, so ", q, " needs a batch of 1.");
      if (samples_ < 1)
        refuse(offsets, " needs a position for the start of each sample, and one for the end.");
      if (options.key_offsets().has_value() == options.page_table().has_value())
        refuse("ragged queries need either offsets for the keys or a page table, and not both.");
      if (options.key_offsets() &&
          element_count(named(*options.key_offsets()).dims) != samples_ + 1)
        refuse(named(*options.key_offsets()), " must have as many positions as ", offsets, ".");
      if (options.page_table() && (options.bias() || options.mask() || options.seed()))
        refuse(
            "ragged queries on paged keys have no one matrix of scores, and so take no bias, mask "
            "or dropout.");
    }
    if (!options.page_table()) return;
    const Named table = named(*options.page_table());
    if (!op_.is_forward()) refuse("paged keys have no gradient. Gather the pages first.");
    if (table.dims.size() != 2 || table.dims[0] != samples_)
      refuse(table, " needs a row of page numbers for each of the ", samples_, " samples.");
    if (!is_wide_integer(options.page_table()->type()))
      refuse(table, " holds page numbers, and so must be int32 or int64.");
    pages_in_sample_ = table.dims[1];
    const std::int64_t rows = options.query_offsets() ? samples_ : 1;
    if (static_cast<double>(rows * pages_in_sample_) *
            static_cast<double>(dims(AttentionPass::k)[2]) >
        max_length)
      refuse("the pages of ", table, " hold more keys than the limit of 2^24.");
  }

  void check_tensors(const Attention& options) {
    const std::vector<Named> all = given_.all_named();
    const Named& q = all[AttentionPass::q];
    const Named& k = all[AttentionPass::k];
    const Named& v = all[AttentionPass::v];
    for (const Named& tensor : {q, k, v}) {
      if (tensor.dims.size() != 4)
        refuse(tensor,
               " needs rank 4: batch, heads, length and head size. Use reshape and transpose, "
               "which cost nothing here.");
      if (tensor.dims[1] == 0 || tensor.dims[3] == 0)
        refuse(tensor, " needs at least one head, of size 1 or more.");
      if (tensor.dims[2] > max_length)
        refuse("the length of ", tensor, " is past the limit of 2^24.");
    }
    if (q.dims[1] % k.dims[1] != 0)
      refuse("the ", k.dims[1], " heads of ", k, " must divide the ", q.dims[1], " of ", q,
             ". Sizes are batch, heads, length and head size, whatever the layout.");
    if (k.dims[3] != q.dims[3] && k.dims[2] == q.dims[3])
      refuse(k, " looks transposed. Give it the head size last, as ", q, " has.");
    const std::string& operation = given_.operation();
    check_batching(options);
    check_result(operation, k,
                 {(options.page_table() ? k : q).dims[0], k.dims[1], k.dims[2], q.dims[3]}, cat(q));
    check_result(operation, v, {k.dims[0], k.dims[1], k.dims[2], v.dims[3]}, cat(k));
    check_size(operation, {"the scores", scores()});
    check_size(operation, {"the result", result_dims()});
    for (std::size_t i = AttentionPass::o; i < all.size(); ++i)
      check_result(operation, all[i], i == AttentionPass::statistics ? row_dims() : result_dims(),
                   cat(q, " and ", v));
  }

  // Where the diagonal alone hides some keys, views of the rest save clearing them.
  void leave_out_unseen_keys() {
    const std::int64_t queries = scores()[2];
    const std::int64_t keys = scores()[3];
    const AttentionPass::Extras extras = op_.extras();
    if (!op_.is_forward() || op_.causal == Presence::absent || extras.key_lengths ||
        extras.query_lengths || op_.is_beyond_cudnn() || op_.lookahead > 0 || extras.seed ||
        queries == 0)
      return;
    const bool from_start = op_.corner == Corner::top_left;
    const std::int64_t seen = from_start       ? queries
                              : op_.window > 0 ? queries + op_.window - 1
                                               : keys;
    if (seen >= keys) return;
    for (std::size_t i = AttentionPass::k; i < operands_.size(); ++i) {
      const std::int64_t axis = i <= AttentionPass::v ? 2 : 3;
      if (dims(i).size() == 4 && dims(i)[axis] > 1)
        operands_[i] = graph_.slice(operands_[i], axis, from_start ? 0 : keys - seen,
                                    from_start ? seen : keys);
    }
    if (op_.window >= std::max(queries, seen)) op_.window = 0;
  }

  Named named(const Value& value) const {
    return NodeDraft(graph_, given_.operation(), {value}, Takes::convertible).named(0);
  }

  void check_options(const Attention& options) {
    op_.scale =
        options.scale().value_or(1 / std::sqrt(static_cast<double>(dims(AttentionPass::q)[3])));
    if (!std::isfinite(op_.scale)) refuse("the scale must be finite.");
    if (options.corner()) {
      op_.causal = Presence::given;
      check_enumerator(op_.corner = *options.corner());
    }
    if (options.window() && !options.corner())
      refuse("a window ends on the diagonal. Call causal too, to say where that is.");
    if (options.window() && *options.window() < 1)
      refuse("a window holds 1 key or more, not ", *options.window(), ".");
    std::optional<std::int64_t> window = options.window();
    if (const std::optional<Attention::Band>& band = options.band()) {
      if (window) refuse("band and window both say where the window starts. Keep one.");
      if (band->before < 0 || band->after < 0)
        refuse("a band has 0 keys or more on each side, not ", band->before, " and ", band->after,
               ".");
      window = std::min(band->before, max_length) + 1;
      op_.lookahead = std::min(band->after, max_length);
    }
    // A window this long hides nothing.
    if (window < std::max(scores()[2], scores()[3])) op_.window = window.value_or(0);
    op_.soft_cap = options.soft_cap().value_or(0);
    if (options.soft_cap() &&
        !(op_.soft_cap > 0 && std::isnormal(static_cast<float>(op_.soft_cap))))
      refuse("the soft cap must be a positive number that f32 can hold, not ", op_.soft_cap, ".");
    for (const std::optional<Value>& value : {options.sinks(), options.alibi()}) {
      if (value && element_count(named(*value).dims) != scores()[1])
        refuse(named(*value), " must have one number for each of the ", scores()[1], " heads.");
    }

    for (const std::optional<Value>& value : {options.bias(), options.mask()}) {
      if (!value) continue;
      const Named tensor = named(*value);
      bool fits = tensor.dims.size() <= 4;
      for (std::size_t axis = 0; fits && axis < 4; ++axis)
        fits = rank_4(tensor.dims)[axis] == 1 || rank_4(tensor.dims)[axis] == scores()[axis];
      if (!fits)
        refuse(tensor, " does not broadcast to the scores, ", scores(),
               ". Sizes are matched from the last axis; for one row of keys in each sample, use ",
               Dims{scores()[0], 1, 1, scores()[3]}, ".");
    }
    for (const std::optional<Value>& value : {options.key_lengths(), options.query_lengths()}) {
      if (value && element_count(named(*value).dims) != samples_)
        refuse(named(*value), " must have one length for each of the ", samples_, " samples.");
    }
    if (options.seed())
      check_dropout(NodeDraft(graph_, given_.operation(), {*options.seed()}, Takes::convertible),
                    options.dropout(), 0);
    op_.dropout = options.dropout();
  }

  Graph& graph_;
  NodeDraft given_;
  std::vector<Value> operands_;
  AttentionPass op_;
  std::int64_t samples_ = 0;
  std::int64_t pages_in_sample_ = 1;
};

}  // namespace

AttentionPass::Extras AttentionPass::extras() const {
  std::size_t next = is_forward() ? o : statistics + 1;
  const auto take = [&](Presence presence) {
    return presence == Presence::given ? std::optional(next++) : std::nullopt;
  };
  return {take(bias),
          take(mask),
          take(key_lengths),
          take(query_lengths),
          take(dropout > 0 ? Presence::given : Presence::absent),
          take(sinks),
          take(slopes),
          take(page_table),
          take(query_offsets),
          take(key_offsets)};
}

bool AttentionPass::is_beyond_cudnn() const {
  const Extras at = extras();
  return at.page_table || at.query_offsets ||
         (at.slopes && (causal == Presence::absent || lookahead > 0));
}

std::int64_t AttentionPass::samples(const DimsOf& dims) const {
  const std::optional<std::size_t> offsets = extras().query_offsets;
  return offsets ? dims(*offsets)[0] - 1 : dims(q)[0];
}

std::int64_t AttentionPass::keys(const DimsOf& dims) const {
  const std::optional<std::size_t> table = extras().page_table;
  return dims(k)[2] * (table ? dims(*table)[1] : 1);
}

bool AttentionPass::may_hide_keys(std::int64_t queries, std::int64_t keys) const {
  if (mask == Presence::given || key_lengths == Presence::given ||
      query_lengths == Presence::given || query_offsets == Presence::given)
    return true;
  if (causal == Presence::absent) return false;
  return corner == Corner::top_left ? keys > queries + lookahead
                                    : window > 0 && keys - queries >= window;
}

const std::vector<std::string>& names_of(AttentionPass::Operands) {
  static const auto& names = list_names("as_given prepared");
  return names;
}

void AttentionPass::fields(FieldVisitor& field) {
  field("direction", direction)("scale", scale)("causal", causal)("corner", corner)("window",
                                                                                    window);
  field("bias", bias)("mask", mask)("key_lengths", key_lengths)("query_lengths", query_lengths);
  field("dropout", dropout)("determinism", determinism).added("operands", operands);
  field.added("lookahead", lookahead)
      .added("soft_cap", soft_cap)
      .added("sinks", sinks)
      .added("slopes", slopes);
  field.added("page_table", page_table)
      .added("query_offsets", query_offsets)
      .added("key_offsets", key_offsets);
}

void AttentionPass::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  if (element_count(node.inputs[q].dims) > 0 && keys(dims_of(node)) > 0 &&
      element_count(node.inputs[k].dims) > 0) {
    const std::vector<Route> routes = routes_for(lowering);
    return routes[std::min(lowering.routes_passed_over(), routes.size() - 1)](lowering);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const bool is_denominator = is_forward() && is_statistic(i);
    const std::optional<std::size_t> sink = extras().sinks;
    const TensorView filling =
        is_denominator && sink
            ? reshaped(node.inputs[*sink], {1, node.inputs[q].dims[1], 1, 1}).value()
            : new_literal(lowering.buffers(),
                          is_denominator ? -std::numeric_limits<double>::infinity() : 0);
    lowering.emit(copy_node(filling, lowering.place(i, packed.strides(node.outputs[i].dims))));
  }
}

}  // namespace detail

Attention::Result Graph::attention(const Value& q, const Value& k, const Value& v,
                                   const Attention& options) {
  const std::vector<Value> results =
      detail::AttentionDraft(*this, OperationKind::attention, {q, k, v}, options).commit();
  return {results[0], results[1]};
}

Attention::Gradients Graph::attention_backward(const Value& d_o, const Value& q, const Value& k,
                                               const Value& v, const Attention::Result& forward,
                                               const Attention& options) {
  const std::vector<Value> results =
      detail::AttentionDraft(*this, OperationKind::attention_backward,
                             {q, k, v, forward.o, d_o, forward.statistics}, options)
          .commit();
  return {
      results[0], results[1], results[2],
      options.bias() ? std::optional(reshape(results[3], options.bias()->dims())) : std::nullopt};
}

// The weight of a sink times the gradient of that weight, summed over the head's queries.
Value Graph::sinks_backward(const Value& d_o, const Attention::Result& forward,
                            const Value& sinks) {
  using detail::invalid;
  const detail::NodeDraft given(*this, "sinks_backward",
                                {d_o, forward.o, forward.statistics, sinks},
                                detail::Takes::convertible);
  const Dims& dims = d_o.dims();
  if (dims.size() != 4 || dims != forward.o.dims())
    invalid("sinks_backward: ", given.named(0), " needs the sizes of an attention's result, as ",
            given.named(1), " has.");
  if (element_count(sinks.dims()) != dims[1])
    invalid("sinks_backward: ", given.named(3), " must have one number for each of the ", dims[1],
            " heads.");
  // A query that sees no key has an o of 0, and its d_o may hold anything.
  const Value terms =
      pointwise(PointwiseMode::select, mul(cast(d_o, forward.statistics.type()), forward.o),
                literal(0), forward.o);
  const Value scores = reshape(sinks, {1, dims[1], 1, 1});
  const Value weights =
      pointwise(PointwiseMode::exp, pointwise(PointwiseMode::sub, scores, forward.statistics));
  const Value total = reduce(ReduceMode::sum, mul(terms, weights), {0, 2, 3});
  return reshape(pointwise(PointwiseMode::neg, total), sinks.dims());
}

}  // namespace cudnnkit
