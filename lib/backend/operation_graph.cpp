#include <algorithm>
#include <cudnnkit/backend/operation_graph.hpp>
#include <map>

#include "backend/target_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {
namespace {

using detail::invalid;
using detail::named;

struct Use {
  Tensor tensor;
  bool read = false;
  bool written = false;
};
using Uses = std::map<std::int64_t, Use>;

Use& use_of(Uses& uses, const Tensor& tensor) {
  Use& use = uses.try_emplace(tensor.id(), Use{tensor}).first->second;
  if (use.tensor.raw() != tensor.raw()) {
    invalid("operation graph: ", named(use.tensor), " and ", named(tensor), " share the id ",
            tensor.id(), ", so cuDNN would take them for one tensor. Leave ids automatic.");
  }
  return use;
}

Uses check_uses(const std::vector<Operation>& operations) {
  Uses uses;
  for (const Operation& operation : operations) {
    for (const Tensor& input : operation.inputs()) use_of(uses, input).read = true;
    for (const Tensor& output : operation.outputs()) {
      if (std::exchange(use_of(uses, output).written, true)) {
        invalid("operation graph: two operations write ", named(output),
                ". Give each its own output tensor.");
      }
    }
  }
  for (const auto& [id, use] : uses) {
    if (use.tensor.residence() != Residence::virtual_tensor || (use.read && use.written)) continue;
    invalid("operation graph: ", named(use.tensor), " is virtual, but no operation ",
            use.read ? "produces it. Add the one that does" : "reads it. Add the one that does",
            ", or give it memory.");
  }
  return uses;
}

// Producers before consumers.
std::vector<Operation> in_order(std::vector<Operation> waiting, Uses uses) {
  const auto is_pending = [&](const Tensor& tensor) { return uses.at(tensor.id()).written; };
  std::vector<Operation> ordered;
  while (!waiting.empty()) {
    const auto ready =
        std::find_if(waiting.begin(), waiting.end(), [&](const Operation& operation) {
          return std::none_of(operation.inputs().begin(), operation.inputs().end(), is_pending);
        });
    if (ready == waiting.end()) {
      const std::vector<Tensor>& inputs = waiting.front().inputs();
      invalid(
          "operation graph: ", named(*std::find_if(inputs.begin(), inputs.end(), is_pending)),
          " waits on a cycle. To work in place, build two tensors and bind one pointer to both.");
    }
    for (const Tensor& output : ready->outputs()) uses.at(output.id()).written = false;
    ordered.push_back(*ready);
    waiting.erase(ready);
  }
  return ordered;
}

}  // namespace

struct OperationGraph::Contents {
  Target target;
  std::vector<Operation> operations;
  std::vector<Tensor> bound_tensors;
};

OperationGraph::OperationGraph(const Descriptor& descriptor,
                               std::shared_ptr<const Contents> contents)
    : Object(descriptor), contents_(std::move(contents)) {}

const Target& OperationGraph::target() const { return contents_->target; }

const std::vector<Operation>& OperationGraph::operations() const { return contents_->operations; }

const std::vector<Tensor>& OperationGraph::bound_tensors() const {
  return contents_->bound_tensors;
}

std::int64_t OperationGraph::engine_count() const {
  return descriptor().get<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
}

OperationGraph OperationGraphBuilder::build() const {
  if (operations_.empty()) invalid("operation graph: it has no operations. Add one before build.");
  const Uses uses = check_uses(operations_);
  OperationGraph::Contents contents{target_, in_order(operations_, uses), {}};
  for (const auto& [id, use] : uses) {
    if (use.tensor.residence() != Residence::virtual_tensor)
      contents.bound_tensors.push_back(use.tensor);
  }

  std::vector<Descriptor> operations;
  for (const Operation& operation : contents.operations)
    operations.push_back(operation.descriptor());
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, "operation graph");
  detail::set_target(graph, target_);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).finalize();
  return {graph, std::make_shared<const OperationGraph::Contents>(std::move(contents))};
}

}  // namespace cudnnkit::backend
