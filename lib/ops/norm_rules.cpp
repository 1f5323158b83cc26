#include "ops/norm_rules.hpp"

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

namespace {

NormDims layer_dims(const std::string& operation, const Named& x, const Norm& norm) {
  NormDims dims{x.dims, filled(x.dims.size(), 1), {}};
  std::vector<bool> named(x.dims.size());
  for (const std::int64_t given : norm.axes().value_or(Dims{-1})) {
    const std::size_t axis = resolve_axis(operation, x, given);
    if (named[axis])
      invalid(operation, ": the axes ", *norm.axes(), " name axis ", axis, " twice.");
    named[axis] = true;
  }
  for (std::size_t axis = 0; axis < named.size(); ++axis) {
    if (named[axis]) dims.statistics[axis] = 1;
    if (named[axis] || (axis == 0 && norm.mode() == NormMode::adaptive_layer))
      dims.vector.push_back(dims.parameters[axis] = x.dims[axis]);
  }
  return dims;
}

NormDims channel_dims(const std::string& operation, const Named& x, const Norm& norm) {
  if (x.dims.size() < 2)
    invalid(operation, ": ", x, " needs rank 2 or more: samples, channels, then any other axes.");
  if (norm.mode() == NormMode::group && !norm.groups())
    invalid(operation, ": nothing says how many groups ", x, " has. Set Norm::groups.");
  return {channel_statistics(operation, norm.mode(), x, norm.groups().value_or(1)),
          per_channel(x.dims),
          {x.dims[1]}};
}

}  // namespace

NormDims norm_dims(const NodeDraft& draft, std::size_t x, const Norm& norm) {
  const std::string& operation = draft.operation();
  const Named data = draft.named(x);
  const bool has_axes = norm.mode() == NormMode::layer || norm.mode() == NormMode::rms ||
                        norm.mode() == NormMode::adaptive_layer;
  if (norm.axes() && !has_axes)
    invalid(operation, ": only a layer or RMS norm has axes. Leave them out.");
  if (norm.groups() && norm.mode() != NormMode::group)
    invalid(operation, ": only a group norm has groups. Leave them out.");
  check_epsilon(operation, norm.epsilon());
  // Its kernels cut up to two axes in two.
  if (data.dims.size() > Dims::max_rank - 2)
    invalid(operation, ": the rank of ", data, " is past the limit of ", Dims::max_rank - 2,
            ". Merge some axes with reshape.");
  const NormDims dims =
      has_axes ? layer_dims(operation, data, norm) : channel_dims(operation, data, norm);
  if (element_count(data.dims) == 0 && element_count(dims.statistics) > 0)
    invalid(operation, ": ", data, " has no elements to take each statistic over.");
  return dims;
}

Dims parameter_dims(Graph& graph, const std::string& operation, const Value& x,
                    const Value& parameter, const NormDims& dims) {
  const NodeDraft draft(graph, operation, {x, parameter});
  const Dims& given = parameter.dims();
  if (given == dims.vector) return dims.parameters;
  bool broadcasts = given.size() == x.dims().size();
  for (std::size_t axis = 0; broadcasts && axis < given.size(); ++axis)
    broadcasts = given[axis] == 1 || given[axis] == x.dims()[axis];
  if (!broadcasts)
    invalid(operation, ": for ", draft.named(0), ", ", draft.named(1), " should have the sizes ",
            dims.vector, " or ", dims.parameters, ".");
  return given;
}

Dims GroupSplit::operator()(const Dims& dims) const {
  if (groups_ == 0) return dims;
  Dims split = inserted(dims, 1, dims[1] == 1 ? 1 : groups_);
  split[2] /= split[1];
  return split;
}

std::optional<Dims> matrix_for_cudnn(const Lowering& lowering, const TensorViews& data,
                                     const Dims& statistics, const TensorViews& parameters) {
  // Below this, a run is bound by its launches, and the engine only takes longer to compile.
  constexpr std::int64_t least_elements = 1 << 20;
  const Policy& policy = lowering.policy();
  const Dims& dims = data[0].dims;
  const std::int64_t elements = element_count(dims);
  const bool is_fast = !before_ampere(lowering.card()) && elements >= least_elements;
  if (lowering.routes_passed_over() > 0 || policy.sizes() == Sizes::changing || elements == 0 ||
      parameters.empty() || (!is_fast && !policy.forbids(Feature::glue)))
    return std::nullopt;

  Dims row = dims;
  std::size_t axis = 0;
  for (; axis < dims.size() && statistics[axis] == dims[axis]; ++axis) row[axis] = 1;
  const auto is_packed = [](const TensorView& view) {
    return is_whole(view) && has_layout(view, packed);
  };
  const auto is_one_row = [&](const TensorView& view) {
    return view.dims == row && is_packed(view);
  };
  if (element_count(statistics) * element_count(row) != elements ||
      !std::all_of(data.begin(), data.end(), is_packed) ||
      !std::all_of(parameters.begin(), parameters.end(), is_one_row))
    return std::nullopt;
  return Dims{element_count(statistics), element_count(row)};
}

Refusal unfit_norm(const TensorViews& alike) {
  for (const TensorView& view : alike) {
    if (view.type != alike[0].type || !is_real(view.type) || view.type == f64)
      return "cuDNN's fast engines need one type for the data and the parameters, and not f64";
    if (view.dims[1] % 8 != 0 || alignment_of(view) < useful_alignment)
      return "cuDNN's fast engines need aligned rows whose length is a multiple of 8";
  }
  return std::nullopt;
}

TensorView place_reshaped(Lowering& lowering, std::size_t i, const Dims& dims) {
  const TensorView& result = lowering.node().outputs[i];
  const std::optional<TensorView> output = lowering.output_for(i);
  const TensorView view =
      output && has_layout(*output, packed)
          ? *output
          : lowering.temporary("packed", result.type, result.dims, packed.strides(result.dims));
  lowering.define(i, view);
  return reshaped(view, dims).value();
}

TensorView place_matrix(Lowering& lowering, std::size_t i, const Dims& matrix,
                        DataType unread_type) {
  return lowering.is_read(i)
             ? place_reshaped(lowering, i, matrix)
             : lowering.temporary("unread", unread_type, matrix, packed.strides(matrix));
}

}  // namespace cudnnkit::detail
