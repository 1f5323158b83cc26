#include "backend/attention_graph.hpp"
#include "backend/graph_state.hpp"
#include "backend/tensor_state.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Operation;
using backend::Tensor;

constexpr Version with_most_options{9, 21, 0};

ScoreModification modification_by(const backend::ScoreModifier& modifier, const Tensor& scores,
                                  const Checks& check) {
  ScoreModification modification{scores, modifier(scores), {}};
  if (const std::optional<Operation>& last = state_of(modification.modified).producer)
    modification.operations = producers_first(with_producers({*last}));
  check.sizes_like(modification.modified, scores);
  for (const Operation& operation : modification.operations) {
    if (operation.kind() != OperationKind::pointwise &&
        operation.kind() != OperationKind::band_mask)
      check.refuse("modify_scores may use only PointwiseBuilder and BandMaskBuilder.");
    check.residence(operation.outputs()[0], backend::Residence::virtual_tensor);
  }
  if (!position_of(scores, tensors_in(modification.operations)))
    check.refuse(
        "modify_scores must return the result of operations on the scores that it is given.");
  return modification;
}

}  // namespace

// All that happens to the scores is a graph within the operation.
std::optional<ScoreModification> AttentionGraph::add_score_graph(OperationDraft& operation) {
  const Tensor scaled =
      backend::TensorBuilder("scores", compute_type(given_.q.type()), score_dims())
          .make_virtual()
          .build();
  std::optional<ScoreModification> modification;
  if (given_.modifier) {
    modification = modification_by(given_.modifier, scaled, check_);
    operations_ = modification->operations;
  }
  Tensor scores = biased(modification ? modification->modified : scaled);
  const auto hide = [&](backend::BandMaskBuilder mask) {
    mask.corner(given_.causal.value());
    if (given_.causal == Corner::bottom_right && given_.key_lengths)
      mask.lengths(given_.query_lengths.value(), *given_.key_lengths);
    scores = operations_.emplace_back(mask.build()).outputs()[0];
  };
  if (given_.causal) hide(backend::BandMaskBuilder::causal(scores, given_.lookahead));
  if (given_.window) hide(backend::BandMaskBuilder::window(scores, *given_.window));
  if (operations_.empty()) return modification;

  std::vector<backend::Descriptor> descriptors;
  for (const Operation& each : operations_) descriptors.push_back(each.descriptor());
  backend::Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, "score graph");
  add_need(graph, {"SDPA with a mask, a bias or other changes to its scores", with_most_options});
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, descriptors).finalize();
  operation.set("SUBGRAPH", graph)
      .set("SUBGRAPH_INPUT_UID", scaled.id())
      .set("SUBGRAPH_OUTPUT_UID", scores.id());
  for (const Tensor& tensor : tensors_in(operations_)) {
    if (!is_same(tensor, scaled) && !is_written(operations_, tensor)) operation.also_reads(tensor);
  }
  return modification;
}

// More than natural statistics takes a softmax operation within it.
void AttentionGraph::add_softmax(OperationDraft& operation) const {
  if (!given_.sinks && !given_.maxima && !given_.sums && given_.log_base == backend::LogBase::e) {
    operation.writes("STATSDESC", given_.statistics);
    return;
  }
  backend::SoftmaxBuilder builder(
      backend::TensorBuilder("scores", compute_type(given_.q.type()), score_dims())
          .make_virtual()
          .build());
  if (given_.sinks) {
    builder.sinks(*given_.sinks);
    operation.also_reads(*given_.sinks);
  }
  if (given_.statistics) builder.statistics(*given_.statistics);
  if (given_.maxima) builder.maxima(*given_.maxima);
  if (given_.sums) builder.sums(*given_.sums);
  const Operation softmax = builder.log_base(given_.log_base).build();
  operation.needs("SDPA with sinks, maxima or sums", with_most_options)
      .set("SOFTMAX_DESC", softmax.descriptor());
  for (std::size_t i = 1; i < softmax.outputs().size(); ++i)
    operation.also_writes(softmax.outputs()[i]);
}

