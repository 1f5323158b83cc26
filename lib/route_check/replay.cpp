#include "route_check/replay.hpp"

#include <utility>

#include "core/conv_roles.hpp"
#include "core/footprint.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "plan/launches.hpp"
#include "reference/definition.hpp"
#include "reference/parallel.hpp"
#include "reference/tf32.hpp"
#include "route_check/route_memory.hpp"

namespace cudnnkit::detail {
namespace {

// cuDNN takes any other filter without complaint, and misreads it.
void check_filter(const Node& node, const RouteMemory& memory) {
  if (!is_conv(node.kind())) return;
  const std::size_t role = conv_roles(node.kind().value()).w;
  const TensorView& w = role < 2 ? node.inputs[role] : node.result();
  for (const Layout& layout : {packed, channels_last}) {
    if (same_places(w.dims, w.strides, layout.strides(w.dims))) return;
  }
  throw RouteFault(cat("the filter ", memory.name_of(w), " ", w.dims, " has the strides ",
                       w.strides, ", and is neither packed nor channels-last"));
}

// A replay reads everything before it writes. A GPU does so only element by element.
void check_races(const Region& region, const RouteMemory& memory) {
  const auto footprint = [&](const TensorView& view) {
    return Footprint{memory.address(view), view.type, view.dims, view.strides};
  };
  for (const TensorView& output : writes_of(region)) {
    const Footprint written = footprint(output);
    for (std::size_t i = 0; i < region.nodes.size(); ++i) {
      const Family family = region.nodes[i].family();
      for (const TensorView& input : region.nodes[i].inputs) {
        if (!in_memory(input.role) || producer_of(region, i, input)) continue;
        const Footprint read = footprint(input);
        const bool in_step = family == Family::elementwise || family == Family::reduction ||
                             (family != Family::product && input.buffer == output.buffer);
        if (!may_overlap(written, read) || (in_step && coincide(written, read))) continue;
        throw RouteFault(cat(memory.name_of(output), " is written over ", memory.name_of(input),
                             " while that is being read"));
      }
    }
  }
}

// The steps of one launch run at the same time.
void check_launch(const std::vector<const Region*>& launch, const RouteMemory& memory) {
  const auto footprint = [&](const TensorView& view) {
    return Footprint{memory.address(view), view.type, view.dims, view.strides};
  };
  for (const Region* writer : launch) {
    for (const Region* other : launch) {
      if (other == writer) continue;
      TensorViews touched = reads_of(*other);
      for (const TensorView& output : writes_of(*other)) touched.push_back(output);
      for (const TensorView& output : writes_of(*writer)) {
        for (const TensorView& view : touched) {
          if (in_memory(view.role) && may_overlap(footprint(output), footprint(view)))
            throw RouteFault(cat(memory.name_of(output), " is written over ", memory.name_of(view),
                                 ", which another step of the launch uses"));
        }
      }
    }
  }
}

// An input as the operation's arithmetic sees it.
void narrow(const Node& node, std::size_t operand, Elements& values) {
  const TensorView& input = node.inputs[operand];
  const bool is_data = operand < node.op->data_operands(node.inputs.size());
  if (node.family() == Family::product && node.precision == Precision::tf32 && input.type == f32) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values.set(i, {round_to_tf32(static_cast<float>(values.at(i).value))});
  } else if (is_data && (!in_memory(input.role) ||
                         (is_wide_integer(input.type) && node.family() == Family::elementwise))) {
    const DataType type = node.family() == Family::opaque ? input.type : arithmetic_of(node);
    for (std::size_t i = 0; i < values.size(); ++i) values.set(i, converted(type, values.at(i)));
  }
}

Loaded result_of(const Node& node, std::size_t which, const std::vector<Loaded>& inputs,
                 const RouteMemory& memory) {
  const TensorView& output = node.outputs[which];
  const Dims& dims = output.dims;
  std::vector<Operand> operands;
  for (const Loaded& input : inputs) {
    operands.push_back(operand_over(input.values, input.dims, input.strides));
  }
  Application application{{}, dims, 0, which};
  for (const Operand& operand : operands) application.operands.push_back(&operand);
  const Definition definition = definition_of(*node.op, application);
  const double beta = node.as<Convolution>() != nullptr ? node.get<Convolution>().beta : 0;
  const Loaded old = beta != 0 ? memory.load(node.result()) : Loaded{};

  Loaded result{Elements(output.type, element_count(dims)), dims, packed.strides(dims)};
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    Dims index = index_at(begin, dims);
    for (std::int64_t i = begin; i < end; ++i, advance(index, dims)) {
      if (!definition.line_axis) {
        Estimate each = definition.element(index);
        if (beta != 0) each.value += beta * old.values.at(offset_of(index, old.strides)).value;
        result.values.set(i, converted(output.type, {each.value, 0, each.rest}));
      } else if (index[*definition.line_axis] == 0) {
        std::int64_t at = i;
        for (const Estimate& each : definition.line(index)) {
          result.values.set(std::exchange(at, at + result.strides[*definition.line_axis]),
                            converted(output.type, {each.value, 0, each.rest}));
        }
      }
    }
  };
  in_parallel(result.values.size(), definition.terms, work);
  return result;
}

