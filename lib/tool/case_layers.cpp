// The case lines of norms and attention.
#include <cmath>
#include <numeric>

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
  if (const auto band = fields.dims("band")) {
    if (band->size() != 2)
      invalid("band: ", *band, " must be the keys before the diagonal and after it, such as 8x8.");
    options.band((*band)[0], (*band)[1], options.corner().value_or(Corner::top_left));
  }
  if (const auto limit = fields.number("soft_cap")) options.soft_cap(*limit);
  const Dims heads{q.dims.size() > 1 ? q.dims[1] : 1};
  if (fields.flag("alibi"))
    options.alibi(tensors.input({"slopes", heads}, f32, {0.5, 0.25, 0.0625}));
  if (fields.flag("sinks")) options.sinks(tensors.input({"sinks", heads}, packed));
  const auto list = [&](const char* name, const Dims& numbers) {
    return tensors.input({name, {static_cast<std::int64_t>(numbers.size())}}, DataType::int32,
                         {numbers.begin(), numbers.end()});
  };
  std::int64_t samples = q.dims.empty() ? 0 : q.dims[0];
  if (const auto offsets = fields.dims("offsets")) {
    samples = static_cast<std::int64_t>(offsets->size()) - 1;
    const Value queries = list("offsets", *offsets);
    fields.has("pages")
        ? options.ragged(queries)
        : options.ragged(queries,
                         list("key_offsets", fields.dims("key_offsets").value_or(*offsets)));
  }
  if (const auto pages = fields.integer("pages")) {
    // The pages are dealt out from the last to the first, over and over.
    const Dims k = tensors.given("k").dims;
    std::vector<double> numbers(k.empty() ? 0 : std::min<std::int64_t>(k[0], 1 << 16));
    std::iota(numbers.rbegin(), numbers.rend(), 0);
    options.paged(tensors.input({"table", {samples, *pages}}, DataType::int32, numbers));
  }
  if (const auto lengths = fields.dims("lengths")) {
    if (static_cast<std::int64_t>(lengths->size()) != samples)
      invalid("lengths: ", *lengths, " must have one length for each sample of ", q, ".");
    options.key_lengths(list("lengths", *lengths));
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
  const Value d_o = tensors.input({"d_o", forward.o.dims()});
  const Attention::Gradients gradients = graph.attention_backward(d_o, q, k, v, given, options);
  tensors.output("dk", gradients.dk, tensors.layout());
  tensors.output("dv", gradients.dv, tensors.layout());
  if (gradients.dbias) tensors.output("dbias", *gradients.dbias, packed);
  if (options.sinks())
    tensors.output("dsinks", graph.sinks_backward(d_o, given, *options.sinks()), packed);
  return gradients.dq;
}

}  // namespace cudnnkit::detail
