#include "backend/attention_graph.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

OperationDraft AttentionGraph::single() const {
  const auto& gradients = given_.gradients_;
  require_cudnn(cat(check_.operation(), " as one operation, unlike AttentionBuilder,"),
                gradients             ? Version{9, 17, 0}
                : given_.key_lengths_ ? Version{9, 15, 0}
                                      : Version{9, 13, 1});
  const char* const stem = gradients ? "OPERATION_SDPA_BWD_" : "OPERATION_SDPA_FWD_";
  const auto attribute = [&](const char* name) {
    return AttributeName(cat("CUDNN_ATTR_", stem, name).c_str());
  };

  OperationDraft operation(cat("CUDNN_BACKEND_", stem, "DESCRIPTOR").c_str(), check_.operation());
  operation.reads(attribute("QDESC"), given_.q_)
      .reads(attribute("KDESC"), given_.k_)
      .reads(attribute("VDESC"), given_.v_)
      .reads(attribute("SCALEDESC"), fixed_number("scale", f32, 4, scale()));
  if (given_.key_lengths_)
    operation.reads(attribute("SEQ_LEN_QDESC"), given_.query_lengths_)
        .reads(attribute("SEQ_LEN_KVDESC"), given_.key_lengths_);
  if (given_.k_table_)
    operation.reads(attribute("PAGE_TABLE_KDESC"), given_.k_table_)
        .reads(attribute("PAGE_TABLE_VDESC"), given_.v_table_);
  if (!gradients)
    return operation.writes(attribute("ODESC"), given_.o_)
        .writes(attribute("STATSDESC"), given_.statistics_);
  return operation.reads(attribute("ODESC"), given_.o_)
      .reads(attribute("STATSDESC"), given_.statistics_)
      .reads(attribute("DODDESC"), gradients->d_o)
      .writes(attribute("DQDESC"), gradients->dq)
      .writes(attribute("DKDESC"), gradients->dk)
      .writes(attribute("DVDESC"), gradients->dv);
}

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

Operation SdpaBuilder::build() const {
  const detail::AttentionGraph graph(attention_);
  Operation operation = graph.single().finish(graph.is_paged() ? detail::Meaning{} : *this);
  graph.describe(operation, nullptr);
  return operation;
}

}  // namespace cudnnkit::backend