// Later runs leave out the steps that run once, and find the workspace overwritten.
void check_frequency(const Step& step, std::vector<std::optional<Frequency>>& written,
                     const RouteMemory& memory) {
  const bool once = step.frequency == Frequency::once;
  for (const TensorView& view : reads_of(step.region)) {
    const bool sound = view.role == Role::temporary
                           ? written.at(view.buffer).value_or(step.frequency) == step.frequency
                           : !once || is_fixed(view.role);
    if (!sound)
      throw RouteFault(cat(memory.name_of(view), " is not written as often as it is read"));
  }
  for (const TensorView& view : writes_of(step.region)) {
    written.at(view.buffer) = step.frequency;
    if (view.role != Role::temporary && once != (view.role == Role::cached)) {
      throw RouteFault(cat(memory.name_of(view), once ? " is written only once"
                                                      : " is cached, but written on every run"));
    }
  }
}

void replay_step(const Step& step, RouteMemory& memory) {
  const Region& region = step.region;
  if (const Refusal fault = verify(region, memory.buffers())) throw RouteFault(*fault);
  if (step.plan) check_filter(region.head(), memory);
  check_races(region, memory);
  memory.poison_scratch(step);
  std::vector<std::vector<Loaded>> results(region.nodes.size());
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    std::vector<Loaded> inputs;
    for (const TensorView& input : node.inputs) {
      const auto producer = producer_of(region, i, input);
      Loaded& loaded = inputs.emplace_back(producer ? results[*producer][0] : memory.load(input));
      loaded.strides = broadcast_strides(loaded.dims, loaded.strides, input.dims);
      loaded.dims = input.dims;
      narrow(node, inputs.size() - 1, loaded.values);
    }
    for (std::size_t which = 0; which < node.outputs.size(); ++which)
      results[i].push_back(result_of(node, which, inputs, memory));
  }
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const TensorViews& outputs = region.nodes[i].outputs;
    for (std::size_t which = 0; which < outputs.size(); ++which) {
      if (region.stores(outputs[which])) memory.store(outputs[which], results[i][which].values);
    }
  }
  memory.poison_scratch(step);
}

}  // namespace

std::string replay(const Route& route, const TestTensors& tensors) {
  RouteMemory memory(route, tensors);
  std::vector<std::optional<Frequency>> written(route.buffers.size());
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    try {
      check_frequency(route.steps[i], written, memory);
      check_launch(launch_at(route.steps, i), memory);
      replay_step(route.steps[i], memory);
    } catch (const RouteFault& fault) {
      return cat("step ", i + 1, " (", title_of(route.steps[i].region), "): ", fault.what());
    }
  }
  return {};
}

}  // namespace cudnnkit::detail
