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
constexpr DataType int8 = DataType::int8;
constexpr DataType e4m3 = DataType::fp8_e4m3;

Operations matmul(DataType operands, DataType result) {
  return {MatmulBuilder(tensor("a", {2, 48, 64}, operands),
                        tensor("b", {2, 64, 32}, operands, transposed),
                        tensor("c", {2, 48, 32}, result))
              .build()};
}

Operations conv(DataType operands, const Tensor& y) {
  return {ConvBuilder::forward(tensor("x", {2, 16, 6, 6}, operands, channels_last),
                               tensor("w", {32, 16, 3, 3}, operands, channels_last), y,
                               Conv{}.padding(1))
              .build()};
}

Tensor image(const char* name, DataType type, std::int64_t channels = 32) {
  return tensor(name, {2, channels, 6, 6}, type, channels_last);
}

Operations matmul_bias_gelu(DataType type) {
  const Dims dims{1, 40, 32};
  const Tensor product = passing("product", dims);
  const Tensor scaled = passing("scaled", dims);
  const Tensor sum = passing("sum", dims);
  return {MatmulBuilder(tensor("a", {1, 40, 64}, type), tensor("b", {1, 64, 32}, type), product)
              .build(),
          PointwiseBuilder(Mode::mul, {product, by_value("alpha", 3)}, scaled).build(),
          PointwiseBuilder(Mode::add, {scaled, tensor("bias", {1, 1, 32}, type)}, sum).build(),
          PointwiseBuilder(Mode::gelu, {sum}, tensor("y", dims, type)).build()};
}

Operations conv_then_concat() {
  const Tensor part = passing("part", {2, 32, 6, 6}, f16, channels_last);
  Operations operations = conv(f16, part);
  operations.push_back(
      ConcatBuilder({part, image("skip", f16, 16)}, 1, image("y", f16, 48)).in_place(0).build());
  return operations;
}

Operations stored_comparison() {
  const Tensor x = image("x", f16);
  return {PointwiseBuilder(Mode::greater, {x, image("other", f16)}, image("y", DataType::boolean))
              .build()};
}

}  // namespace

std::vector<Sample> other_samples() {
  std::vector<Sample> samples{
      {"matmul + bias + gelu in f16", [] { return matmul_bias_gelu(f16); }},
      {"matmul + bias + gelu in f32", [] { return matmul_bias_gelu(f32); }, unknown},
      {"int8 matmul into int32", [] { return matmul(int8, DataType::int32); }},
      {"int8 matmul into f32", [] { return matmul(int8, f32); }},
      {"FP8 matmul", [] { return matmul(e4m3, bf16); }},
      {"int8 conv into f32", [] { return conv(int8, image("y", f32)); }},
      {"int8 conv into int8", [] { return conv(int8, image("y", int8)); }},
      {"int8 conv into int32", [] { return conv(int8, image("y", DataType::int32)); }},
      {"FP8 conv", [] { return conv(e4m3, image("y", f16)); }},
      {"conv + concat", conv_then_concat, unknown},
      {"concat",
       [] {
         return Operations{
             ConcatBuilder({tensor("a", {3, 5}), tensor("b", {4, 5})}, 0, tensor("y", {7, 5}))
                 .build()};
       },
       unknown},
      {"reshape",
       [] {
         return Operations{
             ReshapeBuilder(tensor("x", {2, 3, 4}), tensor("y", {2, 4, 3}, f32, transposed))
                 .build()};
       },
       unknown},
      {"a stored boolean", stored_comparison, unknown},
      {"deterministic sum",
       [] {
         return Operations{ReduceBuilder(ReduceMode::sum, image("x", f16),
                                         tensor("y", {1, 32, 1, 1}, f32, channels_last))
                               .deterministic()
                               .build()};
       },
       unknown,
       {9, 11, 0}},
      {"conv with beta",
       [] {
         return Operations{
             ConvBuilder::forward(image("x", f32), tensor("w", {32, 32, 1, 1}), image("y", f32))
                 .alpha(0.5)
                 .beta(2)
                 .build()};
       }},
  };
  for (const ReduceMode mode : detail::enumerators<ReduceMode>()) {
    samples.push_back({cat(detail::name_of(mode), " reduction"),
                       [=] {
                         return Operations{
                             ReduceBuilder(mode, tensor("x", {2, 32, 2, 2}, f16, channels_last),
                                           tensor("y", {1, 32, 1, 1}, f32, channels_last))
                                 .build()};
                       },
                       unknown});
  }
  return samples;
}

}  // namespace cudnnkit::test
