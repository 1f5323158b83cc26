#include "backend/catalogue.hpp"
#include "backend/problems.hpp"

namespace cudnnkit::test {
namespace {

using namespace backend;
using Build = std::function<Operation()>;

// Random lengths, starts and offsets are from -4 to 4. The fallbacks take any.
Tensor whole(const char* name, const Dims& dims) { return tensor(name, dims, DataType::int32); }

class Samples {
 public:
  void add(const std::string& name, int minor_version, const Build& build) {
    list_.push_back({name,
                     [build] { return Operations{build()}; },
                     Sample::OnHopper::unknown,
                     {9, minor_version, 0}});
  }
  std::vector<Sample> take() { return std::move(list_); }

 private:
  std::vector<Sample> list_;
};

void add_parts(Samples& samples) {
  const Tensor x = tensor("x", {2, 2, 16, 32}, f16);
  const Tensor y = tensor("y", x.dims(), f16);
  const auto rows = [](const char* name) { return tensor(name, {2, 2, 16, 1}); };
  const Tensor angles = tensor("angles", {16, 1, 1, 16});
  samples.add("softmax", 20, [=] { return SoftmaxBuilder(x, y).build(); });
  samples.add("softmax with all", 27, [=] {
    return SoftmaxBuilder(x, y)
        .sinks(tensor("sinks", {1, 2, 1, 1}))
        .maxima(rows("maxima"))
        .sums(rows("sums"))
        .statistics(rows("statistics"))
        .log_base(LogBase::two)
        .build();
  });
  samples.add("band mask", 20, [=] {
    return BandMaskBuilder::window(BandMaskBuilder::causal(x, 2).fill(-1).build(), 5, y)
        .fill(-2)
        .build();
  });
  samples.add("band mask with totals", 24, [=] {
    return BandMaskBuilder::causal(x, 0, y)
        .lengths(whole("queries", {3, 1, 1, 1}), whole("keys", {3, 1, 1, 1}))
        .build();
  });
  samples.add("RoPE", 24, [=] { return RopeBuilder::forward(x, angles, y).scale(0.5).build(); });
  samples.add("RoPE backward", 25, [=] { return RopeBuilder::backward(x, angles, y).build(); });
  samples.add("transpose", 22, [=] {
    return TransposeBuilder(x, {0, 3, 1, 2}, tensor("y", {2, 32, 2, 16}, f16)).build();
  });
  samples.add("slice", 22, [=] {
    return SliceBuilder(x, tensor("y", {2, 2, 5, 32}, f16)).along(2, 1, 15, 3).build();
  });
  samples.add("logical reshape", 22, [=] {
    return ReshapeBuilder(x, tensor("y", {4, 32, 16}, f16, transposed)).logical().build();
  });
  samples.add("floor_mod", 27, [=] {
    return PointwiseBuilder(PointwiseMode::floor_mod,
                            {x, TensorBuilder("b", f32, {1, 1, 1, 1}).compiled_in(0.375).build()},
                            y)
        .build();
  });
  samples.add("a unit of ragged offsets", 24, [=] {
    return PointwiseBuilder(PointwiseMode::neg,
                            {TensorBuilder("x", f16, x.dims())
                                 .ragged(whole("offsets", {3, 1, 1, 1}), 64)
                                 .build()},
                            y)
        .build();
  });
  samples.add("band matrices", 10, [=] {
    return BandMatrixBuilder::expand(
               BandMatrixBuilder::contract(x, passing("band", {2, 2, 16, 4}, f16), {1, 2}, 3)
                   .build(),
               y, {1, 2}, 3)
        .build();
  });
  samples.add("paged load", 5, [=] {
    const Operation load =
        PagedLoadBuilder(tensor("pages", {4, 2, 8, 32}, f16), whole("table", {2, 1, 2, 1}),
                         whole("lengths", {2, 1, 1, 1}))
            .build();
    return PointwiseBuilder(PointwiseMode::identity, {load}, y).build();
  });
  samples.add("normal numbers", 0, [=] { return RandomBuilder::normal(0, 1, y).seed(3).build(); });
}

void add_weights(Samples& samples) {
  const Tensor x = tensor("x", {1, 128, 128}, f16);
  const Tensor y = tensor("y", x.dims(), f16);
  samples.add("grouped matmul backward", 22, [=] {
    return GroupedMatmulBackwardBuilder(y, x, whole("starts", {2, 1, 1}),
                                        tensor("dw", {2, 128, 128}, f16, transposed))
        .build();
  });
  samples.add("quantize", 7, [=] {
    const Tensor tiles = TensorBuilder("tiles", DataType::fp8_e8m0, {1, 128, 4})
                             .reordering(Reordering::f8_128x4)
                             .build();
    return BlockScaleBuilder::quantize(x, {32}, tensor("narrow", x.dims(), DataType::fp8_e4m3),
                                       tiles)
        .build();
  });
  samples.add("matmul by int4", 11, [=] {
    const Operation weights =
        BlockScaleBuilder::dequantize(tensor("w", x.dims(), DataType::int4, transposed),
                                      tensor("scales", {1, 4, 128}, f16), {32, 1}, f16)
            .build();
    return MatmulBuilder(x, weights, y).build();
  });
}

void add_sdpa(Samples& samples) {
  const AttentionTensors t({1, 2, 64, 32}, {1, 2, 128, 32});
  const SdpaBuilder forward = SdpaBuilder::forward(t.q, t.k, t.v, t.o);
  const SdpaBuilder backward = SdpaBuilder::backward(t.q, t.k, t.v, t.o, t.statistics, t.gradients);
  const auto heads = [](const char* name) { return tensor(name, {1, 2, 1, 1}); };
  const auto one = [](const char* name, DataType type = f32) {
    return tensor(name, {1, 1, 1, 1}, type);
  };
  const Tensor bias = tensor("bias", {1, 2, 64, 128}, f16);
  const auto with_masks = [=](SdpaBuilder builder) {
    return builder.causal(Corner::bottom_right).window(40).bias(bias).sinks(heads("sinks"));
  };
  const auto with_dropout = [=](SdpaBuilder builder) {
    return builder.dropout(0.25, one("seed", DataType::int64), one("offset", DataType::int64));
  };
  const auto with_totals = [=](SdpaBuilder builder) {
    return builder.cumulative_lengths(whole("queries", {2, 1, 1, 1}), whole("keys", {2, 1, 1, 1}));
  };
  samples.add("SDPA with masks", 21, [=] {
    return with_masks(forward).soft_cap(2).alibi(heads("slopes")).statistics(t.statistics).build();
  });
  samples.add("SDPA with masks, backward", 28, [=] {
    return with_masks(backward)
        .sinks_gradient(heads("dsinks"))
        .bias_gradient(tensor("dbias", bias.dims(), f16))
        .build();
  });
  samples.add("SDPA with dropout", 21, [=] {
    return with_dropout(forward).dropout_mask(tensor("mask", bias.dims())).build();
  });
  samples.add("SDPA with dropout, backward", 28, [=] { return with_dropout(backward).build(); });
  samples.add("SDPA with totals", 24,
              [=] { return with_totals(forward).unfused_multiply_adds().build(); });
  samples.add("SDPA with totals, backward", 28,
              [=] { return with_totals(backward).most_in_total(64, 128).build(); });
  samples.add("SDPA with a block mask", 14, [=] {
    return SdpaBuilder(forward).block_mask(tensor("blocks", {1, 2, 1, 1}, DataType::int8)).build();
  });
  samples.add("SDPA with a compute type", 29,
              [=] { return SdpaBuilder(forward).compute_type(f32).build(); });
  samples.add("SDPA on all its scores", 27, [=] {
    const auto squashed = [](const Tensor& scores) {
      return PointwiseBuilder(PointwiseMode::tanh, {scores}).build();
    };
    return with_masks(forward)
        .modify_scores(squashed)
        .maxima(tensor("maxima", t.statistics.dims()))
        .sums(tensor("sums", t.statistics.dims()))
        .statistics(t.statistics)
        .log_base(LogBase::two)
        .build();
  });
  samples.add("SDPA in FP8", 25, [=] {
    const AttentionTensors narrow(t.q.dims(), t.k.dims(), DataType::fp8_e4m3);
    return SdpaBuilder::forward(narrow.q, narrow.k, narrow.v, t.o)
        .scaling({one("a"), one("b"), one("c"), one("d"), one("e"), one("f"), one("largest o"),
                  one("largest weight")})
        .build();
  });
}

}  // namespace

std::vector<Sample> newer_samples() {
  Samples samples;
  add_parts(samples);
  add_weights(samples);
  add_sdpa(samples);
  return samples.take();
}

}  // namespace cudnnkit::test
