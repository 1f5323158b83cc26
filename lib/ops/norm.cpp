#include "ops/norm.hpp"

#include <cudnnkit/backend/norms.hpp>

#include "core/access.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/norm_rules.hpp"
#include "ops/parts.hpp"
#include "ops/store.hpp"

namespace cudnnkit {

namespace detail {

namespace {

using Mode = PointwiseMode;

void emit_whole(Lowering& lowering, const Dims& matrix) {
  Node node = lowering.node();
  const Dims column{matrix[0], 1};
  node.edit<Normalization>().statistics = column;
  node.inputs[0] = reshaped(node.inputs[0], matrix).value();
  for (std::size_t i = 1; i + 1 < node.inputs.size(); ++i)
    node.inputs[i] = reshaped(node.inputs[i], {1, matrix[1]}).value();
  node.inputs.back() = reshaped(node.inputs.back(), {1, 1}).value();
  const std::size_t count = std::min<std::size_t>(node.outputs.size(), Normalization::variance);
  const bool trains = lowering.is_read(1) || lowering.is_read(count - 1);
  node.outputs = {place_matrix(lowering, Normalization::y, matrix, node.inputs[0].type)};
  for (std::size_t i = 1; trains && i < count; ++i)
    node.outputs.push_back(place_matrix(lowering, i, column, f32));
  lowering.emit_whole(std::move(node));
}

struct Moments {
  std::optional<TensorView> mean;
  TensorView variance;
  // x minus the mean, if the kernel that made these can go on to use it. It is emitted only when
  // asked for, since that takes one more pass over the row.
  std::function<TensorView()> centred;
};

// The variance is taken about the mean, and so is stable however large that is. The rounding error
// of the mean is then measured and taken out, or a small variance would magnify it.
Moments moments_in_one_kernel(Parts& parts, const TensorView& x, const Dims& rows,
                              Centring centring) {
  parts.start_kernel({x.dims, rows});
  const auto mean_of = [&](const TensorView& view) {
    return parts.reduce(ReduceMode::mean, view, rows);
  };
  const auto square_of = [&](const TensorView& view) {
    return parts.apply(Mode::mul, {view, view});
  };
  if (centring == Centring::none) return {std::nullopt, mean_of(square_of(x)), [x] { return x; }};
  const TensorView mean = mean_of(x);
  const TensorView centred = parts.apply(Mode::sub, {x, mean});
  const TensorView variance = mean_of(square_of(centred));
  if (has_exact_mean(x, rows)) return {mean, variance, [centred] { return centred; }};
  const TensorView error = mean_of(centred);
  return {parts.apply(Mode::add, {mean, error}),
          parts.apply(Mode::relu, {parts.apply(Mode::sub, {variance, square_of(error)})}),
          [&parts, centred, error] {
            return parts.apply(Mode::sub, {centred, error});
          }};
}

Moments moments_of(Parts& parts, const TensorView& x, const Dims& rows, Centring centring) {
  const std::optional<Pieces> pieces = Pieces::of(x, rows);
  if (!pieces) return moments_in_one_kernel(parts, x, rows, centring);
  const TensorViews of_pieces = pieces->reduced(parts, [&](const Pieces::Run& run) {
    const Moments moments = moments_in_one_kernel(parts, run.cut(x), run.shape.rows, centring);
    return moments.mean ? TensorViews{moments.variance, *moments.mean}
                        : TensorViews{moments.variance};
  });
  const TensorView& variances = of_pieces.front();
  parts.start_kernel({variances.dims, rows});
  if (centring == Centring::none) return {std::nullopt, pieces->mean(parts, variances, rows), {}};
  const TensorView& means = of_pieces.back();
  const TensorView rough = pieces->mean(parts, means, rows);
  const TensorView mean = parts.apply(
      Mode::add, {rough, pieces->mean(parts, parts.apply(Mode::sub, {means, rough}), rows)});
  const TensorView squares =
      parts.apply(Mode::add_square, {variances, parts.apply(Mode::sub, {means, mean})});
  return {mean, pieces->mean(parts, squares, rows), {}};
}

// The parameters with the rank of x. It adds to the graph only once every check has passed.
Norm::Affine reshaped_affine(Graph& graph, const NodeDraft& draft, const Value& x,
                             const NormDims& dims, Norm::Affine affine) {
  constexpr std::size_t most_values = 32;
  check_room(data_of(graph), draft.operation(), most_values);
  std::vector<std::pair<Value*, Dims>> parameters;
  for (std::optional<Value>* parameter : {&affine.scale, &affine.bias}) {
    if (*parameter)
      parameters.emplace_back(&**parameter,
                              parameter_dims(graph, draft.operation(), x, **parameter, dims));
  }
  for (const auto& [value, sizes] : parameters) *value = graph.reshape(*value, sizes);
  return affine;
}

Norm::Result result_of(const std::vector<Value>& results) {
  const bool has_mean = results.size() > Normalization::mean;
  return {results[Normalization::y],
          {has_mean ? std::optional(results[Normalization::mean]) : std::nullopt,
           results[Normalization::inverse_variance]}};
}

// The draft's operands are (x, mean, variance).
void check_running(const NodeDraft& draft, const Norm::Running& running) {
  for (const std::size_t i : {1, 2})
    check_result(draft.operation(), draft.named(i), {draft.named(0).dims[1]},
                 cat("the channels of ", draft.named(0)));
  if (!(running.momentum >= 0 && running.momentum <= 1))
    invalid(draft.operation(), ": the momentum must be from 0 to 1, not ", running.momentum, ".");
}

}  // namespace

bool has_exact_mean(const TensorView& x, const Dims& rows) {
  // f32 has 13 bits more than f16.
  return is_half(x.type) && element_count(x.dims) <= element_count(rows) * (1 << 13);
}

const std::vector<std::string>& names_of(Centring) {
  static const auto& names = list_names("mean none");
  return names;
}

void Normalization::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  const TensorViews parameters(node.inputs.begin() + 1, node.inputs.end() - 1);
  // cuDNN's engines for a layer norm are among the less exact ones, and none saves a pass over
  // memory as a kernel with a residual or an activation does.
  const bool is_sound = centring == Centring::none || lowering.policy().allows(EngineNote::inexact);
  const bool may_use_engine =
      (centring == Centring::none || !lowering.is_read(variance)) &&
      (!lowering.allows_glue() || (is_sound && !lowering.has_elementwise_neighbour()));
  if (const auto matrix = matrix_for_cudnn(lowering, {node.inputs[0]}, statistics, parameters);
      matrix && may_use_engine)
    return emit_whole(lowering, *matrix);

