// The builders of operations.

#include <nanobind/stl/function.h>

#include "bind.hpp"

namespace cudnnkit::python {
namespace {

using namespace backend;
using nb::overload_cast;
using In = const Tensor&;
using Out = const Output&;

template <class Builder>
Class<Builder> builder(nb::handle module, const char* name) {
  Class<Builder> type(module, name);
  type.def("build", &Builder::build);
  return type;
}

// An aggregate, which Python makes from its members in order.
template <class T, class... Members, class... Names>
void bind_aggregate(nb::handle scope, const char* path, const Names&... names) {
  Class<T>(scope, path, Class<T>::Doc::with_members)
      .init(
          +[](Members... members) { return T{members...}; }, names...);
}

// An argument for a result that the builder can make by itself.
auto result(const char* name) { return nb::arg(name).sig("Output()") = Output(); }

void bind_products(nb::module_& module) {
  builder<MatmulBuilder>(module, "MatmulBuilder")
      .construct<In, In, Out>("a"_a, "b"_a, result("c"))
      .setter("compute_type", &MatmulBuilder::compute_type, "type"_a)
      .setter("rows", &MatmulBuilder::rows, "counts"_a)
      .setter("columns", &MatmulBuilder::columns, "counts"_a)
      .setter("depth", &MatmulBuilder::depth, "counts"_a)
      .setter("share_heads", &MatmulBuilder::share_heads);
  const auto conv = "conv"_a.sig("cudnnkit._native.Conv()") = Conv();
  builder<ConvBuilder>(module, "ConvBuilder")
      .def_static("forward", overload_cast<In, In, Out, const Conv&>(&ConvBuilder::forward), "x"_a,
                  "w"_a, result("y"), conv)
      .def_static("dgrad", &ConvBuilder::dgrad, "dy"_a, "w"_a, "dx"_a, conv)
      .def_static("wgrad", &ConvBuilder::wgrad, "x"_a, "dy"_a, "dw"_a, conv)
      .setter("alpha", &ConvBuilder::alpha, "value"_a)
      .setter("beta", &ConvBuilder::beta, "value"_a)
      .setter("compute_type", &ConvBuilder::compute_type, "type"_a);
  builder<GroupedMatmulBuilder>(module, "GroupedMatmulBuilder")
      .construct<In, In, In, Out>("tokens"_a, "weights"_a, "starts"_a, result("y"))
      .setter("gather", &GroupedMatmulBuilder::gather, "order"_a)
      .setter("scatter", &GroupedMatmulBuilder::scatter, "order"_a, "ranks"_a, "top_k"_a);
  builder<GroupedMatmulBackwardBuilder>(module, "GroupedMatmulBackwardBuilder")
      .construct<In, In, In, Out>("dy"_a, "tokens"_a, "starts"_a, result("dw"));
}

void bind_elementwise(nb::module_& module) {
  builder<PointwiseBuilder>(module, "PointwiseBuilder")
      .construct<const Pointwise&, std::vector<Tensor>, Out>("op"_a, "operands"_a, result("y"))
      .setter("compute_type", &PointwiseBuilder::compute_type, "type"_a);
  builder<BlockScaleBuilder>(module, "BlockScaleBuilder")
      .def_static("quantize", &BlockScaleBuilder::quantize, "x"_a, "block"_a, "y"_a, "scales"_a)
      .def_static("dequantize", &BlockScaleBuilder::dequantize, "x"_a, "scales"_a, "block"_a,
                  result("y"));
  builder<RandomBuilder>(module, "RandomBuilder")
      .def_static("bernoulli", &RandomBuilder::bernoulli, "probability"_a, "y"_a)
      .def_static("uniform", &RandomBuilder::uniform, "minimum"_a, "maximum"_a, "y"_a)
      .def_static("normal", &RandomBuilder::normal, "mean"_a, "deviation"_a, "y"_a)
      .setter("seed", overload<RandomBuilder, std::int64_t>(&RandomBuilder::seed), "value"_a)
      .setter("seed", overload<RandomBuilder, In>(&RandomBuilder::seed), "tensor"_a)
      .setter("offset", &RandomBuilder::offset, "tensor"_a);
}

void bind_windows(nb::module_& module) {
  builder<ReduceBuilder>(module, "ReduceBuilder")
      .construct<ReduceMode, In, In>("mode"_a, "x"_a, "y"_a)
      .construct<ReduceMode, In, const Dims&>("mode"_a, "x"_a, "axes"_a)
      .setter("compute_type", &ReduceBuilder::compute_type, "type"_a)
      .setter("deterministic", &ReduceBuilder::deterministic)
      .setter("share_heads", &ReduceBuilder::share_heads);
  using Window = const Pool&;
  builder<PoolBuilder>(module, "PoolBuilder")
      .def_static("forward", overload_cast<In, In, Window>(&PoolBuilder::forward), "x"_a, "y"_a,
                  "pool"_a)
      .def_static("forward", overload_cast<In, Window>(&PoolBuilder::forward), "x"_a, "pool"_a)
      .def_static("backward", overload_cast<In, In, Window>(&PoolBuilder::backward), "dy"_a, "dx"_a,
                  "pool"_a)
      .def_static("backward", overload_cast<In, In, In, In, Window>(&PoolBuilder::backward), "dy"_a,
                  "x"_a, "y"_a, "dx"_a, "pool"_a)
      .setter("compute_type", &PoolBuilder::compute_type, "type"_a)
      .setter("indices", &PoolBuilder::indices, "tensor"_a);
  bind_enum<ResampleMode>(module, "ResampleMode", {"nearest", "bilinear"});
  bind_aggregate<Fraction, std::int64_t, std::int64_t>(module, "Fraction", "numerator"_a,
                                                       "denominator"_a = 1);
  builder<ResampleBuilder>(module, "ResampleBuilder")
      .def_static("forward", &ResampleBuilder::forward, "mode"_a, "x"_a, "y"_a)
      .def_static("backward", &ResampleBuilder::backward, "mode"_a, "dy"_a, "dx"_a)
      .setter("window", &ResampleBuilder::window, "size"_a)
      .setter("stride", &ResampleBuilder::stride, "step"_a)
      .setter("padding", &ResampleBuilder::padding, "before"_a, "after"_a)
      .setter("indices", &ResampleBuilder::indices, "tensor"_a);
}

void bind_movement(nb::module_& module) {
  builder<ReshapeBuilder>(module, "ReshapeBuilder")
      .construct<In, In>("x"_a, "y"_a)
      .construct<In, const Dims&>("x"_a, "dims"_a)
      .setter("logical", &ReshapeBuilder::logical);
  builder<TransposeBuilder>(module, "TransposeBuilder")
      .construct<In, const Dims&, Out>("x"_a, "order"_a, result("y"));
  builder<SliceBuilder>(module, "SliceBuilder")
      .construct<In, Out>("x"_a, result("y"))
      .setter("along", &SliceBuilder::along, "axis"_a, "begin"_a, "end"_a, "step"_a = 1);
  builder<ConcatBuilder>(module, "ConcatBuilder")
      .construct<std::vector<Tensor>, std::int64_t, Out>("parts"_a, "axis"_a, result("y"))
      .setter("in_place", &ConcatBuilder::in_place, "part"_a);
  builder<SignalBuilder>(module, "SignalBuilder")
      .def_static("set", &SignalBuilder::set, "flag"_a, "value"_a, "x"_a, "y"_a)
      .def_static("wait", &SignalBuilder::wait, "flag"_a, "value"_a, "x"_a, "y"_a);
  bind_aggregate<Band, std::int64_t, std::int64_t>(module, "Band", "lower"_a = 0, "upper"_a = 0);
  builder<BandMatrixBuilder>(module, "BandMatrixBuilder")
      .def_static("expand", &BandMatrixBuilder::expand, "x"_a, "y"_a, "band"_a, "axis"_a)
      .def_static("contract", &BandMatrixBuilder::contract, "x"_a, "y"_a, "band"_a, "axis"_a)
      .setter("fill", &BandMatrixBuilder::fill, "value"_a);
}

void bind_norms(nb::module_& module) {
  bind_aggregate<RunningStatistics, In, In, In, In, In>(module, "RunningStatistics", "mean"_a,
                                                        "variance"_a, "new_mean"_a,
                                                        "new_variance"_a, "momentum"_a);
  builder<NormBuilder>(module, "NormBuilder")
      .def_static("training", &NormBuilder::training, "mode"_a, "x"_a, result("y"))
      .def_static("inference", &NormBuilder::inference, "mode"_a, "x"_a, result("y"))
      .setter("scale", &NormBuilder::scale, "tensor"_a)
      .setter("bias", &NormBuilder::bias, "tensor"_a)
      .setter("mean", &NormBuilder::mean, "tensor"_a)
      .setter("inverse_variance", &NormBuilder::inverse_variance, "tensor"_a)
      .setter("epsilon", overload<NormBuilder, double>(&NormBuilder::epsilon), "value"_a)
      .setter("epsilon", overload<NormBuilder, In>(&NormBuilder::epsilon), "by_value"_a)
      .setter("groups", &NormBuilder::groups, "count"_a)
      .setter("running", &NormBuilder::running, "statistics"_a)
      .setter("peers", &NormBuilder::peers, "buffers"_a);
  builder<NormBackwardBuilder>(module, "NormBackwardBuilder")
      .construct<NormMode, In, In, In>("mode"_a, "dy"_a, "x"_a, "dx"_a)
      .setter("mean", &NormBackwardBuilder::mean, "tensor"_a)
      .setter("inverse_variance", &NormBackwardBuilder::inverse_variance, "tensor"_a)
      .setter("scale", &NormBackwardBuilder::scale, "tensor"_a, "gradient"_a)
      .setter("bias_gradient", &NormBackwardBuilder::bias_gradient, "tensor"_a)
      .setter("peers", &NormBackwardBuilder::peers, "buffers"_a);
}

void bind_batch_norm_parts(nb::module_& module) {
  builder<ChannelSumsBuilder>(module, "ChannelSumsBuilder")
      .construct<In, In, In>("x"_a, "sum"_a, "square_sum"_a);

  using Finalize = BatchNormFinalizeBuilder;
  Class<Finalize> finalize = builder<Finalize>(module, "BatchNormFinalizeBuilder");
  bind_aggregate<Finalize::Inputs, In, In, In, In>(finalize.type(),
                                                   "BatchNormFinalizeBuilder.Inputs", "sum"_a,
                                                   "square_sum"_a, "scale"_a, "bias"_a);
  bind_aggregate<Finalize::Outputs, In, In, In, In>(
      finalize.type(), "BatchNormFinalizeBuilder.Outputs", "multiplier"_a, "addend"_a, "mean"_a,
      "inverse_variance"_a);
  finalize
      .construct<Finalize::Inputs, std::int64_t, Finalize::Outputs>("inputs"_a, "count"_a,
                                                                    "outputs"_a)
      .setter("epsilon", &Finalize::epsilon, "value"_a)
      .setter("running", &Finalize::running, "statistics"_a);

  using Weights = BatchNormWeightsBuilder;
  Class<Weights> weights = builder<Weights>(module, "BatchNormWeightsBuilder");
  bind_aggregate<Weights::Inputs, In, In, In, In, In>(
      weights.type(), "BatchNormWeightsBuilder.Inputs", "dy"_a, "x"_a, "mean"_a,
      "inverse_variance"_a, "scale"_a);
  bind_aggregate<Weights::Outputs, In, In, In, In, In>(
      weights.type(), "BatchNormWeightsBuilder.Outputs", "scale_gradient"_a, "bias_gradient"_a,
      "dy_multiplier"_a, "x_multiplier"_a, "addend"_a);
  weights.construct<Weights::Inputs, Weights::Outputs>("inputs"_a, "outputs"_a);
}

void bind_attention_parts(nb::module_& module) {
  bind_enum<LogBase>(module, "LogBase", {"e", "two"});
  builder<SoftmaxBuilder>(module, "SoftmaxBuilder")
      .construct<In, Out>("x"_a, result("y"))
      .setter("maxima", &SoftmaxBuilder::maxima, "tensor"_a)
      .setter("sums", &SoftmaxBuilder::sums, "tensor"_a)
      .setter("statistics", &SoftmaxBuilder::statistics, "tensor"_a)
      .setter("log_base", &SoftmaxBuilder::log_base, "base"_a)
      .setter("sinks", &SoftmaxBuilder::sinks, "tensor"_a);
  builder<BandMaskBuilder>(module, "BandMaskBuilder")
      .def_static("causal", &BandMaskBuilder::causal, "x"_a, "lookahead"_a = 0, result("y"))
      .def_static("window", &BandMaskBuilder::window, "x"_a, "keys"_a, result("y"))
      .setter("corner", &BandMaskBuilder::corner, "value"_a)
      .setter("lengths", &BandMaskBuilder::lengths, "queries"_a, "keys"_a)
      .setter("fill", &BandMaskBuilder::fill, "value"_a);
  builder<RopeBuilder>(module, "RopeBuilder")
      .def_static("forward", &RopeBuilder::forward, "x"_a, "angles"_a, result("y"))
      .def_static("backward", &RopeBuilder::backward, "dy"_a, "angles"_a, result("dx"))
      .setter("scale", &RopeBuilder::scale, "value"_a);
  builder<PagedLoadBuilder>(module, "PagedLoadBuilder")
      .construct<In, In, In, Out>("pages"_a, "table"_a, "lengths"_a, result("y"));
}

template <class B>
void bind_attention_options(Class<B>& type) {
  type.def_static("forward", &B::forward, "q"_a, "k"_a, "v"_a, "o"_a)
      .def_static("backward", &B::backward, "q"_a, "k"_a, "v"_a, "o"_a, "statistics"_a,
                  "gradients"_a)
      .from_base("AttentionOptions")
      .setter("statistics", &B::statistics, "tensor"_a)
      .setter("scale", &B::scale, "value"_a)
      .setter("causal", &B::causal, "corner"_a = Corner::top_left)
      .setter("window", &B::window, "keys"_a)
      .setter("lookahead", &B::lookahead, "keys"_a)
      .setter("soft_cap", &B::soft_cap, "limit"_a)
      .setter("alibi", &B::alibi, "slopes"_a)
      .setter("bias", &B::bias, "tensor"_a)
      .setter("bias_gradient", &B::bias_gradient, "tensor"_a)
      .setter("lengths", &B::lengths, "queries"_a, "keys"_a)
      .setter("dropout", &B::dropout, "probability"_a, "seed"_a, "offset"_a)
      .setter("dropout_mask", &B::dropout_mask, "tensor"_a)
      .setter("paged", &B::paged, "k_table"_a, "v_table"_a);
}

void bind_attention(nb::module_& module) {
  bind_aggregate<AttentionGradients, In, In, In, In>(module, "AttentionGradients", "d_o"_a, "dq"_a,
                                                     "dk"_a, "dv"_a);
  bind_aggregate<Fp8Scaling, In, In, In, In, In, In, In, const std::optional<Tensor>&>(
      module, "Fp8Scaling", "descale_q"_a, "descale_k"_a, "descale_v"_a, "scale_weights"_a,
      "descale_weights"_a, "scale_o"_a, "largest_o"_a, "largest_weight"_a = nb::none());
  bind_attention_options(builder<AttentionBuilder>(module, "AttentionBuilder")
                             .setter("deterministic", &AttentionBuilder::deterministic));
  // The callback is given a copy, which it may keep.
  const auto modify_scores = [](SdpaBuilder& self,
                                const std::function<Tensor(Tensor)>& modifier) -> SdpaBuilder& {
    return self.modify_scores(modifier);
  };
  bind_attention_options(
      builder<SdpaBuilder>(module, "SdpaBuilder")
          .setter("cumulative_lengths", &SdpaBuilder::cumulative_lengths, "queries"_a, "keys"_a)
          .setter("sinks", &SdpaBuilder::sinks, "tensor"_a)
          .setter("sinks_gradient", &SdpaBuilder::sinks_gradient, "tensor"_a)
          .setter("most_in_total", &SdpaBuilder::most_in_total, "queries"_a, "keys"_a)
          .setter("block_mask", &SdpaBuilder::block_mask, "tensor"_a)
          .setter("log_base", &SdpaBuilder::log_base, "base"_a)
          .setter("compute_type", &SdpaBuilder::compute_type, "type"_a)
          .setter("unfused_multiply_adds", &SdpaBuilder::unfused_multiply_adds)
          .def("modify_scores", modify_scores, "modifier"_a, nb::rv_policy::none)
          .setter("maxima", &SdpaBuilder::maxima, "tensor"_a)
          .setter("sums", &SdpaBuilder::sums, "tensor"_a)
          .setter("scaling", &SdpaBuilder::scaling, "tensors"_a));
}

}  // namespace

void bind_operation_builders(nb::module_& backend) {
  bind_products(backend);
  bind_elementwise(backend);
  bind_windows(backend);
  bind_movement(backend);
  bind_norms(backend);
  bind_batch_norm_parts(backend);
  bind_attention_parts(backend);
  bind_attention(backend);
}

}  // namespace cudnnkit::python
