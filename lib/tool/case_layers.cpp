// The case lines of norms and attention.
#include <cmath>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/norm_rules.hpp"
#include "tool/case_tensors.hpp"

namespace cudnnkit::detail {

namespace {

// Numbers from `least` to `least + 1`, with a period that no axis shares.
std::vector<double> numbers_from(double least) {
  constexpr int period = 131;
  std::vector<double> numbers;
  for (int i = 0; i < period; ++i) numbers.push_back(least + (i * 37 % period) / 128.0);
  return numbers;
}

Norm norm_of(Fields& fields, NormMode mode) {
  Norm norm(mode);
  if (const auto axes = fields.dims("axes")) norm.axes(*axes);
  if (const auto groups = fields.integer("groups")) norm.groups(*groups);
  if (const auto epsilon = fields.number("epsilon")) norm.epsilon(*epsilon);
  return norm;
}

NormDims dims_of(CaseTensors& tensors, const Value& x, const Norm& norm) {
  return norm_dims(NodeDraft(tensors.graph(), tensors.fields().operation(), {x}), 0, norm);
}

Attention options_of(CaseTensors& tensors, const Named& q) {
  Fields& fields = tensors.fields();
  Attention options;
  if (const auto corner = fields.named<Corner>("causal")) options.causal(*corner);
  if (const auto window = fields.integer("window")) options.window(*window);
  if (fields.has("bias")) options.bias(tensors.input(tensors.given("bias"), packed));
  if (fields.has("mask")) options.mask(tensors.input(tensors.given("mask"), DataType::boolean));
  if (const auto lengths = fields.dims("lengths")) {
    if (q.dims.empty() || static_cast<std::int64_t>(lengths->size()) != q.dims[0])
      invalid("lengths: ", *lengths, " must have one length for each sample of ", q, ".");
    options.key_lengths(tensors.input({"lengths", {q.dims[0]}}, DataType::int32,
                                      {lengths->begin(), lengths->end()}));
  }
  if (const auto probability = fields.number("dropout"))
    options.dropout(*probability, tensors.input({"seed", {}}, DataType::int64));
  return options;
}

}  // namespace

Value norm_case(CaseTensors& tensors, NormMode mode) {
  Graph& graph = tensors.graph();
  const Norm norm = norm_of(tensors.fields(), mode);
  const Value x = tensors.input(tensors.given("x"));
  const Dims vector = dims_of(tensors, x, norm).vector;
  Norm::Affine affine{tensors.input({"scale", vector}, packed)};
  if (mode != NormMode::rms) affine.bias = tensors.input({"bias", vector}, packed);
  if (mode != NormMode::batch) return graph.norm(x, norm, affine).y;
  const DataType wide = compute_type(tensors.type());
  const Norm::Running running{tensors.input({"mean", vector}, wide),
                              tensors.input({"variance", vector}, wide, numbers_from(0.5))};
  return tensors.fields().flag("training")
             ? graph.batch_norm_training(x, running, affine, norm.epsilon()).y
             : graph.batch_norm(x, running, affine, norm.epsilon());
}

Value norm_backward_case(CaseTensors& tensors, NormMode mode) {
  const Norm norm = norm_of(tensors.fields(), mode);
  // The key is allowed, so that a forward line can be copied. The gradient is always that of
  // training.
  tensors.fields().flag("training");
  const Value x = tensors.input(tensors.given("x"));
  const NormDims dims = dims_of(tensors, x, norm);
  const Value dy = tensors.input({"dy", x.dims()});
  const Value scale = tensors.input({"scale", dims.vector}, packed);
  const DataType wide = compute_type(tensors.type());
  Norm::Statistics statistics{
      std::nullopt, tensors.input({"inverse_variance", dims.statistics}, wide, numbers_from(0.5))};
  if (mode != NormMode::rms)
    statistics.mean = tensors.input({"mean", dims.statistics}, wide, numbers_from(-0.5));
  const Norm::Gradients gradients = tensors.graph().norm_backward(dy, x, norm, statistics, scale);
  tensors.output("dscale", gradients.dscale, packed);
  if (mode != NormMode::rms) tensors.output("dbias", gradients.dbias, packed);
  return gradients.dx;
}

Value attention_case(CaseTensors& tensors, OperationKind direction) {
  Graph& graph = tensors.graph();
  const Value q = tensors.input(tensors.given("q"));
  const Value k = tensors.input(tensors.given("k"));
  const Value v = tensors.input({"v", tensors.fields().dims("v").value_or(k.dims())});
  const Attention options = options_of(tensors, tensors.given("q"));
  // For a backward line this gives only the sizes, and the errors. Nothing reads its results.
  const Attention::Result forward = graph.attention(q, k, v, options);
  if (direction == OperationKind::attention) return forward.o;

  const double usual = std::log(static_cast<double>(k.dims()[2]) + 1);
  const Attention::Result given{
      tensors.input({"o", forward.o.dims()}),
      tensors.input({"statistics", forward.statistics.dims()}, compute_type(tensors.type()),
                    numbers_from(usual - 0.5))};
  const Attention::Gradients gradients =
      graph.attention_backward(tensors.input({"d_o", forward.o.dims()}), q, k, v, given, options);
  tensors.output("dk", gradients.dk, tensors.layout());
  tensors.output("dv", gradients.dv, tensors.layout());
  if (gradients.dbias) tensors.output("dbias", *gradients.dbias, packed);
  return gradients.dq;
}

}  // namespace cudnnkit::detail
