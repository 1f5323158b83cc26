#include "backend/operation_draft.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {

Operation MatmulBuilder::build() const {
  const detail::Named a = detail::named(a_);
  const detail::Named b = detail::named(b_);
  const detail::Checks check("matmul");
  detail::Named repeated = b;
  if (shares_heads_) {
    check.rank(a_, 4, "batch, heads, rows and columns");
    check.rank(b_, 4, "batch, heads, rows and columns");
    if (a.dims[1] % b.dims[1] != 0)
      check.refuse("the ", b.dims[1], " heads of ", b, " must divide the ", a.dims[1], " of ", a,
                   ".");
    repeated.dims[1] = a.dims[1];
  }
  const DataType sums = detail::product_compute_type(a_, b_, c_);
  const Tensor result =
      check.output(c_, detail::matmul_result(a, repeated), detail::cat(a, " and ", b), sums);
  const detail::Named c = detail::named(result);
  check.same_type(a_, b_);
  for (const detail::Named* tensor : {&a, &b, &c}) {
    if (tensor->dims.size() >= 3 && tensor->dims.size() == c.dims.size()) continue;
    detail::invalid(
        "matmul: ", *tensor, " has rank ", tensor->dims.size(),
        ", but cuDNN needs a batch size first, and one rank for all three. Use the sizes ",
        detail::inserted(tensor->dims, 0, 1), ", or cudnnkit::matmul, which takes any rank.");
  }

  for (const std::optional<Tensor>& counts : {rows_, columns_, depth_}) {
    check.counts(counts, DataType::int32, c.dims.size(), c.dims[0], "each entry of the batch");
  }

  const DataType compute = compute_type_.value_or(sums);
  Descriptor settings(CUDNN_BACKEND_MATMUL_DESCRIPTOR, "matmul settings");
  detail::add_need(settings, detail::need_of(compute));
  settings.set(CUDNN_ATTR_MATMUL_COMP_TYPE, detail::to_cudnn(compute)).finalize();
  return detail::OperationDraft(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, "matmul")
      .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings)
      .reads(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a_)
      .reads(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b_)
      .writes(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result)
      .reads(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, rows_)
      .reads(CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, columns_)
      .reads(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, depth_)
      .finish(*this, compute);
}

}  // namespace cudnnkit::backend