  const DataType type = compute_type(node.outputs[y].type);
  const TensorView given = lowering.materialized(node.inputs[0], type);
  const GroupSplit split(given.dims, statistics);
  const TensorView x = split(given);
  const Dims rows = split(statistics);
  Parts parts(lowering, type);
  const Moments moments = moments_of(parts, x, rows, centring);
  TensorView factor =
      parts.apply(Mode::rsqrt, {parts.apply(Mode::add, {moments.variance, node.inputs.back()})});
  const std::optional<TensorView> results[] = {std::nullopt, factor, moments.mean,
                                               moments.variance};
  for (std::size_t i = inverse_variance; i < node.outputs.size(); ++i) {
    if (lowering.is_read(i))
      parts.copy(*results[i], split(lowering.place(i, packed.strides(statistics))));
  }
  if (!lowering.is_read(y)) return;

  std::optional<TensorView> by_element;
  if (scale == Presence::given) by_element = split(parameters.front());
  // A scale with one number for each row is applied to the row's factor.
  if (by_element && by_element->dims == rows)
    factor = parts.apply(Mode::mul, {factor, *std::exchange(by_element, std::nullopt)});
  const TensorView centred = moments.centred ? moments.centred()
                             : moments.mean  ? parts.apply(Mode::sub, {x, *moments.mean})
                                             : x;
  TensorView result = parts.apply(Mode::mul, {centred, factor});
  if (by_element) result = parts.apply(Mode::mul, {result, *by_element});
  if (bias == Presence::given) result = parts.apply(Mode::add, {result, split(parameters.back())});
  parts.copy(result, split(lowering.place(y, strides_like({given}, given.dims))));
}

Refusal Normalization::unfit_for_cudnn(const Node& node) const {
  if (in_memory(node.inputs.back().role)) return "cuDNN takes epsilon only by value";
  TensorViews alike = node.data_inputs();
  alike.push_back(node.outputs[y]);
  return unfit_norm(alike);
}

backend::Operation Normalization::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                           const std::vector<backend::Tensor>& outputs) const {
  using backend::NormBuilder;
  const NormMode mode = centring == Centring::mean ? NormMode::layer : NormMode::rms;
  NormBuilder builder = (outputs.size() > 1 ? NormBuilder::training : NormBuilder::inference)(
      mode, inputs[0], outputs[y]);
  if (scale == Presence::given) builder.scale(inputs[1]);
  if (bias == Presence::given) builder.bias(inputs[inputs.size() - 2]);
  if (outputs.size() > inverse_variance) builder.inverse_variance(outputs[inverse_variance]);
  if (outputs.size() > mean) builder.mean(outputs[mean]);
  return builder.epsilon(inputs.back()).build();
}

