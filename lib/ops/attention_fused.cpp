#include <cudnnkit/backend/attention.hpp>
#include <limits>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "ops/attention.hpp"
#include "ops/attention_visibility.hpp"
#include "ops/parts.hpp"

namespace cudnnkit::detail {

namespace {

using Mode = PointwiseMode;
using Pass = AttentionPass;

// Each head is contiguous, and starts on 16 bytes.
bool suits_engine(const TensorView& view) {
  if (!is_whole(view) || overlaps_itself(view.dims, view.strides) ||
      alignment_of(view) < useful_alignment || view.strides[3] != 1)
    return false;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] % 8 != 0) return false;
  }
  return true;
}

bool is_plain_memory(const TensorView& view) {
  return is_whole(view) && has_layout(view, packed) && alignment_of(view) == useful_alignment;
}

// Gives the node its tensors in the forms that cuDNN's engines take.
class Fused {
 public:
  explicit Fused(Lowering& lowering)
      : lowering_(lowering),
        given_(lowering.node()),
        op_(given_.get<Pass>()),
        extras_(op_.extras()),
        parts_(lowering, f32),
        visibility_(lowering, given_, parts_) {}

  void emit() {
    Node node{nullptr, data_operands(), {}};
    if (!op_.is_forward()) node.inputs.push_back(plain(given_.inputs[Pass::statistics], f32));
    if (extras_.bias || extras_.mask) node.inputs.push_back(bias());
    const bool hides_ends = extras_.key_lengths || extras_.query_lengths;
    // Without lengths, the engine takes the missing half of the last tile for keys with a score of
    // 0.
    const bool has_lengths =
        hides_ends || (!op_.is_forward() && ends_in_half_a_tile(given_.inputs[Pass::k].dims[2]));
    if (has_lengths) {
      node.inputs.push_back(lengths(visibility_.key_lengths(), given_.inputs[Pass::k].dims[2]));
      node.inputs.push_back(lengths(visibility_.query_lengths(), given_.inputs[Pass::q].dims[2]));
    }
    if (extras_.seed) node.inputs.push_back(given_.inputs[*extras_.seed]);

    if (extras_.slopes) {
      const TensorView& slopes = given_.inputs[*extras_.slopes];
      node.inputs.push_back(plain(reshaped(slopes, {1, slopes.dims[0], 1, 1}).value(), f32));
    }
    // The gradient needs nothing of a sink but its share of the statistics.
    const bool adds_sinks = extras_.sinks && op_.is_forward();
    for (std::size_t i = 0; i < given_.outputs.size(); ++i) {
      if (op_.is_statistic(i) && !lowering_.is_read(i) && !adds_sinks) continue;
      const TensorView& wanted = given_.outputs[i];
      node.outputs.push_back(
          adds_sinks ? parts_.temporary("without sinks", wanted.type, wanted.dims) : result(i));
      // The engine leaves what is past a length unwritten.
      const double unseen =
          op_.is_forward() && op_.is_statistic(i) ? -std::numeric_limits<double>::infinity() : 0;
      if (hides_ends) parts_.copy(parts_.number(unseen), node.outputs.back());
    }

    op_.bias = extras_.bias || extras_.mask ? Presence::given : Presence::absent;
    op_.mask = op_.sinks = Presence::absent;
    op_.key_lengths = op_.query_lengths = has_lengths ? Presence::given : Presence::absent;
    op_.determinism = lowering_.policy().determinism();
    if (given_.inputs[Pass::q].dims[2] == 1 && op_.corner == Corner::bottom_right &&
        op_.window == 0 && !extras_.slopes) {
      op_.lookahead = 0;
      op_.causal = Presence::absent;  // The last query sees every key.
      op_.corner = Corner::top_left;
    }
    if (!bias_may_be_huge() || (op_.is_forward() && node.outputs.size() == 1))
      op_.operands = Pass::Operands::prepared;
    node.op = op_.clone();
    const TensorViews results = node.outputs;
    lowering_.emit_whole(std::move(node));
    if (adds_sinks) add_sinks(results[0], results[1]);
  }

