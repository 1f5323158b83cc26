#include "exec/check_step.hpp"

#include <algorithm>

#include "check/judge.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/device.hpp"
#include "engines/engine_search.hpp"
#include "ops/cast.hpp"
#include "ops/conv.hpp"
#include "ops/store.hpp"

namespace cudnnkit::detail {
namespace {

// Adds a value with a buffer of its own, and returns `view` on that buffer.
TensorView add_value(GraphData& graph, ValueKind kind, TensorView view, Buffer buffer) {
  if (in_memory(view.role)) {
    view.buffer_alignment = alignment_of(view);
    view.offset = 0;
    view.role = kind == ValueKind::result ? Role::temporary : Role::user;
    buffer.bytes = static_cast<std::size_t>(span(view.dims, view.strides)) * size_of(view.type);
  }
  view.buffer = graph.values.size();
  graph.ir.buffers.push_back({buffer.name, view.role, buffer.bytes, view.buffer, 0, buffer.value});
  GraphValue& value = graph.values.emplace_back(GraphValue{kind, view, std::nullopt});
  if (kind == ValueKind::result || kind == ValueKind::output)
    value.producer = graph.ir.nodes.size();
  return view;
}

// A step rounds each result to its type, which in a graph takes a cast.
TensorView rounded_result(GraphData& graph, const TensorView& result) {
  TensorView rounded = add_value(graph, ValueKind::result, result, graph.ir.buffers[result.buffer]);
  graph.ir.nodes.push_back({std::make_shared<Cast>(result.type), {result}, {rounded}});
  return rounded;
}

ValueKind kind_of(const TensorView& read) {
  if (in_memory(read.role)) return ValueKind::input;
  return read.role == Role::scalar ? ValueKind::scalar : ValueKind::literal;
}

Verdict run_and_judge(const IsolatedStep& isolated, const backend::Handle& handle,
                      const MemorySource& memory, GlueLoader& loader) {
  const GraphData& graph = isolated.graph;
  const TestTensors tensors(graph, memory, 1, {}, short_period);
  const GuardedMemory workspace(memory, isolated.step.scratch_bytes(), workspace_alignment);
  Frame frame(graph.ir.buffers);
  frame.workspace = reinterpret_cast<char*>(workspace.data());
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    frame.addresses[id] = static_cast<char*>(tensors.pointers()[id]);
    if (graph.values[id].kind == ValueKind::scalar) frame.numbers[id] = tensors.scalars()[id];
  }
  const LinkedStep linked(isolated.step, loader);
  LinkedStep::Arguments arguments = linked.new_arguments();
  linked.bind(frame, arguments);
  try {
    linked.launch(frame, arguments, handle.raw(), memory.stream);
  } catch (const Error& error) {
    // Glue launches anywhere, so a failure says nothing of the kernel.
    if (error.kind() != ErrorKind::library_call || !isolated.step.cublas) throw;
    return failure(cat("it would not launch: ", brief_reason(error)));
  }
  if (const std::string overrun = workspace.overrun(); !overrun.empty())
    return failure(cat("its workspace ", overrun));
  return judge(graph, tensors, isolated.options);
}

}  // namespace

Refusal obstacle_to_checking(const Region& region) {
  if (isolation_of(region) == Isolation::repair) return "it writes only the results that are NaN";
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    if (has_empty_tensor(node)) return "it has a tensor with no elements";
    for (const TensorView& input : node.inputs) {
      const std::optional<std::size_t> producer = producer_of(region, i, input);
      if (input.role == Role::position || is_wide_integer(input.type))
        return "its integers may be lengths or indices, for which random numbers are not safe";

      if (producer && node.family() != Family::elementwise &&
          input.dims != region.nodes[*producer].outputs[0].dims)
        return "it reduces a result that it has broadcast";
    }
  }
  return std::nullopt;
}

IsolatedStep isolate(const Step& step, const Buffers& buffers) {
  IsolatedStep isolated{{}, step, {}};
  GraphData& graph = isolated.graph;
  Region& region = isolated.step.region;
  isolated.step.scratch_offset = 0;
  isolated.step.frequency = Frequency::every_run;
  region.forwarded.clear();

  std::vector<std::pair<TensorView, TensorView>> reads;  // Each as it was, and as it is now.
  std::vector<TensorView> results;                       // Each node's first, in the graph.
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    Node& launched = region.nodes[i];
    Node meaning = launched;
    for (std::size_t k = 0; k < launched.inputs.size(); ++k) {
      TensorView& input = launched.inputs[k];
      if (const std::optional<std::size_t> producer = producer_of(step.region, i, input)) {
        const TensorView& made = region.nodes[*producer].outputs[0];
        input = {made.buffer, made.role,  input.type,   made.buffer_alignment,
                 0,           input.dims, input.strides};
        meaning.inputs[k] = rounded_result(graph, results[*producer]);
        continue;
      }
      auto known = std::find_if(reads.begin(), reads.end(),
                                [&](const auto& read) { return same_view(read.first, input); });
      if (known == reads.end())
        known = reads.insert(
            known, {input, add_value(graph, kind_of(input), input, buffers[input.buffer])});
      meaning.inputs[k] = input = known->second;
    }
    for (TensorView& output : meaning.outputs) {
      output.strides = packed.strides(output.dims);
      output = add_value(graph, ValueKind::result, output, buffers[output.buffer]);
    }
    results.push_back(meaning.outputs[0]);
    graph.ir.nodes.push_back(meaning);
    for (std::size_t k = 0; k < launched.outputs.size(); ++k) {
      TensorView& output = launched.outputs[k];
      if (step.region.stores(output)) {
        output = add_value(graph, ValueKind::output, output, buffers[output.buffer]);
        graph.ir.nodes.push_back({std::make_shared<Store>(), {meaning.outputs[k]}, {output}});
      } else {
        region.forwarded.push_back(output.buffer = meaning.outputs[k].buffer);
        output.role = Role::temporary;
      }
    }
  }
  isolated.options = quick_options(region.head().precision);
  return isolated;
}

std::optional<Verdict> check_step(const Step& step, const Buffers& buffers,
                                  const backend::Handle& handle,
                                  const std::shared_ptr<Allocator>& allocator, GlueLoader& loader) {
  if (Refusal obstacle = obstacle_to_checking(step.region))
    return Verdict{Verdict::Outcome::skipped, 0, 0, std::move(*obstacle)};
  if (is_capturing(handle.stream())) return std::nullopt;
  try {
    return run_and_judge(isolate(step, buffers), handle, {allocator, handle.stream()}, loader);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return std::nullopt;
  }
}

}  // namespace cudnnkit::detail