std::vector<Value> add_norm(Graph& graph, const Value& x, const Dims& statistics, Centring centring,
                            const Norm::Affine& affine, const Value& epsilon) {
  Normalization op;
  op.statistics = statistics;
  op.centring = centring;
  std::vector<Value> operands{x};
  op.scale = add_operand(operands, affine.scale);
  op.bias = add_operand(operands, affine.bias);
  operands.push_back(epsilon);
  NodeDraft draft(graph, "norm", operands);
  std::vector<ResultSpec> results(centring == Centring::mean ? 4 : 2,
                                  {statistics, draft.arithmetic(op)});
  results[Normalization::y] = {x.dims()};
  return draft.commit(op, results);
}

std::pair<Value, Value> moved_statistics(Graph& graph, const std::pair<Value, Value>& running,
                                         const std::pair<Value, Value>& batch,
                                         const Value& momentum, std::int64_t count) {
  const auto moved = [&](const Value& old, const Value& fresh) {
    return graph.add(old, graph.mul(graph.sub(graph.reshape(fresh, old.dims()), old), momentum));
  };
  const Value correction = graph.literal(static_cast<double>(count) /
                                         static_cast<double>(std::max<std::int64_t>(count - 1, 1)));
  const Value mean = moved(running.first, batch.first);
  return {mean, moved(running.second, graph.mul(batch.second, correction))};
}

}  // namespace detail

using detail::NodeDraft;

Norm::Result Graph::norm(const Value& x, const Norm& norm, const Norm::Affine& affine) {
  const NodeDraft draft(*this, detail::name_of(norm.mode()) + "_norm", {x});
  const detail::NormDims dims = detail::norm_dims(draft, 0, norm);
  const Norm::Affine parameters = detail::reshaped_affine(*this, draft, x, dims, affine);
  return detail::result_of(detail::add_norm(*this, x, dims.statistics,
                                            detail::centring_of(norm.mode()), parameters,
                                            literal(norm.epsilon())));
}

Value Graph::batch_norm(const Value& x, const Norm::Running& running, const Norm::Affine& affine,
                        double epsilon) {
  const NodeDraft draft(*this, "batch_norm", {x, running.mean, running.variance});
  const detail::NormDims dims = detail::norm_dims(draft, 0, Norm(NormMode::batch).epsilon(epsilon));
  detail::check_running(draft, running);
  const Norm::Affine parameters = detail::reshaped_affine(*this, draft, x, dims, affine);
  const Value variance = reshape(running.variance, dims.parameters);
  Value factor = pointwise(PointwiseMode::rsqrt, add(variance, literal(epsilon)));
  if (parameters.scale) factor = mul(factor, *parameters.scale);
  const Value y = mul(sub(x, reshape(running.mean, dims.parameters)), factor);
  return parameters.bias ? add(y, *parameters.bias) : y;
}

Norm::Result Graph::batch_norm_training(const Value& x, const Norm::Running& running,
                                        const Norm::Affine& affine, double epsilon) {
  const NodeDraft draft(*this, "batch_norm_training", {x, running.mean, running.variance});
  const detail::NormDims dims = detail::norm_dims(draft, 0, Norm(NormMode::batch).epsilon(epsilon));
  detail::check_running(draft, running);
  for (const Value& input : {running.mean, running.variance}) {
    NodeDraft update(*this, draft.operation(), {input, input});
    detail::check_update(update, input);
  }
  if (detail::Access::id(running.mean) == detail::Access::id(running.variance))
    detail::invalid("batch_norm_training: the running mean and variance must be two inputs.");
  const Norm::Affine parameters = detail::reshaped_affine(*this, draft, x, dims, affine);
  const std::vector<Value> results = detail::add_norm(
      *this, x, dims.statistics, detail::Centring::mean, parameters, literal(epsilon));
  const auto [mean, variance] = detail::moved_statistics(
      *this, {running.mean, running.variance},
      {results[detail::Normalization::mean], results[detail::Normalization::variance]},
      literal(running.momentum), element_count(x.dims()) / std::max<std::int64_t>(x.dims()[1], 1));
  update(running.mean, mean);
  update(running.variance, variance);
  return detail::result_of(results);
}

}  // namespace cudnnkit