 private:
  // A sink takes its share of the weights from the keys.
  void add_sinks(const TensorView& o, const TensorView& statistics) {
    const TensorView& given = given_.inputs[extras_.sinks.value()];
    const TensorView sinks = reshaped(given, {1, given.dims[0], 1, 1}).value();
    const TensorView finite =
        parts_.apply(Mode::max, {sinks, parts_.number(std::numeric_limits<float>::lowest())});
    const TensorView lead = parts_.apply(Mode::sub, {statistics, finite});
    parts_.apply_into(Mode::mul, {o, parts_.apply(Mode::sigmoid, {lead})}, result(0));
    if (!lowering_.is_read(1)) return;
    const TensorView rest =
        parts_.apply(Mode::softplus, {parts_.apply(Mode::neg, {parts_.apply(Mode::abs, {lead})})});
    parts_.apply_into(Mode::add, {parts_.apply(Mode::max, {statistics, sinks}), rest}, result(1));
  }

  TensorView packed_copy(const TensorView& view, DataType type, const Dims& dims) {
    const TensorView copy = parts_.temporary("packed", type, dims);
    parts_.copy(view, copy);
    return copy;
  }

  TensorViews data_operands() {
    const std::int64_t heads = given_.inputs[Pass::k].dims[1];
    const std::optional<TensorView> seen = visibility_.seen_keys();
    const std::optional<TensorView> real = visibility_.real_queries();
    TensorViews operands = given_.data_inputs();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      TensorView& operand = operands[i];
      // The forward engine masks by choosing, but a mask that has become a bias is added.
      const bool is_harmless = i == Pass::k && op_.is_forward() && !extras_.mask;
      const std::optional<TensorView>& kept = i == Pass::k || i == Pass::v ? seen : real;
      if (kept && !is_harmless) {
        const TensorView given =
            std::exchange(operand, parts_.temporary("cleared", operand.type, operand.dims));
        parts_.apply_into(Mode::select, {by_heads(given, heads), parts_.number(0), *kept},
                          by_heads(operand, heads));
      } else if (!suits_engine(operand)) {
        operand = packed_copy(operand, operand.type, operand.dims);
      }
    }
    return operands;
  }

  // Whether the user's bias may hold numbers that the engine gets wrong.
  bool bias_may_be_huge() const {
    if (!extras_.bias || lowering_.policy().allows(EngineNote::inexact)) return false;
    return !op_.is_forward() || bias_type() != f16;
  }

  DataType bias_type() const {
    const DataType data = given_.inputs[Pass::q].type;
    if (!extras_.bias) return data;
    const TensorView& given = given_.inputs[*extras_.bias];
    return in_memory(given.role) && !is_wide_integer(given.type) && given.type != f64
               ? common_type(data, given.type)
               : f32;
  }

  // The engine multiplies the scores by log2(e), which overflows for the largest numbers. Halving
  // those changes the statistics, but not the weights.
  TensorView softened(TensorView bias) {
    for (int side = 0; side < 2; ++side)
      bias = parts_.apply(
          Mode::neg, {parts_.apply(Pointwise(Mode::relu).lower_clip(-0x1p100).slope(0.5), {bias})});
    return bias;
  }

  TensorView plain(const TensorView& view, DataType type) {
    return view.type == type && is_plain_memory(view) ? view : packed_copy(view, type, view.dims);
  }

  // The mask becomes a bias of minus infinity.
  TensorView bias() {
    TensorView given = extras_.bias ? given_.inputs[*extras_.bias] : parts_.number(0);
    const DataType type = bias_type();
    Dims dims{1, 1, given_.inputs[Pass::q].dims[2], given_.inputs[Pass::k].dims[2]};
    for (const std::optional<std::size_t>& operand : {extras_.bias, extras_.mask}) {
      for (std::size_t axis = 0; operand && axis < 2; ++axis)
        dims[axis] = std::max(dims[axis], given_.inputs[*operand].dims[axis]);
    }
    if (bias_may_be_huge()) given = softened(broadcast(given, dims));
    if (!extras_.mask)
      return given.dims == dims ? plain(given, type) : packed_copy(given, type, dims);
    const TensorView merged = parts_.temporary("masked bias", type, dims);
    parts_.apply_into(Mode::select,
                      {given, parts_.number(-std::numeric_limits<double>::infinity()),
                       given_.inputs[*extras_.mask]},
                      merged);
    return merged;
  }

  // The engine would read out of bounds for a length that is too large.
  TensorView lengths(const std::optional<TensorView>& given, std::int64_t most) {
    const TensorView clamped =
        given ? *given
              : parts_.clamped_lengths(parts_.number(static_cast<double>(most)),
                                       {given_.inputs[Pass::q].dims[0]}, most);
    return reshaped(clamped, {clamped.dims[0], 1, 1, 1}).value();
  }

  TensorView result(std::size_t i) {
    const TensorView& wanted = given_.outputs[i];
    const bool is_data = !op_.is_statistic(i);
    TensorView view = wanted;
    // It follows the order of its operand's axes, so that the views around the two cost nothing.
    if (is_data)
      view.strides = strides_in_order(wanted.dims, memory_order(given_.inputs[i].strides));
    if (!is_data || !suits_engine(view)) view.strides = packed.strides(wanted.dims);
    const std::optional<TensorView> output = lowering_.output_for(i);
    view = output && (is_data ? suits_engine(*output) : is_plain_memory(*output))
               ? *output
               : lowering_.temporary("result", wanted.type, wanted.dims, view.strides);
    lowering_.define(i, view);
    return view;
  }

  Lowering& lowering_;
  const Node& given_;
  Pass op_;
  Pass::Extras extras_;
  Parts parts_;
  Visibility visibility_;
};

}  // namespace

