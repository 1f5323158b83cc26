#include "ops/norm_backward.hpp"

#include <cudnnkit/backend/norms.hpp>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/norm_rules.hpp"
#include "ops/parts.hpp"

namespace cudnnkit {

namespace detail {

namespace {

using Mode = PointwiseMode;

void emit_whole(Lowering& lowering, const Dims& matrix) {
  Node node = lowering.node();
  const Dims row{1, matrix[1]};
  node.edit<NormGradient>().parameters = row;
  for (std::size_t i = 0; i < node.inputs.size(); ++i)
    node.inputs[i] = reshaped(node.inputs[i], i < 2    ? matrix
                                              : i == 2 ? row
                                                       : Dims{matrix[0], 1})
                         .value();
  if (node.get<NormGradient>().centring == Centring::none && !lowering.is_read(NormGradient::dbias))
    node.outputs.pop_back();
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    node.outputs[i] =
        place_matrix(lowering, i, i == NormGradient::dx ? matrix : row, node.inputs[0].type);
  lowering.emit_whole(std::move(node));
}

struct Operands {
  TensorView dy;
  TensorView x;
  std::optional<TensorView> scale;
  TensorView inverse_variance;
  std::optional<TensorView> mean;

  template <class Change>
  Operands changed(const Change& change) const {
    const auto if_given = [&](const std::optional<TensorView>& view) {
      return view ? std::optional(change(*view)) : std::nullopt;
    };
    return {change(dy), change(x), if_given(scale), change(inverse_variance), if_given(mean)};
  }

  TensorView normalized(Parts& parts) const {
    return parts.apply(Mode::mul,
                       {mean ? parts.apply(Mode::sub, {x, *mean}) : x, inverse_variance});
  }
  TensorView scaled_dy(Parts& parts) const {
    return scale ? parts.apply(Mode::mul, {dy, *scale}) : dy;
  }
};

// The sums over each row of the scaled dy times the normalized x, and of the scaled dy alone.
struct Sums {
  TensorView weighted;
  std::optional<TensorView> plain;
};

// The last kernel is left open.
Sums sums_of(Parts& parts, const Operands& whole, const Dims& rows, Presence plain) {
  const auto sums_in = [&](const Operands& in, const RowShape& shape) {
    parts.start_kernel(shape);
    const TensorView dy = in.scaled_dy(parts);
    TensorViews sums{parts.reduce(ReduceMode::sum,
                                  parts.apply(Mode::mul, {dy, in.normalized(parts)}), shape.rows)};
    if (plain == Presence::given) sums.push_back(parts.reduce(ReduceMode::sum, dy, shape.rows));
    return sums;
  };
  TensorViews sums;
  if (const std::optional<Pieces> pieces = Pieces::of(whole.x, rows)) {
    sums = pieces->reduced(parts, [&](const Pieces::Run& run) {
      return sums_in(whole.changed([&](const TensorView& view) { return run.cut(view); }),
                     run.shape);
    });
    parts.start_kernel({sums[0].dims, rows});
    for (TensorView& sum : sums) sum = parts.reduce(ReduceMode::sum, sum, rows);
  } else {
    sums = sums_in(whole, {whole.x.dims, rows});
  }
  return {sums[0], plain == Presence::given ? std::optional(sums[1]) : std::nullopt};
}

// `factor` has one number for each row.
TensorView input_gradient(Parts& parts, const Operands& in, const Sums& sums,
                          const TensorView& factor) {
  const double length = static_cast<double>(element_count(in.x.dims)) /
                        static_cast<double>(std::max<std::int64_t>(element_count(factor.dims), 1));
  const TensorView weighted_mean = parts.apply(Mode::div, {sums.weighted, parts.number(length)});
  const std::optional<TensorView> plain_mean =
      in.mean ? std::optional(parts.apply(Mode::div, {*sums.plain, parts.number(length)}))
              : std::nullopt;
  const TensorView along_x = parts.apply(Mode::mul, {in.normalized(parts), weighted_mean});
  TensorView rest = parts.apply(Mode::sub, {in.scaled_dy(parts), along_x});
  if (plain_mean) rest = parts.apply(Mode::sub, {rest, *plain_mean});
  return parts.apply(Mode::mul, {rest, factor});
}

}  // namespace

void NormGradient::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  const std::size_t data = data_operands(0);
  const Dims& statistics = node.inputs[data].dims;

  const TensorViews tensors{node.inputs[0], node.inputs[1], node.inputs[data], node.inputs.back()};
  if (const auto matrix = matrix_for_cudnn(
          lowering, tensors, statistics,
          {node.inputs.begin() + 2, node.inputs.begin() + static_cast<std::ptrdiff_t>(data)}))
    return emit_whole(lowering, *matrix);

  const DataType type = compute_type(node.outputs[dx].type);
  const TensorView x = lowering.materialized(node.inputs[1], type);
  const GroupSplit split(x.dims, statistics);
  Operands in{lowering.materialized(node.inputs[0], type), x, std::nullopt, node.inputs[data],
              std::nullopt};
  if (scale == Presence::given) in.scale = node.inputs[2];
  if (centring == Centring::mean) in.mean = node.inputs.back();
  in = in.changed(split);
  Operands unscaled = in;
  unscaled.scale.reset();

