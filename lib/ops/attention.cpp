#include "ops/attention.hpp"

#include <cmath>
#include <limits>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/dropout.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {

namespace detail {

namespace {

// Positions are compared in f32.
constexpr std::int64_t max_length = 1 << 24;

// One call of Graph::attention or attention_backward. `operands` starts as the required ones.
class AttentionDraft {
 public:
  AttentionDraft(Graph& graph, OperationKind direction, std::vector<Value> operands,
                 const Attention& options)
      : graph_(graph), given_(graph, name_of(direction), operands), operands_(std::move(operands)) {
    op_.direction = direction;
    check_tensors();
    check_options(options);
    constexpr std::size_t most_values = 18;
    check_room(given_.graph(), given_.operation(), most_values);
    const auto with_rank_4 = [&](const std::optional<Value>& value) {
      return value ? std::optional(graph.reshape(*value, rank_4(value->dims()))) : std::nullopt;
    };
    const auto as_vector = [&](const std::optional<Value>& value) {
      return value ? std::optional(graph.reshape(*value, {scores()[0]})) : std::nullopt;
    };
    op_.bias = add_operand(operands_, with_rank_4(options.bias()));
    op_.mask = add_operand(operands_, with_rank_4(options.mask()));
    op_.key_lengths = add_operand(operands_, as_vector(options.key_lengths()));
    op_.query_lengths = add_operand(operands_, as_vector(options.query_lengths()));
    if (op_.dropout > 0) operands_.push_back(as_seed(graph, *options.seed()));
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
  Dims scores() const { return with_last(dims(AttentionPass::k)[2]); }
  Dims result_dims() const { return with_last(dims(AttentionPass::v)[3]); }
  Dims row_dims() const { return with_last(1); }

  void check_tensors() const {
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
    check_result(operation, k, {q.dims[0], k.dims[1], k.dims[2], q.dims[3]}, cat(q));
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
        extras.query_lengths || extras.seed || queries == 0)
      return;
    const bool from_start = op_.corner == Corner::top_left;
    const std::int64_t seen = from_start       ? queries
                              : op_.window > 0 ? queries + op_.window - 1
                                               : keys;
    if (seen >= keys) return;
    for (std::size_t i = AttentionPass::k; i < operands_.size(); ++i) {
      const std::int64_t axis = i <= AttentionPass::v ? 2 : 3;
      if (dims(i)[axis] > 1)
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
    // A window this long hides nothing.
    if (options.window() < std::max(scores()[2], scores()[3]))
      op_.window = options.window().value_or(0);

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
      if (value && element_count(named(*value).dims) != scores()[0])
        refuse(named(*value), " must have one length for each of the ", scores()[0], " samples.");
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
};

}  // namespace

AttentionPass::Extras AttentionPass::extras() const {
  std::size_t next = is_forward() ? o : statistics + 1;
  const auto take = [&](Presence presence) {
    return presence == Presence::given ? std::optional(next++) : std::nullopt;
  };
  return {take(bias), take(mask), take(key_lengths), take(query_lengths),
          take(dropout > 0 ? Presence::given : Presence::absent)};
}

bool AttentionPass::may_hide_keys(std::int64_t queries, std::int64_t keys) const {
  if (mask == Presence::given || key_lengths == Presence::given || query_lengths == Presence::given)
    return true;
  if (causal == Presence::absent) return false;
  return corner == Corner::top_left ? keys > queries : window > 0 && keys - queries >= window;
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
}

void AttentionPass::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  if (element_count(node.inputs[q].dims) > 0 && element_count(node.inputs[k].dims) > 0) {
    const bool tries_engine =
        lowering.may_stay_whole() && lowering.policy().sizes() == Sizes::fixed;
    return tries_engine ? lower_fused_attention(lowering) : lower_attention_in_blocks(lowering);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const double number =
        is_forward() && is_statistic(i) ? -std::numeric_limits<double>::infinity() : 0;
    lowering.emit(copy_node(new_literal(lowering.buffers(), number),
                            lowering.place(i, packed.strides(node.outputs[i].dims))));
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

}  // namespace cudnnkit