void lower_fused_attention(Lowering& lowering) { Fused(lowering).emit(); }

Refusal AttentionPass::unfit_for_cudnn(const Node& node) const {
  if (!is_half(node.inputs[q].type))
    return "cuDNN's fused attention is exact enough only for f16 and bf16";
  if (operands == Operands::as_given && bias == Presence::given &&
      (!is_forward() || node.inputs[extras().bias.value()].type != f16))
    return "cuDNN's statistics and gradients are wrong for a query whose biases are all very "
           "negative. If none is, allow(EngineNote::inexact)";
  if (dropout > 0) return "cuDNN's dropout has another mask than the other routes";
  if (node.inputs[q].dims[2] == 1 && query_lengths == Presence::given)
    return "with one query, cuDNN ignores a query length of 0";
  if (node.inputs[q].dims[3] % 8 != 0 || node.inputs[v].dims[3] % 8 != 0)
    return "cuDNN needs head sizes that are multiples of 8";
  if (node.outputs.size() > dbias &&
      node.outputs[dbias].dims != node.inputs[extras().bias.value()].dims)
    return "cuDNN gives no gradient of a bias that repeats along the queries, the keys or a mask";
  return std::nullopt;
}

std::vector<backend::Operation> AttentionPass::to_cudnn_pattern(
    const std::vector<backend::Tensor>& inputs, const std::vector<backend::Tensor>& outputs) const {
  using backend::AttentionBuilder;
  AttentionBuilder builder =
      is_forward() ? AttentionBuilder::forward(inputs[q], inputs[k], inputs[v], outputs[0])
                   : AttentionBuilder::backward(
                         inputs[q], inputs[k], inputs[v], inputs[o], inputs[statistics],
                         {inputs[d_o], outputs[dq], outputs[dk], outputs[dv]});
  const Extras at = extras();
  builder.scale(scale);
  if (is_forward() && outputs.size() > 1) builder.statistics(outputs[1]);
  if (outputs.size() > dbias) builder.bias_gradient(outputs[dbias]);
  if (causal == Presence::given) builder.causal(corner);
  if (window > 0) builder.window(window);
  builder.lookahead(lookahead);
  if (soft_cap > 0) builder.soft_cap(soft_cap);
  if (at.slopes) builder.alibi(inputs[*at.slopes]);
  if (at.bias) builder.bias(inputs[*at.bias]);
  if (at.key_lengths) builder.lengths(inputs[at.query_lengths.value()], inputs[*at.key_lengths]);
  if (determinism == Determinism::required) builder.deterministic();
  if (operands == Operands::prepared)
    Access::settings(builder).inputs = AttentionSettings::Inputs::prepared;
  return builder.build();
}

}  // namespace cudnnkit::detail
