#include <algorithm>
#include <cudnnkit/backend/operation_graph.hpp>
#include <map>

#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "backend/operation_state.hpp"
#include "backend/target_state.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"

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
  if (!detail::is_same(use.tensor, tensor)) {
    invalid("operation graph: ", named(use.tensor), " and ", named(tensor), " share the id ",
            tensor.id(), ", so cuDNN would take them for one tensor. Leave ids automatic.");
  }
  return use;
}

void check_uses(const std::vector<Operation>& operations) {
  Uses uses;
  for (const Tensor& tensor : detail::tensors_in(operations)) use_of(uses, tensor);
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
    const detail::TensorState& state = detail::state_of(use.tensor);
    if (state.transpose_of && uses.at(state.transpose_of->id()).written) {
      invalid("operation graph: ", named(*state.transpose_of),
              " is written here, so Tensor::transposed cannot read it. Use a ReshapeBuilder.");
    }
    const bool is_virtual = use.tensor.residence() == Residence::virtual_tensor;
    const bool needs_reader = state.use != detail::TensorUse::discarded;
    if ((!is_virtual && state.use == detail::TensorUse::usual) ||
        (use.written && (use.read || !needs_reader)))
      continue;
    invalid("operation graph: ", named(use.tensor),
            is_virtual ? " is virtual" : " is in the workspace", ", but no operation ",
            use.read ? "produces it. Add the one that does" : "reads it. Add the one that does",
            ", or give it memory.");
  }
}

void check_options(const Target& target, const detail::GraphRecipe& recipe) {
  const detail::GraphOptions& options = recipe.options;
  if (options.dynamic_shapes) detail::require({"dynamic_shapes", {9, 4, 0}});
  if (options.shared_memory &&
      (*options.shared_memory < 1 || *options.shared_memory > detail::max_int32))
    invalid("operation graph: shared_memory must be from 1 to 2^31 - 1 bytes, not ",
            *options.shared_memory, ".");
  if (options.kernel_cache && detail::attention_kind(recipe.operations)) {
    invalid(
        "operation graph: with a kernel cache, cuDNN gives wrong attention for a second length, "
        "and writes past the output. Build it once at the longest length, and use "
        "AttentionBuilder::lengths.");
  }
  if (!options.sm_count) return;
  const std::int64_t most =
      target.handle() ? detail::card_of(*target.handle()).multiprocessors : detail::max_int32;
  if (*options.sm_count < 1 || *options.sm_count > most)
    invalid("operation graph: sm_count must be from 1 to ", most, ", not ", *options.sm_count, ".");
}

}  // namespace

const Target& OperationGraph::target() const { return state_->target; }
const std::vector<Operation>& OperationGraph::operations() const {
  return state_->recipe.operations;
}
const std::vector<Tensor>& OperationGraph::bound_tensors() const { return state_->bound_tensors; }

std::int64_t OperationGraph::engine_count() const {
  return state_->refusal
             ? 0
             : descriptor().get<std::int64_t>(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
}

OperationGraph OperationGraphBuilder::build() const {
  if (operations_.empty()) invalid("operation graph: it has no operations. Add one before build.");
  const std::vector<Operation> all = detail::with_producers(operations_);
  check_uses(all);
  const detail::GraphRecipe recipe{detail::producers_first(all), options_};
  check_options(target_, recipe);
  OperationGraph graph = detail::graph_for(target_, recipe);
  if (options_.kernel_cache && !detail::state_of(graph).refusal)
    detail::join_kernel_cache(*options_.kernel_cache, graph);
  return graph;
}

}  // namespace cudnnkit::backend

namespace cudnnkit::detail {

backend::OperationGraph graph_for(const backend::Target& target, const GraphRecipe& recipe) {
  std::vector<backend::Descriptor> operations;
  for (const backend::Operation& operation : recipe.operations)
    operations.push_back(operation.descriptor());
  backend::Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, "operation graph");
  set_target(graph, target);
  if (recipe.options.dynamic_shapes) {
    graph.set(cudnn_value<cudnnBackendAttributeName_t>(
                  "CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED"),
              true);
  }
  OperationGraphState state{target, recipe, bound_tensors_in(recipe.operations), std::nullopt};
  for (const backend::Operation& operation : recipe.operations) {
    if (state_of(operation) != nullptr && !state_of(operation)->declined.empty())
      state.refusal =
          Error(ErrorKind::library_call, state_of(operation)->declined, CUDNN_STATUS_NOT_SUPPORTED);
  }
  if (recipe.options.shared_memory) add_need(graph, {"a limit on shared memory", {9, 28, 0}});
  try {
    if (!state.refusal) graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).finalize();
    if (const std::optional<Need>& unmet = state_of(graph).unmet)
      state.refusal = Error(ErrorKind::library_call, text_of(*unmet), CUDNN_STATUS_NOT_SUPPORTED);
  } catch (const Error& error) {
    // Only what a builder has checked is known to be valid.
    const auto is_raw = [](const backend::Operation& operation) {
      return state_of(operation) == nullptr;
    };
    if (!is_verdict(error.cudnn_status()) ||
        std::any_of(recipe.operations.begin(), recipe.operations.end(), is_raw))
      throw;
    state.refusal = error;
  }
  return Access::make<backend::OperationGraph>(
      graph, std::make_shared<const OperationGraphState>(std::move(state)));
}

}  // namespace cudnnkit::detail
