#include <memory>

#include "core/access.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "reference/definition.hpp"
#include "reference/evaluation.hpp"

namespace cudnnkit::detail {

Definition define(const Subgraph& op, const Application& application) {
  const SubgraphBody& body = *op.body;
  if (!body.decomposition)
    invalid("there is no reference for ", body.title, ", because ", body.lack, ".");
  const GraphData& graph = data_of(*body.decomposition);
  std::vector<Operand> inputs(graph.values.size());
  for (std::size_t i = 0; i < body.input_values.size(); ++i)
    inputs[Access::id(body.input_values[i])] = *application.operands[i];
  const auto evaluation = std::make_shared<const Evaluation>(graph, std::move(inputs), Allowance{},
                                                             Evaluation::Mode::dense);
  return {[evaluation, result = Access::id(body.output_values[application.result]),
           strides = packed.strides(application.dims)](const Dims& index) {
    return evaluation->at(result, offset_of(index, strides));
  }};
}

}  // namespace cudnnkit::detail
