#include <cudnnkit/backend/data_movement.hpp>

#include "backend/operation_draft.hpp"

namespace cudnnkit::backend {

using detail::named;

Operation ReshapeBuilder::build() const {
  const detail::Checks check("reshape");
  if (element_count(x_.dims()) != element_count(y_.dims())) {
    check.refuse(named(x_), " has ", element_count(x_.dims()), " elements but ", named(y_), " has ",
                 element_count(y_.dims()), ". They must be equal.");
  }
  return detail::OperationDraft(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, "reshape")
      .reads(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x_)
      .writes(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, y_)
      .finish(*this);
}

Operation ConcatBuilder::build() const {
  const detail::Checks check("concat");
  std::vector<detail::Named> parts;
  for (const Tensor& part : parts_) parts.push_back(named(part));
  check.sizes(y_, detail::concat_result(parts, axis_), "its parts");
  if (in_place_ >= parts_.size())
    check.refuse("in_place is ", *in_place_, ", but the ", parts_.size(), " parts count from 0.");

  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR, "concat");
  operation.set(CUDNN_ATTR_OPERATION_CONCAT_AXIS, detail::resolve_axis("concat", named(y_), axis_));
  if (in_place_) operation.set(CUDNN_ATTR_OPERATION_CONCAT_INPLACE_INDEX, *in_place_);
  return operation.reads_all(CUDNN_ATTR_OPERATION_CONCAT_INPUT_DESCS, parts_)
      .writes(CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC, y_)
      .finish(*this);
}

Operation SignalBuilder::build() const {
  const detail::Checks check("signal");
  check.counts(flag_, DataType::int64, flag_.dims().size(), 1, "the flag");
  check.sizes_like(y_, x_);
  check.same_type(x_, y_);
  return detail::OperationDraft(CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR, "signal")
      .set(CUDNN_ATTR_OPERATION_SIGNAL_MODE, mode_)
      .set(CUDNN_ATTR_OPERATION_SIGNAL_VALUE, value_)
      .reads(CUDNN_ATTR_OPERATION_SIGNAL_XDESC, x_)
      .reads(CUDNN_ATTR_OPERATION_SIGNAL_FLAGDESC, flag_)
      .writes(CUDNN_ATTR_OPERATION_SIGNAL_YDESC, y_)
      .finish();
}

}  // namespace cudnnkit::backend
