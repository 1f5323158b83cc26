#include "plan/case_of_region.hpp"

#include <algorithm>
#include <map>

#include "core/access.hpp"
#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/attention_kernel.hpp"
#include "ops/conv.hpp"
#include "ops/gather.hpp"
#include "ops/grouped_matmul.hpp"
#include "ops/norm_backward.hpp"
#include "ops/packed_matmul.hpp"
#include "ops/pointwise.hpp"
#include "ops/pool.hpp"
#include "ops/reduce.hpp"
#include "ops/softmax.hpp"

namespace cudnnkit::detail {
namespace {

std::string crossed(const Dims& dims) {
  std::vector<std::string> parts;
  for (const std::int64_t size : dims) parts.push_back(cat(size));
  return join(parts, "x");
}

Dims axes_of_size_1(const Dims& dims) {
  Dims axes;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

class CaseWriter {
 public:
  explicit CaseWriter(const Region& region) : region_(region), head_(region.head()) {
    for (const DataType type : {f16, bf16, f64}) {
      if (!head_.inputs.empty() && head_.inputs[0].type == type) type_ = type;
    }
  }

  std::string line() {
    if ((region_.nodes.size() > 1 && writes_of(region_).size() != 1) || !add_head()) return {};
    std::vector<std::string> items;
    for (std::size_t i = head_.as<Elementwise>() != nullptr ? 0 : 1; i < region_.nodes.size();
         ++i) {
      items.push_back(add_pointwise(i));
      if (items.back().empty()) return {};
    }
    if (!items.empty()) add("then", join(items, ","));
    add("dtype", type_);
    add("precision", name_of(head_.precision));
    return is_statable_ ? operation_ + text_ : "";
  }

 private:
  template <class Value>
  void add(const std::string& key, const Value& value) {
    text_ += cat(" ", key, "=", value);
    if (text_.back() == '=') is_statable_ = false;  // A list cannot be empty.
  }

  void add_storage(const std::string& name, const TensorView& view) {
    if (!has_layout(view, packed)) add(name + ".strides", crossed(view.strides));
    if (view.type != type_) add(name + ".dtype", view.type);
    if (alignment_of(view) < useful_alignment)
      add(name + ".offset", alignment_of(view) / size_of(view.type));
  }

  void add_tensor(const std::string& name, const TensorView& view) {
    add(name, crossed(view.dims));
    add_storage(name, view);
  }

  template <class Geometry>
  void add_window(const Geometry& geometry) {
    add("pad", crossed(geometry.padding()));
    if (geometry.post_padding() != geometry.padding())
      add("pad.post", crossed(geometry.post_padding()));
    add("stride", crossed(geometry.stride()));
    add("dilation", crossed(geometry.dilation()));
  }

  void add_convolution(const Convolution& conv) {
    const TensorViews views{head_.inputs[0], head_.inputs[1], region_.result()};
    const ConvRoles roles = conv_roles(conv.direction);
    add_tensor("x", views[roles.x]);
    add_tensor("w", views[roles.w]);
    add_storage("y", views[roles.y]);
    add_window(conv.geometry);
    if (conv.geometry.groups() != 1) add("groups", conv.geometry.groups());
    if (conv.geometry.mode() == ConvMode::convolution) add("flip", 1);
    if (conv.alpha != 1) add("alpha", exact_text(conv.alpha));
    if (conv.beta != 0) add("beta", exact_text(conv.beta));
  }

  void add_pooling(const Pooling& pool) {
    add_tensor("x", pool.is_forward() ? head_.inputs[0] : region_.result());
    add_storage("y", pool.is_forward() ? region_.result() : head_.inputs[0]);
    if (!pool.is_forward()) add_storage("dx", region_.result());
    add("window", crossed(pool.geometry.window()));
    add_window(pool.geometry);
    add("mode", name_of(pool.geometry.mode()));
  }

  void add_reduction(const Reduction& reduction) {
    add_tensor("x", head_.inputs[0]);
    add_storage("y", region_.result());
    add("axes", crossed(axes_of_size_1(head_.result().dims)));
    add("mode", name_of(reduction.mode));
  }

  void add_attention(const AttentionPass& op) {
    using Pass = AttentionPass;
    operation_ = name_of(op.direction);
    add_tensor("q", head_.inputs[Pass::q]);
    add_tensor("k", head_.inputs[Pass::k]);
    add_tensor("v", head_.inputs[Pass::v]);
    const Pass::Extras at = op.extras();
    if (op.causal == Presence::given) add("causal", name_of(op.corner));
    if (op.lookahead > 0) {
      add("band",
          crossed({(op.window > 0 ? op.window : op.keys(dims_of(head_))) - 1, op.lookahead}));
    } else if (op.window > 0) {
      add("window", op.window);
    }
    if (at.bias) add("bias", crossed(without_repeats(head_.inputs[*at.bias]).dims));
    if (at.mask) add("mask", crossed(without_repeats(head_.inputs[*at.mask]).dims));
    if (op.soft_cap > 0) add("soft_cap", exact_text(op.soft_cap));
    if (op.dropout > 0) add("dropout", exact_text(op.dropout));
    if (at.slopes) add("alibi", 1);
    if (at.sinks) add("sinks", 1);
    if (at.page_table) add("pages", op.keys(dims_of(head_)) / head_.inputs[Pass::k].dims[2]);
  }

  void add_norm(const TensorView& x, const Dims& statistics, Centring centring,
                const char* ending) {
    const bool has_groups = statistics.size() > 1 && statistics[1] > 1 && statistics[1] < x.dims[1];
    operation_ = cat(has_groups                   ? "group"
                     : centring == Centring::mean ? "layer"
                                                  : "rms",
                     "_norm", ending);
    add_tensor("x", x);
    has_groups ? add("groups", statistics[1]) : add("axes", crossed(axes_of_size_1(statistics)));
  }

  void add_packed_matmul(const PackedMatmul& op) {
    operation_ = "matmul";
    add_tensor("a", head_.inputs[0]);
    add("b", crossed({head_.inputs[0].dims[1], head_.inputs[1].dims[1]}));
    add("b.layout", "transposed");
    add("b.dtype", op.weights.code);
    if (op.weights.scales == Presence::absent) return;
    add("block", crossed(op.weights.block));
    if (op.weights.zero_points == Presence::given) add("zero_points", 1);
  }

  // The operations that cuDNN does not run, or not as one node.
  bool add_layer() {
    const TensorViews& in = head_.inputs;
    if (const auto* const pass = head_.as<AttentionPass>()) {
      add_attention(*pass);
    } else if (const auto* const kernel = head_.as<AttentionKernel>()) {
      add_attention(kernel->pass);
    } else if (const auto* const norm = head_.as<Normalization>()) {
      add_norm(in[0], norm->statistics, norm->centring, "");
    } else if (const auto* const gradient = head_.as<NormGradient>()) {
      add_norm(in[1], in[gradient->data_operands(0)].dims, gradient->centring, "_backward");
    } else if (const auto* const softmax = head_.as<Softmax>()) {
      operation_ = name_of(softmax->mode);
      add("x", crossed(in[0].dims));
      add("axis", softmax->axis);
    } else if (const auto* const packed_matmul = head_.as<PackedMatmul>()) {
      add_packed_matmul(*packed_matmul);
    } else if (const auto* const gather = head_.as<Gather>();
               gather != nullptr && !in[1].dims.empty()) {
      operation_ = "gather";
      add_tensor("x", in[0]);
      add("indices", crossed(in[1].dims));
      add("axis", gather->axis);
    } else if (const auto* const grouped = head_.as<GroupedMatmul>()) {
      operation_ = name_of(grouped->direction);
      add_tensor("a", in[0]);
      add_tensor("b", grouped->is_forward() ? in[1] : head_.result());
    } else {
      return false;
    }
    return true;
  }

  bool add_head() {
    // Inside a route these may have operands of types that a user's may not have.
    const TensorViews data = head_.data_inputs();
    const bool needs_reals = head_.family() == Family::attention ||
                             head_.family() == Family::normalization ||
                             head_.as<Pooling>() != nullptr || head_.as<Softmax>() != nullptr ||
                             head_.as<GroupedMatmul>() != nullptr;
    if (needs_reals && !std::all_of(data.begin(), data.end(),
                                    [](const TensorView& view) { return is_real(view.type); }))
      return false;
    if (add_layer()) return true;
    if (!region_.kind() || writes_of(region_).size() != 1) return false;
    operation_ = name_of(*region_.kind());
    if (const auto* const conv = head_.as<Convolution>()) {
      add_convolution(*conv);
    } else if (const auto* const pool = head_.as<Pooling>()) {
      if (pool->yields == Pooling::Yield::indices) return false;
      add_pooling(*pool);
    } else if (const auto* const reduction = head_.as<Reduction>()) {
      add_reduction(*reduction);
    } else if (head_.kind() == OperationKind::matmul) {
      add_tensor("a", head_.inputs[0]);
      add_tensor("b", head_.inputs[1]);
      add_storage("c", region_.result());
    } else if (head_.as<Elementwise>() != nullptr && in_memory(head_.inputs[0].role)) {
      add_tensor("x", head_.inputs[0]);
      add_storage("y", region_.result());
    } else {
      return false;
    }
    return true;
  }

  // Returns its item for `then`, or nothing if there is none.
  std::string add_pointwise(std::size_t i) {
    const Node& node = region_.nodes[i];
    const auto* const op = node.as<Elementwise>();
    if (op == nullptr || !is_plain(node, op->function.mode())) return {};
    const std::string mode = name_of(op->function.mode());
    std::optional<std::size_t> running;
    std::size_t others = 0;
    for (std::size_t k = 0; k < node.inputs.size(); ++k) {
      const std::optional<std::size_t> producer = producer_of(region_, i, node.inputs[k]);
      if (!running && (i == 0 || producer == i - 1)) {
        running = k;
        continue;
      }
      if (producer) return {};
      if (!in_memory(node.inputs[k].role))
        return op->function.mode() == PointwiseMode::mul ? "scalar" : "";
      const std::string stem = others++ == 0 ? mode : "condition";
      const int use = ++uses_[stem];
      add_storage(use == 1 ? stem : cat(stem, "_", use), node.inputs[k]);
    }
    if (!running) return {};
    return *running == 0 ? mode : cat(mode, "@", *running + 1);
  }

  const Region& region_;
  const Node& head_;
  DataType type_ = f32;  // Of the line.
  bool is_statable_ = true;
  std::string operation_;
  std::string text_;
  std::map<std::string, int> uses_;  // Operands of one name are numbered from the second on.
};

std::string list_key(const char* key, const std::vector<std::string>& items) {
  return items.empty() ? "" : cat(" ", key, "=", join(items, ","));
}

template <class Enum, class Predicate>
std::vector<std::string> names_where(const Predicate& holds) {
  std::vector<std::string> names;
  for (const Enum value : enumerators<Enum>()) {
    if (holds(value)) names.emplace_back(name_of(value));
  }
  return names;
}

std::vector<std::string> engine_items(const std::vector<EngineId>& engines) {
  std::vector<std::string> items;
  for (const EngineId& engine : engines)
    items.push_back(cat(name_of(engine.operation), ":", engine.index));
  return items;
}

}  // namespace

std::string case_line_of(const Region& region) { return CaseWriter(region).line(); }

std::string case_keys_of(const Policy& policy, std::optional<EngineId> engine) {
  const Policy usual;
  std::string keys;
  const auto add_setting = [&](const char* key, auto value, auto usual_value) {
    if (value != usual_value) keys += cat(" ", key, "=", name_of(value));
  };
  add_setting("intermediates", policy.intermediates(), usual.intermediates());
  add_setting("sizes", policy.sizes(), usual.sizes());
  add_setting("self_check", policy.self_check(), usual.self_check());
  if (policy.determinism() == Determinism::required) keys += " deterministic=1";
  if (policy.max_workspace() != usual.max_workspace())
    keys += cat(" workspace=", policy.max_workspace());
  const auto is_forbidden = [&](Feature feature) { return policy.forbids(feature); };
  const auto is_refused = [&](EngineNote note) { return Access::was_refused(policy, note); };
  const auto is_allowed = [&](EngineNote note) { return policy.allows(note); };
  return cat(keys, list_key("forbid", names_where<Feature>(is_forbidden)),
             list_key("refuse", names_where<EngineNote>(is_refused)),
             list_key("allow", names_where<EngineNote>(is_allowed)),
             list_key("ban", engine_items(policy.banned())),
             list_key("pin", engine_items(engine ? std::vector{*engine} : policy.pinned())));
}

}  // namespace cudnnkit::detail
