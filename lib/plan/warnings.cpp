#include "plan/warnings.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "ops/conv.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

bool uses_tensor_cores(const Step& step) {
  if (!suits_tensor_cores(step.region.head())) return false;
  // The cuBLASLt-backed engine has no note that says so.
  return step.region.kind() == OperationKind::matmul ||
         facts_of(step.plan.value().config()).has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
}

// The sizes that tensor cores take in multiples of 8.
std::array<std::int64_t, 2> widths_of(const Node& product) {
  const std::array<Dims, 3> dims{product.inputs[0].dims, product.inputs[1].dims,
                                 product.result().dims};
  if (is_conv(product.kind())) {
    const Dims& filter = dims[conv_roles(product.kind().value()).w];
    return {filter[0], filter[1]};
  }
  return {dims[1][dims[1].size() - 2], dims[1][dims[1].size() - 1]};
}

}  // namespace

std::optional<std::string> deviation_warning(const Step& step) {
  if (!step.plan) return std::nullopt;
  const EngineFacts engine = facts_of(step.plan->config());
  const auto deviation = known_deviation(facts_of(step.plan->config().graph()), engine);
  if (!deviation) return std::nullopt;
  return cat("the step ", title_of(step.region), " runs on cuDNN engine ", engine.index, ", which ",
             *deviation, ". Nothing more exact runs it under this policy.");
}

std::vector<std::string> route_warnings(const std::vector<Step>& steps, const Policy& policy) {
  std::vector<std::string> warnings;
  for (const Step& step : steps) {
    const std::optional<std::string> warning = deviation_warning(step);
    if (warning && std::count(warnings.begin(), warnings.end(), *warning) == 0)
      warnings.push_back(*warning);
  }
  for (const EngineId& pin : policy.pinned()) {
    const auto leads = [&](const Step& step) { return step.kind() == pin.operation; };
    if (steps.empty() || std::any_of(steps.begin(), steps.end(), leads)) continue;
    warnings.push_back(cat("the policy pins ", name_of(pin.operation), " engine ", pin.index,
                           ", but no step of this route runs a ", name_of(pin.operation),
                           " in cuDNN. Drop the pin, or forbid rewriting to make it binding."));
  }
  return warnings;
}

void TensorCoreWatch::look_at(const Region& region, const std::vector<Step>& steps,
                              const Buffers& buffers) {
  const Node& head = region.head();
  if (!is_large(head) || is_cached(region) || !tensor_cores_take(card_, f16)) return;
  const DataType type = head.inputs[0].type;
  if (!is_half(type) && !(is_half(graph_type_) && type == f32)) return;
  // Small groups are bound by memory, and have nothing to gain.
  if (const auto* conv = head.as<Convolution>(); conv != nullptr && conv->geometry.groups() > 1)
    return;
  const auto is_slow = [](const Step& step) {
    if (step.cublas) return !suits_tensor_cores(step.region.head());
    if (!step.region.is_product()) return false;
    // The direct kernel takes 16-bit operands only where tensor cores would be mostly idle.
    return step.plan ? !uses_tensor_cores(step) : !is_half(step.region.head().inputs[0].type);
  };
  if (std::none_of(steps.begin(), steps.end(), is_slow)) return;

  std::string remedy = remedy_for(region);
  auto group = std::find_if(groups_.begin(), groups_.end(),
                            [&](const Group& g) { return g.remedy == remedy; });
  if (group == groups_.end())
    group = groups_.insert(group, {std::move(remedy), subject_of(region, buffers), 0});
  ++group->count;
}

std::string TensorCoreWatch::remedy_for(const Region& region) const {
  const Node& head = region.head();
  const DataType type = is_half(head.inputs[0].type) ? head.inputs[0].type : graph_type_;
  const bool wide = policy_.intermediates() == Intermediates::wide;
  const std::string narrow =
      type != graph_type_ ? cat("Make ", type, " the graph's type and set Intermediates::narrow")
                          : "Set Intermediates::narrow in the policy";
  if (!tensor_cores_take(card_, type)) {
    return cat("This card's tensor cores do not take ", type, ". Use f16.");
  }
  if (type != head.inputs[0].type) {
    return cat("An operand is f32, or comes from an f32 input such as a bias. ",
               wide ? narrow + ", or round" : "Round", " both operands with Graph::cast.");
  }
  if (!is_half(head.result().type) && !head.may_round_to) {
    return cat("The result is kept in f32, which the fast engines do not write. ", narrow,
               ", or round the result with Graph::cast.");
  }
  if (const auto widths = widths_of(head); widths[0] % 8 != 0 || widths[1] % 8 != 0) {
    return is_conv(head.kind()) ? "Pad the input and output channels to multiples of 8."
                                : "Pad the depth and the columns to multiples of 8.";
  }
  if (is_conv(head.kind()) && !has_layout(head.inputs[0], channels_last)) {
    return "Use the channels_last layout, which is the one that they read.";
  }
  return "See the routes not taken: a limit of the policy, such as a workspace cap, may be in the "
         "way.";
}

std::vector<std::string> TensorCoreWatch::warnings() const {
  std::vector<std::string> warnings;
  for (const Group& group : groups_) {
    warnings.push_back(cat(group.first,
                           group.count > 1 ? cat(", and ", group.count - 1, " more, run") : " runs",
                           " without tensor cores, which is several times slower. ", group.remedy));
  }
  return warnings;
}

std::optional<Report::Decision> missed_transform(const Region& region, const Buffers& buffers,
                                                 const Policy& policy) {
  const Node& head = region.head();
  const auto* const conv = head.as<Convolution>();
  if (conv == nullptr || is_cached(region) || !is_large(head) || head.inputs[0].type != f32 ||
      suits_tensor_cores(head) || conv->geometry.groups() > 1 ||
      element_count(conv->geometry.stride()) * element_count(conv->geometry.dilation()) > 1)
    return std::nullopt;
  const Dims& w = conv_tensors(head).w.dims;
  if (w.size() != 4 || std::min(w[2], w[3]) < 3) return std::nullopt;
  const EngineNote note = std::max(w[2], w[3]) == 3 ? EngineNote::winograd : EngineNote::fft;
  if (policy.allows(note)) return std::nullopt;
  return Report::Decision{
      cat(subject_of(region, buffers), ": ", name_of(note)),
      cat("often faster, but it spreads a NaN or a large input to other results. If the inputs "
          "are finite and of like sizes, set Policy::allow(EngineNote::",
          name_of(note), ")")};
}

}  // namespace cudnnkit::detail
