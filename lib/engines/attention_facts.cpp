
#include "backend/graph_state.hpp"
#include "backend/tensor_state.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Operation;
using backend::Tensor;

// `keys` may be transposed.
void add_head_facts(AttentionFacts& attention, const Dims& queries, const Dims& keys) {
  attention.head_size = queries[queries.size() - 1];
  attention.most_batch = std::max(queries[0], queries[1]);
  attention.shares_keys = queries.size() == 4 && queries[1] != keys[1];
}

void add_single_facts(GraphFacts& facts, const Operation& operation) {
  const std::vector<Tensor>& inputs = operation.inputs();
  if (inputs.size() < 2 || inputs[0].dims().size() != 4 || inputs[1].dims().size() != 4) return;
  facts.operand_type = inputs[0].type();
  facts.attention.is_one_operation = true;
  add_head_facts(facts.attention, inputs[0].dims(), inputs[1].dims());
  facts.attention.queries = inputs[0].dims()[2];
  facts.attention.keys = inputs[1].dims()[2];
  facts.attention.has_lengths = facts.stored_types.count(DataType::int32) > 0;
  for (const Tensor& output : operation.outputs())
    facts.attention.mixes_types |= output.dims()[3] > 1 && output.type() != facts.operand_type;
}

// The tensor in memory that a matmul's result ends in, through any sum over heads or conversion.
Tensor final_result(const std::vector<Operation>& operations, const Tensor& result) {
  for (const Operation& operation : operations) {
    if (operation.inputs().size() == 1 && position_of(result, operation.inputs()) &&
        !operation.outputs().empty())
      return operation.outputs()[0];
  }
  return result;
}

void add_descriptor_facts(GraphFacts& facts, const std::vector<Operation>& operations) {
  AttentionFacts& attention = facts.attention;
  for (const Operation& operation : operations) {
    if (operation.kind() == facts.leader) return add_single_facts(facts, operation);
    if (operation.kind() != OperationKind::matmul || operation.inputs().size() < 2 ||
        operation.outputs().empty())
      continue;
    const Tensor& result = operation.outputs()[0];
    const Dims& dims = result.dims();
    // The first matmul gives the scores.
    if (attention.keys == 0) {
      facts.operand_type = operation.inputs()[0].type();
      add_head_facts(attention, operation.inputs()[0].dims(), operation.inputs()[1].dims());
      attention.queries = dims[dims.size() - 2];
      attention.keys = dims[dims.size() - 1];
      attention.has_lengths = operation.inputs().size() > 2;
    }
    const Tensor last = final_result(operations, result);
    if (last.residence() != backend::Residence::device) continue;
    attention.mixes_types |= last.type() != facts.operand_type && !is_fp8(facts.operand_type);
    attention.adds_atomically |=
        result.residence() == backend::Residence::device && !is_same(result, last);
  }
}

}  // namespace

void add_attention_facts(GraphFacts& facts, const std::vector<Operation>& operations) {
  add_descriptor_facts(facts, operations);
  AttentionTraits& traits = facts.attention.traits;
  traits.may_read_hidden_keys = facts.attention.has_lengths;
  for (const Operation& operation : operations) {
    if (const OperationState* const state = state_of(operation);
        state != nullptr && state->attention)
      traits = *state->attention;
  }
}

}  // namespace cudnnkit::detail
