#include "backend/catalogue.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::test {

namespace {

using namespace backend;
using detail::cat;
using Mode = PointwiseMode;
constexpr auto unknown = Sample::OnHopper::unknown;

struct NormProblem {
  NormMode mode;
  Dims x;
  Dims parameters;
  Dims statistics;
  DataType type = f16;
  Layout layout = packed;
  Sample::OnHopper on_hopper = Sample::OnHopper::engine;

  Tensor data(const char* name) const { return tensor(name, x, type, layout); }
  Tensor statistic(const char* name) const {
    return tensor(name, statistics, type == f64 ? f64 : f32, layout);
  }
  Tensor parameter(const char* name) const {
    const bool per_channel = mode == NormMode::batch || mode == NormMode::instance;
    return tensor(name, parameters, per_channel && type != f64 ? f32 : type, layout);
  }

  NormBuilder affine(NormBuilder builder) const {
    builder.scale(parameter("scale"));
    return mode == NormMode::rms ? builder : builder.bias(parameter("bias"));
  }

  template <class Builder>
  Builder with_statistics(Builder builder) const {
    builder.inverse_variance(statistic("inverse_variance"));
    return mode == NormMode::rms ? builder : builder.mean(statistic("mean"));
  }

  NormBuilder training(const Tensor& from, const Tensor& to) const {
    return with_statistics(affine(NormBuilder::training(mode, from, to)));
  }

  Operation inference() const {
    NormBuilder builder = affine(NormBuilder::inference(mode, data("x"), data("y")));
    if (mode == NormMode::group) builder.groups(statistics[1]);
    return (mode == NormMode::batch ? with_statistics(builder) : builder).build();
  }

  Operation backward() const {
    NormBackwardBuilder builder(mode, data("dy"), data("x"), data("dx"));
    builder.scale(parameter("scale"), parameter("dscale"));
    if (mode != NormMode::rms) builder.bias_gradient(parameter("dbias"));
    return with_statistics(builder).build();
  }
};

const Dims image{4, 32, 8, 8};
const Dims channels{1, 32, 1, 1};

Tensor per_channel(const char* name) { return tensor(name, channels, f32, channels_last); }

RunningStatistics running() {
  return {per_channel("running_mean"), per_channel("running_variance"), per_channel("new_mean"),
          per_channel("new_variance"), by_value("momentum", 4)};
}

Operations sums_after_conv() {
  const Tensor y = tensor("y", image, f16, channels_last);
  return {ConvBuilder::forward(tensor("x", image, f16, channels_last),
                               tensor("w", {32, 32, 1, 1}, f16, channels_last), y)
              .build(),
          ChannelSumsBuilder(y, per_channel("sum"), per_channel("square_sum")).build()};
}

Operation batch_norm_weights(const Tensor& dy) {
  return BatchNormWeightsBuilder(
             {dy, tensor("x", image, f16, channels_last), per_channel("mean"),
              per_channel("inverse_variance"), per_channel("scale")},
             {per_channel("dscale"), per_channel("dbias"), per_channel("dy_multiplier"),
              per_channel("x_multiplier"), per_channel("addend")})
      .build();
}

Operations weights_after_dgrad() {
  const Tensor dx = passing("dx", image, f32, channels_last);
  const Tensor dy = tensor("dy", image, f16, channels_last);
  return {ConvBuilder::dgrad(tensor("dz", image, f16, channels_last),
                             tensor("w", {32, 32, 1, 1}, f16, channels_last), dx)
              .build(),
          PointwiseBuilder(Mode::relu_backward, {dx, tensor("y", image, f16, channels_last)}, dy)
              .build(),
          batch_norm_weights(dy)};
}

}  // namespace

std::vector<Sample> norm_samples() {
  const NormProblem layer{NormMode::layer, {24, 256}, {1, 256}, {24, 1}};
  const NormProblem batch{NormMode::batch, image, channels, channels, f16, channels_last};
  const NormProblem problems[] = {
      layer,
      {NormMode::layer, {3, 5, 77}, {1, 1, 77}, {3, 5, 1}, f32},
      {NormMode::layer, {2, 6, 5, 5}, {1, 6, 1, 1}, {2, 1, 5, 5}, f64, packed, unknown},
      {NormMode::rms, {24, 256}, {1, 256}, {24, 1}, bf16},
      {NormMode::adaptive_layer, {3, 8, 128}, {3, 1, 128}, {3, 8, 1}},
      {NormMode::instance, image, channels, {4, 32, 1, 1}, f16, channels_last},
      {NormMode::instance, image, channels, {4, 32, 1, 1}, f32},
      batch,
      {NormMode::batch, image, channels, channels, f32},
      {NormMode::batch, {4, 3, 9, 9}, {1, 3, 1, 1}, {1, 3, 1, 1}, f32, packed, unknown},
      {NormMode::group, image, channels, {4, 8, 1, 1}, f16, channels_last, unknown},
  };
  std::vector<Sample> samples;
  for (const NormProblem& p : problems) {
    const std::string name = cat(detail::name_of(p.mode), " norm of ", p.type, p.x);
    const detail::Version needs{9, p.mode == NormMode::adaptive_layer ? 9 : 0, 0};
    samples.push_back({name + " in training",
                       [=] { return Operations{p.training(p.data("x"), p.data("y")).build()}; },
                       p.on_hopper, needs});
    samples.push_back({name + " in inference", [=] { return Operations{p.inference()}; },
                       p.mode == NormMode::batch ? unknown : p.on_hopper, needs});
    samples.push_back(
        {name + " backward", [=] { return Operations{p.backward()}; }, p.on_hopper, needs});
  }
  samples.push_back({"running statistics", [=] {
                       return Operations{batch.training(batch.data("x"), batch.data("y"))
                                             .running(running())
                                             .epsilon(by_value("epsilon", 4))
                                             .build()};
                     }});
  samples.push_back({"batch norm + relu", [=] {
                       const Tensor normal = passing("normal", image, f32, channels_last);
                       return Operations{
                           batch.training(batch.data("x"), normal).build(),
                           PointwiseBuilder(Mode::relu, {normal}, batch.data("y")).build()};
                     }});
  samples.push_back(
      {"add + layer norm",
       [=] {
         const Tensor sum = layer.data("sum");
         return Operations{
             PointwiseBuilder(Mode::add, {layer.data("x"), layer.data("skip")}, sum).build(),
             layer.training(sum, layer.data("y")).build()};
       },
       unknown});
  samples.push_back({"conv + channel sums", sums_after_conv});
  samples.push_back({"dgrad + batch norm weights", weights_after_dgrad, unknown});
  samples.push_back({"batch norm weights",
                     [=] { return Operations{batch_norm_weights(batch.data("dy"))}; }, unknown});
  return samples;
}

}  // namespace cudnnkit::test
