// Reads what version 0.1 stored. That format numbers its enumerators as the enums of today do, and
// nothing here may change.

#include "store/format_1.hpp"

#include <algorithm>
#include <cudnnkit/error.hpp>
#include <nlohmann/json.hpp>

#include "core/rules.hpp"
#include "core/strides.hpp"
#include "ops/all.hpp"

namespace cudnnkit::detail {
namespace {

using nlohmann::json;

enum class Tag : std::size_t {
  input,
  scalar,
  literal,
  output,
  update,
  computation,
  softmax,
  reshape,
  transpose,
  slice
};
enum class Lifetime { per_run, constant };
enum class Keep { stored, forwarded };

// One value's part of a key: a tag, then what all values have, then the settings.
struct Entry {
  Tag tag;
  Key settings{};
};

std::optional<Entry> entry_of(const Node& node) {
  Key key;
  if (node.kind()) key.add(*node.kind());
  if (const auto* conv = node.as<Convolution>())
    return Entry{Tag::computation, key.add(conv->geometry)};
  if (node.as<Matmul>() != nullptr) return Entry{Tag::computation, key};
  if (const auto* reduction = node.as<Reduction>())
    return Entry{Tag::computation, key.add(reduction->mode)};
  if (const auto* elementwise = node.as<Elementwise>()) {
    const Pointwise& f = elementwise->function;
    return Entry{Tag::computation, key.add(f.mode(), f.lower_clip(), f.upper_clip(), f.slope(),
                                           f.alpha(), f.beta(), f.axis())};
  }
  if (const auto* pooling = node.as<Pooling>()) {
    const Pool& p = pooling->geometry;
    if (is_dilated(p) || pooling->yields != Pooling::Yield::values) return std::nullopt;
    return Entry{Tag::computation,
                 key.add(p.mode(), p.window(), p.stride(), p.padding(), p.post_padding())};
  }
  // Those plans summed a log_softmax in f32.
  if (const auto* softmax = node.as<Softmax>();
      softmax != nullptr && softmax->mode != SoftmaxMode::log_softmax) {
    return Entry{Tag::softmax, key.add(softmax->mode, softmax->axis)};
  }
  if (node.as<Reshape>() != nullptr) return Entry{Tag::reshape};
  if (const auto* transpose = node.as<Transpose>())
    return Entry{Tag::transpose, key.add(transpose->order)};
  if (const auto* slice = node.as<Slice>())
    return Entry{Tag::slice, key.add(slice->axis, slice->begin, slice->step)};
  return std::nullopt;
}

std::optional<Entry> entry_of(const GraphData& graph, const GraphValue& value) {
  const TensorView& view = value.view;
  const Buffer& buffer = graph.ir.buffers[view.buffer];
  // Those plans scaled in f32 where a number now has the type f64.
  if (!in_memory(view.role) && !buffer.untyped) return std::nullopt;
  Key placement;
  placement.add(view.type, view.strides, view.buffer_alignment);
  switch (value.kind) {
    case ValueKind::input:
      return Entry{Tag::input, placement.add(view.role == Role::constant ? Lifetime::constant
                                                                         : Lifetime::per_run)};
    case ValueKind::scalar:
      return Entry{Tag::scalar};
    case ValueKind::literal:
      return Entry{Tag::literal, Key().add(buffer.value)};
    case ValueKind::output:
      return Entry{Tag::output, placement};
    case ValueKind::update:
      return Entry{Tag::update};
    case ValueKind::result:
      break;
  }
  return entry_of(graph.producer_of(view.buffer));
}

std::string text_of(const json& bytes) {
  return {bytes.get_binary().begin(), bytes.get_binary().end()};
}
Dims dims_of(const json& list) { return list.get<std::vector<std::int64_t>>(); }

template <class Enum>
Enum enumerator_of(const json& number) {
  const auto value = number.get<Enum>();
  check_enumerator(value);
  return value;
}

template <class Read>
auto list_of(const json& list, const Read& read) {
  std::vector<decltype(read(list))> values;
  for (const json& each : list) values.push_back(read(each));
  return values;
}

TensorView view_of(const json& v) {
  return {v.at("buffer"),
          enumerator_of<Role>(v.at("role")),
          enumerator_of<DataType>(v.at("type")),
          v.at("alignment"),
          v.at("offset"),
          dims_of(v.at("dims")),
          dims_of(v.at("strides"))};
}

Buffer buffer_of(const json& v) {
  return {text_of(v.at("name")), enumerator_of<Role>(v.at("role")),
          v.at("bytes"),         v.at("node"),
          v.at("offset"),        v.at("value")};
}

template <class Geometry>
Geometry with_window(Geometry geometry, const json& v) {
  return geometry.padding(dims_of(v.at("padding")))
      .post_padding(dims_of(v.at("post_padding")))
      .stride(dims_of(v.at("stride")));
}

std::shared_ptr<const Operator> operator_of(const json& op) {
  const auto kind = enumerator_of<OperationKind>(op.at("kind"));
  if (kind == OperationKind::matmul) return std::make_shared<Matmul>();
  if (kind == OperationKind::reduce)
    return std::make_shared<Reduction>(enumerator_of<ReduceMode>(op.at("reduce")));
  if (kind == OperationKind::pool || kind == OperationKind::pool_backward) {
    const json& v = op.at("pool");
    return std::make_shared<Pooling>(
        kind, with_window(Pool(enumerator_of<PoolMode>(v.at("mode")), dims_of(v.at("window"))), v)
                  .dilation(filled(v.at("window").size(), 1)));
  }
  if (kind == OperationKind::pointwise) {
    // 0 stood for the whole number.
    if (const int part = op.at("part"); part != 0)
      return std::make_shared<Tf32Part>(enumerator_of<Tf32Half>(part - 1));
    const json& v = op.at("pointwise");
    Pointwise function = enumerator_of<PointwiseMode>(v.at("mode"));
    function.lower_clip(v.at("lower_clip")).upper_clip(v.at("upper_clip")).slope(v.at("slope"));
    return std::make_shared<Elementwise>(
        function.alpha(v.at("alpha")).beta(v.at("beta")).axis(v.at("axis")));
  }
  const json& v = op.at("conv");
  Conv geometry = with_window(Conv{}, v);
  geometry.dilation(dims_of(v.at("dilation")))
      .groups(v.at("groups"))
      .mode(enumerator_of<ConvMode>(v.at("mode")));
  const auto conv = std::make_shared<Convolution>(kind, geometry);
  conv->alpha = op.at("alpha");
  conv->beta = op.at("beta");
  return conv;
}

Step step_of(const json& v) {
  Step step{{}, std::nullopt, v.at("scratch_offset")};
  for (const json& op : v.at("ops")) {
    const TensorView output = view_of(op.at("output"));
    step.region.nodes.push_back({operator_of(op),
                                 list_of(op.at("inputs"), view_of),
                                 {output},
                                 enumerator_of<Precision>(op.at("precision")),
                                 enumerator_of<Determinism>(op.at("determinism"))});
    if (op.at("keep").get<Keep>() == Keep::forwarded)
      step.region.forwarded.push_back(output.buffer);
    if (output.role == Role::cached) step.frequency = Frequency::once;
  }
  return step;
}

std::optional<StoredEngine> engine_of(const json& v) {
  if (v.is_null()) return std::nullopt;
  const auto knob_of = [](const json& knob) {
    return backend::KnobChoice{knob.at("type"), knob.at("value")};
  };
  return StoredEngine{v.at("index"), list_of(v.at("knobs"), knob_of), text_of(v.at("plan_json"))};
}

Report::Decision decision_of(const json& v) {
  return {text_of(v.at("name")), text_of(v.at("reason"))};
}

StoredRoute route_of(const json& v) {
  StoredRoute stored{{}, list_of(v.at("engines"), engine_of), text_of(v.at("glue_identity")), {}};
  Route& route = stored.route;
  route.buffers = list_of(v.at("buffers"), buffer_of);
  route.steps = list_of(v.at("steps"), step_of);
  route.workspace_bytes = v.at("workspace_bytes");
  // An engine's workspace lay above everything else in use.
  for (std::size_t i = 0; i < std::min(route.steps.size(), stored.engines.size()); ++i) {
    if (stored.engines[i])
      stored.engines[i]->room = route.workspace_bytes - route.steps[i].scratch_offset;
  }
  route.cached_bytes = v.at("derived_bytes");
  route.report.device = text_of(v.at("device"));
  route.report.cudnn_version = text_of(v.at("cudnn_version"));
  route.report.rewrites = list_of(v.at("rewrites"), decision_of);
  route.report.not_taken = list_of(v.at("not_taken"), decision_of);
  route.report.warnings = list_of(v.at("warnings"), text_of);
  for (const json& kernel : v.at("kernels")) {
    stored.glue[text_of(kernel.at("source"))] =
        std::make_shared<const std::string>(text_of(kernel.at("code")));
  }
  return stored;
}

}  // namespace

std::optional<std::string> format_1_key_of(const GraphData& graph) {
  std::string bytes = Key().add(graph.type, graph.values.size()).bytes();
  for (const GraphValue& value : graph.values) {
    const std::optional<Entry> entry = entry_of(graph, value);
    if (!entry) return std::nullopt;
    const TensorViews operands =
        value.producer ? graph.ir.nodes[*value.producer].inputs : TensorViews{};
    Key key;
    key.add(entry->tag, graph.name_of(value.view.buffer), value.view.dims, operands.size());
    for (const TensorView& operand : operands) key.add(operand.buffer);
    bytes += key.bytes() + entry->settings.bytes();
  }
  return bytes;
}

std::optional<StoredRoute> decode_format_1(const std::string& bytes) {
  try {
    StoredRoute stored = route_of(json::from_cbor(bytes));
    return holds_together(stored) ? std::optional(std::move(stored)) : std::nullopt;
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cudnnkit::detail