  Parts parts(lowering, type);
  const auto store_parameters = [&](const Sums& sums) {
    for (const Result i : {dscale, dbias}) {
      if (!lowering.is_read(i)) continue;
      TensorView sum = i == dscale ? sums.weighted : *sums.plain;
      if (sum.dims != split(parameters))
        sum = parts.reduce(ReduceMode::sum, sum, split(parameters));
      parts.copy(sum, place_reshaped(lowering, i, sum.dims));
    }
  };
  const auto store_dx = [&](const TensorView& value) {
    parts.copy(value, split(lowering.place(dx, strides_like({x}, x.dims))));
  };
  const Dims rows = split(statistics);
  // If each row has one scale, as in a batch or instance norm, the same two sums give all
  // gradients.
  bool scales_rows = true;
  for (std::size_t axis = 0; axis < rows.size(); ++axis)
    scales_rows = scales_rows && (rows[axis] != 1 || split(parameters)[axis] == 1);
  if (scales_rows) {
    const Sums sums = sums_of(parts, unscaled, rows, Presence::given);
    const bool is_final = split(parameters) == rows;
    if (is_final) store_parameters(sums);
    if (lowering.is_read(dx))
      store_dx(input_gradient(parts, unscaled, sums,
                              in.scale ? parts.apply(Mode::mul, {in.inverse_variance, *in.scale})
                                       : in.inverse_variance));
    if (is_final) return;
    parts.start_kernel({rows, split(parameters)});
    return store_parameters(sums);
  }
  if (lowering.is_read(dscale) || lowering.is_read(dbias))
    store_parameters(sums_of(parts, unscaled, split(parameters),
                             lowering.is_read(dbias) ? Presence::given : Presence::absent));
  if (!lowering.is_read(dx)) return;
  const Sums sums = sums_of(parts, in, rows, in.mean ? Presence::given : Presence::absent);
  store_dx(input_gradient(parts, in, sums, in.inverse_variance));
}

Refusal NormGradient::unfit_for_cudnn(const Node& node) const {
  for (std::size_t i = data_operands(0); i < node.inputs.size(); ++i) {
    if (node.inputs[i].type != f32) return "cuDNN needs f32 statistics";
  }
  TensorViews alike = node.data_inputs();
  alike.insert(alike.end(), node.outputs.begin(), node.outputs.end());
  return unfit_norm(alike);
}

backend::Operation NormGradient::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                          const std::vector<backend::Tensor>& outputs) const {
  backend::NormBackwardBuilder builder(centring == Centring::mean ? NormMode::layer : NormMode::rms,
                                       inputs[0], inputs[1], outputs[dx]);
  builder.scale(inputs[2], outputs[dscale]).inverse_variance(inputs[3]);
  if (centring == Centring::mean) builder.mean(inputs[4]);
  if (outputs.size() > dbias) builder.bias_gradient(outputs[dbias]);
  return builder.build();
}

Norm::Gradients add_norm_backward(Graph& graph, const Value& dy, const Value& x,
                                  const Norm::Statistics& statistics,
                                  const std::optional<Value>& scale, const Dims& parameters,
                                  const Dims& shown) {
  NormGradient op;
  op.parameters = parameters;
  std::vector<Value> operands{dy, x};
  op.scale = add_operand(operands, scale);
  operands.push_back(statistics.inverse_variance);
  op.centring =
      add_operand(operands, statistics.mean) == Presence::given ? Centring::mean : Centring::none;
  NodeDraft draft(graph, "norm_backward", operands);
  const std::vector<Value> results = draft.commit(op, {{x.dims()}, {shown}, {shown}});
  return {results[NormGradient::dx], results[NormGradient::dscale], results[NormGradient::dbias]};
}

}  // namespace detail

Norm::Gradients Graph::norm_backward(const Value& dy, const Value& x, const Norm& norm,
                                     const Norm::Statistics& statistics,
                                     const std::optional<Value>& scale) {
  const std::string operation = detail::name_of(norm.mode()) + "_norm_backward";
  detail::NodeDraft draft(
      *this, operation,
      {dy, x, statistics.inverse_variance, statistics.mean.value_or(statistics.inverse_variance)});
  const detail::NormDims dims = detail::norm_dims(draft, 1, norm);
  detail::check_result(operation, draft.named(0), x.dims(), detail::cat(draft.named(1)));
  if (statistics.mean.has_value() == (norm.mode() == NormMode::rms))
    detail::invalid(operation, statistics.mean ? ": it has no mean. Leave that out."
                                               : ": it needs the mean that the forward pass gave.");
  for (const std::size_t i : {2, 3})
    detail::check_result(operation, draft.named(i), dims.statistics,
                         detail::cat("the statistics of ", draft.named(1)));
  const Dims parameters =
      scale ? detail::parameter_dims(*this, operation, x, *scale, dims) : dims.parameters;
  detail::check_room(draft.graph(), operation, 6);

  return detail::add_norm_backward(
      *this, dy, x, statistics, scale ? std::optional(reshape(*scale, parameters)) : std::nullopt,
      parameters, scale ? scale->dims() : dims.vector);
}

}  // namespace cudnnkit