void AttentionGraph::add_forward_options(OperationDraft& operation) const {
  if (given_.k_table)
    operation.reads("PAGE_TABLE_KDESC", given_.k_table).reads("PAGE_TABLE_VDESC", given_.v_table);
  operation.writes("ODESC", given_.o);
  add_softmax(operation);
  operation.writes("DROPOUT_RNG_DUMP_DESC", given_.dropout_mask);
  if (given_.block_mask)
    operation.needs("a block mask", {9, 14, 0}).reads("BLOCK_MASK_DESC", given_.block_mask);
  if (given_.multiply_adds == AttentionSettings::MultiplyAdds::unfused)
    operation.needs("unfused_multiply_adds", {9, 22, 0}).set("UNFUSE_FMA", true);
  if (given_.compute_type)
    operation.needs("a compute type for SDPA", {9, 29, 0})
        .set("COMP_TYPE", to_cudnn(*given_.compute_type));
  if (const auto& fp8 = given_.fp8) {
    operation.needs("SDPA in FP8", {9, 25, 0})
        .reads("DESCALE_QDESC", fp8->descale_q)
        .reads("DESCALE_KDESC", fp8->descale_k)
        .reads("DESCALE_VDESC", fp8->descale_v)
        .reads("SCALE_SDESC", fp8->scale_weights)
        .reads("DESCALE_SDESC", fp8->descale_weights)
        .reads("SCALE_ODESC", fp8->scale_o)
        .writes("AMAX_ODESC", fp8->largest_o)
        .writes("AMAX_SDESC", fp8->largest_weight);
  }
}

void AttentionGraph::add_backward_options(OperationDraft& operation) const {
  const backend::AttentionGradients& gradients = given_.gradients.value();
  if (given_.dropout_mask)
    check_.refuse("only the forward pass of SDPA writes ", named(*given_.dropout_mask), ".");
  operation.reads("ODESC", given_.o)
      .reads("STATSDESC", given_.statistics)
      .reads("DODDESC", gradients.d_o)
      .writes("DQDESC", gradients.dq)
      .writes("DKDESC", gradients.dk)
      .writes("DVDESC", gradients.dv);
  if (given_.sinks) {
    operation.needs("SDPA with sinks", with_most_options)
        .reads("SINK_DESC", given_.sinks)
        .writes("DSINK_DESC", given_.sinks_gradient);
  }
  if (given_.bias_gradient)
    operation.needs("the gradient of a bias in SDPA", {9, 28, 0})
        .writes("DBIAS_DESC", given_.bias_gradient);
  // cuDNN refuses a total for a tensor that is not ragged.
  const auto& totals = given_.most_in_total;
  if (totals && given_.q.ragged_offsets() != nullptr)
    operation.needs("most_in_total", with_most_options).set("MAX_TOTAL_SEQ_LEN_Q", totals->queries);
  if (totals && given_.k.ragged_offsets() != nullptr)
    operation.needs("most_in_total", with_most_options).set("MAX_TOTAL_SEQ_LEN_KV", totals->keys);
}

Operation AttentionGraph::single() {
  const bool is_forward = !given_.gradients;
  const bool are_totals = given_.lengths == AttentionSettings::Lengths::cumulative;
  if (are_totals && given_.slopes && given_.causal == Corner::bottom_right)
    check_.refuse("ALiBi at the bottom right takes lengths, and not cumulative_lengths.");
  OperationDraft operation(is_forward ? "SDPA_FWD" : "SDPA_BWD", check_.operation(),
                           is_forward ? Version{9, 13, 1} : Version{9, 17, 0});
  operation.reads("QDESC", given_.q)
      .reads("KDESC", given_.k)
      .reads("VDESC", given_.v)
      .reads("SCALEDESC", fixed_number("scale", f32, 4, scale()));
  if (are_totals) {
    operation.needs("cumulative lengths", {9, is_forward ? 24 : 28, 0})
        .reads("CU_SEQ_LEN_QDESC", given_.query_lengths)
        .reads("CU_SEQ_LEN_KVDESC", given_.key_lengths);
  } else if (given_.key_lengths) {
    operation.needs("SDPA with lengths", {9, 15, 0})
        .reads("SEQ_LEN_QDESC", given_.query_lengths)
        .reads("SEQ_LEN_KVDESC", given_.key_lengths);
  }
  if (given_.dropout > 0) {
    operation.needs("SDPA with dropout", is_forward ? with_most_options : Version{9, 28, 0})
        .set("DROPOUT_PROBABILITY", static_cast<float>(given_.dropout))
        .reads("DROPOUT_SEED_DESC", given_.seed)
        .reads("DROPOUT_OFFSET_DESC", given_.offset);
  }
  is_forward ? add_forward_options(operation) : add_backward_options(operation);
  Sdpa meaning{given_, add_score_graph(operation)};
  meaning.settings.modifier = nullptr;  // What it refers to may not last.
  Operation built = operation.finish_or_decline(
      std::move(meaning), given_.compute_type.value_or(compute_type(given_.q.type())));
  describe(built, nullptr);
  return built;
}

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

Operation SdpaBuilder::build() const { return detail::AttentionGraph(settings_).single(); }

}  // namespace cudnnkit::backend
