#include "passes/rounding.hpp"

#include <algorithm>

#include "core/types.hpp"
#include "ops/cast.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

// What the readers of a value do with it, seen through any views.
struct Uses {
  bool any = false;
  std::optional<DataType> rounded_to;  // Set if every reader rounds it to this type.
  std::vector<DataType> wanted_in;     // By a product or a cast.
  bool kept_wide = false;              // The user stores or casts it to more than 16 bits.
  bool summed = false;
  bool may_narrow = false;  // Some reader has a result that may be rounded, or rounds it itself.

  void add(const Uses& other) {
    rounded_to = !any || rounded_to == other.rounded_to ? other.rounded_to : std::nullopt;
    any = true;
    for (const DataType type : other.wanted_in) {
      if (!wants(type)) wanted_in.push_back(type);
    }
    kept_wide = kept_wide || other.kept_wide;
    summed = summed || other.summed;
    may_narrow = may_narrow || other.may_narrow;
  }
  bool wants(DataType type) const {
    return std::count(wanted_in.begin(), wanted_in.end(), type) > 0;
  }
};

// Which values a framework would hold in the graph's type: the inputs and products of that type,
// and what is computed from those element by element. Statistics and constants are not among them.
std::vector<bool> activations_of(const Ir& ir, const PassContext& context) {
  std::vector<bool> activations(ir.buffers.size());
  std::vector<bool> varies(ir.buffers.size());
  for (const Node& node : ir.nodes) {
    bool any = false;
    bool all = true;
    bool any_varies = false;
    for (const TensorView& input : node.data_inputs()) {
      if (input.role == Role::user) activations[input.buffer] = input.type == context.graph_type;
      if (input.role != Role::user && !varies[input.buffer]) continue;
      any_varies = true;
      if (input.type == DataType::boolean) continue;
      const bool broadcasts =
          node.family() == Family::elementwise || node.family() == Family::normalization;
      if (broadcasts && input.dims != node.outputs[0].dims) continue;
      any = true;
      all = all && activations[input.buffer];
    }
    const auto* const elementwise = node.as<Elementwise>();
    const bool counts =
        elementwise != nullptr && elementwise->function.mode() == PointwiseMode::index;
    std::optional<DataType> fixed_type =
        node.multiplies() ? operand_type_of(node, ir.buffers, context) : node.op->result_type(0);
    // An embedding: a constant table, and indices that vary.
    if (node.op->keeps_type() && node.inputs.size() > 1 && node.inputs[0].role == Role::constant) {
      fixed_type = node.inputs[0].type;
      any_varies = true;
    }
    for (const TensorView& output : node.outputs) varies[output.buffer] = any_varies;
    for (std::size_t i = 0; i < (node.family() == Family::attention ? node.outputs.size() : 1);
         ++i) {
      activations[node.outputs[i].buffer] =
          !node.op->is_statistic(i) &&
          (fixed_type ? fixed_type == context.graph_type
                      : any && all && !counts && node.family() != Family::reduction);
    }
  }
  return activations;
}

class Analysis {
 public:
  Analysis(const Ir& ir, const PassContext& context)
      : ir_(ir), context_(context), uses_(ir.buffers.size()), roundings_(ir.buffers.size()) {
    const bool narrow = context.is_narrow() && is_half(context.graph_type);
    activations_ = narrow ? activations_of(ir, context) : std::vector<bool>(ir.buffers.size());
    for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
      const BufferId result = node->outputs[0].buffer;
      const std::optional<DataType> type = allowed_type(*node);
      if (type && can_hold(*node, *type)) roundings_[result] = {type, uses_[result].wants(*type)};
      const Uses use = use_by(*node, type);
      const std::size_t data = node->op->data_operands(node->inputs.size());
      for (std::size_t i = 0; i < node->inputs.size(); ++i)
        uses_[node->inputs[i].buffer].add(i < data ? use : Uses{});
    }
  }

  std::vector<Rounding> take() { return std::move(roundings_); }

 private:
  std::optional<DataType> allowed_type(const Node& node) const {
    const BufferId result = node.outputs[0].buffer;
    const Uses& uses = uses_[result];
    if (uses.rounded_to || !activations_[result]) return uses.rounded_to;
    // A term such as x * x may overflow where its mean does not. Rounding a product is what keeps
    // it on tensor cores, whatever follows. A value that only wide results read may be too small
    // for 16 bits, as a gradient is once it has been divided by its loss scale.
    const bool stays_wide = uses.kept_wide || ((uses.summed || !uses.may_narrow) &&
                                               !is_plain(node, PointwiseMode::relu));
    if (stays_wide && node.family() != Family::product) return std::nullopt;
    return context_.graph_type;
  }

  // A node takes its arithmetic from its tensors, and a product writes only its operands' type.
  bool can_hold(const Node& node, DataType type) const {
    const TensorView& result = node.outputs[0];
    if (!is_half(type) || !is_real(result.type) || node.op->result_type(0) ||
        ir_.buffers[result.buffer].untyped || compute_type(result.type) != compute_type(type)) {
      return false;
    }
    return node.family() != Family::product || operand_type_of(node, ir_.buffers, context_) == type;
  }

  // `result_type` is the type to which the node's own result may be rounded.
  Uses use_by(const Node& node, std::optional<DataType> result_type) const {
    if (node.family() == Family::view) return uses_[node.result().buffer];
    Uses use;
    if (node.multiplies()) {
      use.rounded_to = operand_type_of(node, ir_.buffers, context_);
    } else if (node.as<Cast>() != nullptr || node.family() == Family::store) {
      use.kept_wide = !is_half(node.result().type);
      if (context_.optimizes()) use.rounded_to = node.result().type;
    } else if (context_.optimizes() && result_type &&
               node.op->commutes_with_rounding(*result_type)) {
      use.rounded_to = result_type;
    }
    if (use.rounded_to && !is_half(*use.rounded_to)) use.rounded_to.reset();
    if (use.rounded_to && (node.multiplies() || node.as<Cast>() != nullptr)) {
      use.wanted_in = {*use.rounded_to};
    }
    use.summed = node.family() == Family::reduction;
    const bool stores = node.as<Cast>() != nullptr || node.family() == Family::store;
    use.may_narrow =
        stores ? !use.kept_wide : result_type || node.multiplies() || needs_engine(node.family());
    return use;
  }

  const Ir& ir_;
  const PassContext& context_;
  std::vector<bool> activations_;
  std::vector<Uses> uses_;
  std::vector<Rounding> roundings_;
};

}  // namespace

std::vector<Rounding> roundings_of(const Ir& ir, const PassContext& context) {
  return Analysis(ir, context).take();
}

}  // namespace cudnnkit::detail
