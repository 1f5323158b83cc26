#include "single_graph.hpp"

#include "core/text.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::bench {

using backend::Tensor;

backend::OperationGraph single_graph(const backend::Target& target, const Problem& problem) {
  std::vector<Tensor> tensors;
  for (const PlainTensor& plain : problem.tensors) {
    backend::TensorBuilder builder(plain.name, plain.type, plain.dims);
    if (!plain.node) builder.make_virtual();
    const auto id = static_cast<std::int64_t>(tensors.size() + 1);
    tensors.push_back(builder.strides(plain.strides).alignment(plain.alignment).id(id).build());
  }
  backend::OperationGraphBuilder graph(target);
  for (const PlainOperation& operation : problem.operations) {
    std::vector<Tensor> inputs;
    for (const std::size_t input : operation.inputs) inputs.push_back(tensors[input]);
    graph.add(operation.op->to_cudnn(inputs, {tensors[operation.output]}));
  }
  return graph.build();
}

backend::ExecutionPlan first_listed_plan(const backend::OperationGraph& graph,
                                         const Policy& policy) {
  const detail::GraphFacts facts = detail::facts_of(graph);
  for (const auto mode : {backend::HeuristicMode::a, backend::HeuristicMode::fallback}) {
    for (const auto& config :
         backend::HeuristicsBuilder(graph).mode(mode).unfiltered().build().configs()) {
      if (detail::objection(facts, detail::facts_of(config), policy)) continue;
      try {
        return backend::ExecutionPlanBuilder(config).unchecked().build();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::library_call) throw;
      }
    }
  }
  detail::fail(ErrorKind::no_route, "cuDNN lists no engine of this precision for the one graph");
}

}  // namespace cudnnkit::bench
