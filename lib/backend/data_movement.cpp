#include <algorithm>
#include <cudnnkit/backend/data_movement.hpp>
#include <set>

#include "backend/operation_draft.hpp"
#include "core/strides.hpp"

namespace cudnnkit::backend {

using detail::named;

ReshapeBuilder::ReshapeBuilder(const Tensor& x, const Dims& dims)
    : ReshapeBuilder(x, detail::Checks("reshape").output({}, dims, "", x.type())) {
  if (!detail::same_places(x.dims(), x.strides(), packed.strides(x.dims()))) logical();
}

Operation ReshapeBuilder::build() const {
  const detail::Checks check("reshape");
  if (element_count(x_.dims()) != element_count(y_.dims())) {
    check.refuse(named(x_), " has ", element_count(x_.dims()), " elements but ", named(y_), " has ",
                 element_count(y_.dims()), ". They must be equal.");
  }
  detail::OperationDraft operation("RESHAPE", "reshape", {9, 0, 0});
  operation.reads("XDESC", x_).writes("YDESC", y_);
  if (order_ == Order::memory) return operation.finish(*this);
  return operation.needs("a logical reshape", {9, 22, 0})
      .set_as("MODE", "CUDNN_TYPE_RESHAPE_MODE",
              {detail::cudnn_value<std::int32_t>("CUDNN_RESHAPE_LOGICAL")})
      .finish_or_decline(*this);
}

Operation TransposeBuilder::build() const {
  const detail::Checks check("transpose");
  const Dims axes = detail::iota(x_.dims().size());
  if (!std::is_permutation(order_.begin(), order_.end(), axes.begin(), axes.end()))
    check.refuse("the order ", order_, " must name each axis of ", named(x_),
                 " once, counting from 0.");
  const Dims dims = detail::permuted(x_.dims(), order_);
  return detail::OperationDraft("TRANSPOSE", check.operation(), {9, 22, 0})
      .set("PERMUTATION", order_)
      .reads("XDESC", x_)
      .writes("YDESC",
              check.output(y_, dims, detail::cat(named(x_), " in the order ", order_), x_.type()))
      .finish_or_decline(*this);
}

Operation SliceBuilder::build() const {
  const detail::Checks check("slice");
  Dims begins = detail::filled(x_.dims().size(), 0);
  Dims ends = x_.dims();
  Dims steps = detail::filled(x_.dims().size(), 1);
  Dims dims = x_.dims();
  std::set<std::size_t> named_axes;
  for (const Range& range : ranges_) {
    const std::size_t axis = detail::resolve_axis("slice", named(x_), range.axis);
    if (!named_axes.insert(axis).second) check.refuse("axis ", axis, " has two ranges. Keep one.");
    if (range.begin < 0 || range.end <= range.begin || range.end > dims[axis] || range.step < 1) {
      check.refuse(range.begin, " to ", range.end, " in steps of ", range.step,
                   " does not fit axis ", axis, " of ", named(x_),
                   ". It needs 0 <= begin < end <= ", dims[axis], ", and a step of 1 or more.");
    }
    begins[axis] = range.begin;
    ends[axis] = range.end;
    steps[axis] = range.step;
    dims[axis] = (range.end - range.begin - 1) / range.step + 1;
  }
  return detail::OperationDraft("SLICE", check.operation(), {9, 22, 0})
      .set("START_INDICES", begins)
      .set("LIMIT_INDICES", ends)
      .set("STRIDES", steps)
      .reads("XDESC", x_)
      .writes("YDESC",
              check.output(y_, dims, detail::cat("its ranges of ", named(x_)), x_.type(), x_))
      .finish_or_decline(*this);
}

Operation ConcatBuilder::build() const {
  const detail::Checks check("concat");
  std::vector<detail::Named> parts;
  for (const Tensor& part : parts_) parts.push_back(named(part));
  const Dims dims = detail::concat_result(parts, axis_);
  const Tensor y = check.output(y_, dims, "its parts", parts_[0].type(), parts_[0]);
  if (in_place_ >= parts_.size())
    check.refuse("in_place is ", *in_place_, ", but the ", parts_.size(), " parts count from 0.");

  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR, "concat");
  operation.set(CUDNN_ATTR_OPERATION_CONCAT_AXIS, detail::resolve_axis("concat", named(y), axis_));
  if (in_place_) operation.set(CUDNN_ATTR_OPERATION_CONCAT_INPLACE_INDEX, *in_place_);
  return operation.reads_all(CUDNN_ATTR_OPERATION_CONCAT_INPUT_DESCS, parts_)
      .writes(CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC, y)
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
