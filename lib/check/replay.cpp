#include "check/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/route_memory.hpp"
#include "core/conv_roles.hpp"
#include "core/footprint.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "reference/element.hpp"
#include "reference/parallel.hpp"

namespace cudnnkit::detail {
namespace {

float round_to_tf32(float number) {
  if (!std::isfinite(number)) return number;
  constexpr std::uint32_t dropped = 0x1fff;
  constexpr std::uint32_t exponent = 0x7f800000;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &number, sizeof bits);
  const std::uint32_t nearest = (bits + dropped / 2 + 1) & ~dropped;
  bits = (nearest & exponent) == exponent ? bits & ~dropped : nearest;
  std::memcpy(&number, &bits, sizeof bits);
  return number;
}

float high_part(float number) {
  constexpr float least = 0x1p-136F;
  if (!std::isfinite(number) || number == 0) return number;
  const float step = std::max(std::ldexp(1.0F, std::ilogb(number) - 10), least);
  return std::copysign(std::max(std::trunc(std::fabs(number) / step) * step, least), number);
}

// cuDNN takes any other filter without complaint, and misreads it.
void check_filter(const Op& op, const RouteMemory& memory) {
  if (!is_conv(op.what.kind)) return;
  const std::size_t role = conv_roles(op.what.kind).w;
  const Ref& w = role < 2 ? op.inputs[role] : op.output;
  for (const Layout& layout : {packed, channels_last}) {
    if (same_places(w.dims, w.strides, layout.strides(w.dims))) return;
  }
  throw RouteFault(cat("the filter ", memory.name_of(w), " ", w.dims, " has the strides ",
                       w.strides, ", and is neither packed nor channels-last"));
}

// A replay reads everything before it writes. A GPU does so only element by element.
void check_races(const Task& task, const RouteMemory& memory) {
  const auto footprint = [&](const Ref& ref) {
    return Footprint{memory.address(ref), ref.type, ref.dims, ref.strides};
  };
  for (const Op& writer : task.ops) {
    if (writer.keep != Keep::stored) continue;
    const Footprint written = footprint(writer.output);
    for (std::size_t i = 0; i < task.ops.size(); ++i) {
      const bool elementwise = task.ops[i].what.kind == OperationKind::pointwise;
      for (const Ref& input : task.ops[i].inputs) {
        if (!in_memory(input.role) || producer_of(task, i, input)) continue;
        const Footprint read = footprint(input);
        if (!may_overlap(written, read) || (elementwise && coincide(written, read))) continue;
        throw RouteFault(cat(memory.name_of(writer.output), " is written over ",
                             memory.name_of(input), " while that is being read"));
      }
    }
  }
}

DataType arithmetic_of(const Op& op) {
  const auto wide = [](const Ref& ref) { return in_memory(ref.role) && ref.type == f64; };
  return wide(op.output) || std::any_of(op.inputs.begin(), op.inputs.end(), wide) ? f64 : f32;
}

// An input as the operation's arithmetic sees it.
void narrow(const Op& op, const Ref& input, Loaded& loaded) {
  if (!in_memory(input.role)) {
    const DataType type = arithmetic_of(op);
    for (double& value : loaded.values) value = rounded(type, value);
  } else if (multiplies(op.what.kind) && op.precision == Precision::tf32 && input.type == f32) {
    for (double& value : loaded.values) value = round_to_tf32(static_cast<float>(value));
  }
}

Loaded result_of(const Op& op, const std::vector<Loaded>& inputs, const RouteMemory& memory) {
  const Dims& dims = op.output.dims;
  std::vector<Operand> operands;
  for (const Loaded& input : inputs) {
    operands.push_back(operand_over(input.values, input.dims, input.strides));
  }
  Application application{op.what, {}, dims};
  for (const Operand& operand : operands) application.operands.push_back(&operand);
  const Loaded old = op.beta != 0 ? memory.load(op.output) : Loaded{};

  Loaded result{std::vector<double>(element_count(dims)), dims, packed.strides(dims)};
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    Dims index = index_at(begin, dims);
    for (std::int64_t i = begin; i < end; ++i, advance(index, dims)) {
      double value = op.alpha * element_of(application, index).value;
      if (op.beta != 0) value += op.beta * old.values[offset_of(index, old.strides)];
      result.values[i] = rounded(op.output.type, tf32_part(op.part, value));
    }
  };
  in_parallel(result.values.size(), terms_per_element(application), work);
  return result;
}

void replay_step(const Step& step, RouteMemory& memory) {
  const Task& task = step.task;
  if (step.plan) check_filter(task.head(), memory);
  check_races(task, memory);
  memory.poison_scratch(step);
  std::vector<Loaded> results;
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    const Op& op = task.ops[i];
    std::vector<Loaded> inputs;
    for (const Ref& input : op.inputs) {
      const auto producer = producer_of(task, i, input);
      inputs.push_back(producer ? results[*producer] : memory.load(input));
      narrow(op, input, inputs.back());
    }
    results.push_back(result_of(op, inputs, memory));
  }
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    if (task.ops[i].keep == Keep::stored) memory.store(task.ops[i].output, results[i].values);
  }
  memory.poison_scratch(step);
}

}  // namespace

double tf32_part(Tf32Part part, double number) {
  if (part == Tf32Part::whole) return number;
  const auto whole = static_cast<float>(number);
  const float high = high_part(whole);
  if (part == Tf32Part::high) return high;
  if (!std::isfinite(whole)) return 0;
  return part == Tf32Part::low ? round_to_tf32(whole - high) : high;
}

std::string replay(const Route& route, const TestTensors& tensors) {
  RouteMemory memory(route, tensors);
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    try {
      replay_step(route.steps[i], memory);
    } catch (const RouteFault& fault) {
      return cat("step ", i + 1, " (", title_of(route.steps[i].task), "): ", fault.what());
    }
  }
  return {};
}

}  // namespace cudnnkit::detail
