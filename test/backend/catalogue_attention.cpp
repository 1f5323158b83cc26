#include "backend/catalogue.hpp"
#include "backend/problems.hpp"

namespace cudnnkit::test {

using namespace backend;

AttentionTensors::AttentionTensors(const Dims& q_dims, const Dims& k_dims, DataType type,
                                   const Layout& layout)
    : q(tensor("q", q_dims, type, layout)),
      k(tensor("k", k_dims, type, layout)),
      v(tensor("v", k_dims, type, layout)),
      o(tensor("o", q_dims, type, layout)),
      statistics(
          tensor("statistics", {q_dims[0], q_dims[1], q_dims[2], 1}, type == f64 ? f64 : f32)),
      gradients{tensor("d_o", q_dims, type, layout), tensor("dq", q_dims, type, layout),
                tensor("dk", k_dims, type, layout), tensor("dv", k_dims, type, layout)} {}

std::vector<Sample> attention_samples() {
  using Options = std::function<void(AttentionBuilder&)>;
  constexpr auto unknown = Sample::OnHopper::unknown;
  std::vector<Sample> samples;
  const auto both_passes = [&](const std::string& name, const AttentionTensors& t,
                               const Options& options,
                               Sample::OnHopper on_hopper = Sample::OnHopper::engine) {
    const auto with_options = [options](AttentionBuilder builder) {
      return options(builder), builder.build();
    };
    samples.push_back(
        {name, [=] { return with_options(t.forward().statistics(t.statistics)); }, on_hopper});
    samples.push_back({name + ", backward", [=] { return with_options(t.backward()); }, on_hopper});
  };
  const Options plain = [](AttentionBuilder&) {};
  const Options causal = [](AttentionBuilder& builder) { builder.causal(); };
  const AttentionTensors square({2, 2, 128, 32}, {2, 2, 128, 32});
  const AttentionTensors wide({1, 2, 48, 32}, {1, 2, 128, 32});
  const Tensor bias = tensor("bias", {1, 2, 128, 128}, f16);

  both_passes("plain", square, plain);
  both_passes("causal", square, causal);
  both_passes("bottom right", wide,
              [](AttentionBuilder& builder) { builder.causal(Corner::bottom_right); });
  both_passes("window", square,
              [](AttentionBuilder& builder) { builder.causal().window(24).scale(0.3); });
  both_passes("window at the bottom right", wide,
              [](AttentionBuilder& builder) { builder.causal(Corner::bottom_right).window(24); });
  both_passes("bias", square, [=](AttentionBuilder& builder) { builder.bias(bias).causal(); });
  both_passes("grouped queries in bf16", {{1, 4, 64, 32}, {1, 2, 128, 32}, bf16}, plain);
  both_passes("heads innermost",
              {{2, 2, 128, 32}, {2, 2, 128, 32}, f16, Layout::strided({8192, 32, 64, 1})}, causal);
  both_passes("length 197", {{1, 2, 197, 40}, {1, 2, 197, 40}}, causal);
  both_passes("one query", {{2, 2, 1, 64}, {2, 2, 128, 64}}, plain, unknown);
  both_passes("head size 36", {{1, 2, 20, 36}, {1, 2, 30, 36}}, plain, unknown);
  both_passes("f32", {{1, 2, 32, 32}, {1, 2, 128, 32}, f32}, causal, unknown);
  both_passes("f64", {{1, 2, 9, 8}, {1, 1, 11, 8}, f64}, causal, unknown);
  samples.push_back({"no statistics", [=] { return square.forward().causal().build(); }});
  samples.push_back({"deterministic backward",
                     [=] { return square.backward().causal().deterministic().build(); }});
  samples.push_back({"bias gradient", [=] {
                       return square.backward()
                           .bias(bias)
                           .bias_gradient(tensor("dbias", bias.dims(), f16))
                           .build();
                     }});
  samples.push_back({"an f32 result",
                     [=] {
                       return AttentionBuilder::forward(square.q, square.k, square.v,
                                                        tensor("o", square.o.dims()))
                           .build();
                     },
                     unknown});

  const auto sdpa = [](const AttentionTensors& t) {
    return Operations{SdpaBuilder::forward(t.q, t.k, t.v, t.o).statistics(t.statistics).build()};
  };
  samples.push_back({"SDPA", [=] { return sdpa(wide); }, Sample::OnHopper::engine, {9, 13, 1}});
  samples.push_back({"SDPA in f32",
                     [=] {
                       return sdpa({wide.q.dims(), wide.k.dims(), f32});
                     },
                     unknown,
                     {9, 13, 1}});
  samples.push_back(
      {"SDPA backward",
       [=, t = wide] {
         return Operations{
             SdpaBuilder::backward(t.q, t.k, t.v, t.o, t.statistics, t.gradients).build()};
       },
       unknown,
       {9, 17, 0}});
  return samples;
}

}  // namespace cudnnkit::test
