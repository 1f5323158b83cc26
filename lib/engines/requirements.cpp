#include "core/names.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {

std::optional<std::string> requirement_of(const GraphFacts& graph) {
  const int sm = sm_number(graph.card);
  const auto needs = [&](const std::string& what, const char* architecture, int from) {
    return cat("cuDNN has engines for ", what, " from ", architecture, " (sm_", from,
               ") on, and this card is sm_", sm, ".");
  };
  if ((graph.has(OperationKind::quantize) || graph.has(OperationKind::dequantize)) && sm < 100)
    return needs("block scaling", "Blackwell", 100);
  if (graph.stored_types.count(DataType::fp4_e2m1) > 0 && sm < 100)
    return needs("FP4", "Blackwell", 100);
  if (is_fp8(graph.operand_type) && sm < 89) return needs("FP8", "Ada", 89);
  if (graph.has(OperationKind::grouped_matmul) && sm < 90)
    return needs("a grouped matmul", "Hopper", 90);
  if (graph.leader == OperationKind::matmul && graph.operand_type == DataType::int8 && sm < 75)
    return needs("an int8 matmul", "Turing", 75);
  if (is_attention(graph.leader)) {
    if (sm < 80) return needs("attention", "Ampere", 80);
    return "Fused attention wants f16 or bf16 in and out, and head sizes that are multiples of 8 "
           "with stride 1.";
  }
  if (graph.norm == CUDNN_GROUP_NORM) return "cuDNN has no engine for a group norm.";
  if (graph.norm == CUDNN_BATCH_NORM && graph.infers)
    return "cuDNN has no engine for a batch norm in inference.";
  if (graph.norm == CUDNN_BATCH_NORM && sm < 80) return needs("a batch norm", "Ampere", 80);
  if (graph.norm)
    return "Norm engines want f16, bf16 or f32 with no gaps, the normalized axes of a layer norm "
           "last, and channels in whole 16-byte rows.";
  for (const OperationKind kind :
       {OperationKind::channel_sums, OperationKind::batch_norm_weights}) {
    if (!graph.has(kind)) continue;
    return sm < 80 ? needs(name_of(kind), "Ampere", 80)
                   : cat("cuDNN runs ", name_of(kind),
                         " only after a 16-bit channels_last convolution.");
  }
  for (const OperationKind kind :
       {OperationKind::random, OperationKind::paged_load, OperationKind::reshape}) {
    if (graph.has(kind))
      return cat("cuDNN runs ", name_of(kind), " only inside attention, from Ampere (sm_80) on.");
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
