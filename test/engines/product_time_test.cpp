#include "engines/product_time.hpp"

#include <doctest/doctest.h>

#include <cudnnkit/layout.hpp>

#include "core/limits.hpp"

namespace cudnnkit::detail {
namespace {

constexpr ComputeCapability hopper{9, 0};

StridedDims lying(const Layout& layout, const Dims& dims) { return {dims, layout.strides(dims)}; }

double matmul_time(Method method, std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  const Workload work =
      workload_of(OperationKind::matmul, f16,
                  {lying(packed, {1, rows, depth}), lying(packed, {1, depth, columns}),
                   lying(packed, {1, rows, columns})},
                  Stepping::every_pixel);
  return product_time(work, method, hopper);
}

// Of a 1x1 convolution whose dy is in NCHW, so that the engine copies it whatever its channels.
double wgrad_time(std::int64_t filters) {
  const Workload work =
      workload_of(OperationKind::wgrad, f16,
                  {lying(channels_last, {1, 768, 1, 999}), lying(packed, {1, filters, 1, 999}),
                   lying(channels_last, {filters, 768, 1, 1})},
                  Stepping::every_pixel);
  return product_time(work, Method::tensor_cores, hopper);
}

// In f32 and NCHW, with square images and filters.
double dgrad_time(Method method, const Dims& x, const Dims& w, std::int64_t stride) {
  const std::int64_t side = divide_up(x[2], stride);
  const Workload work =
      workload_of(OperationKind::dgrad, f32,
                  {lying(packed, {x[0], w[0], side, side}), lying(packed, w), lying(packed, x)},
                  stride > 1 ? Stepping::strided : Stepping::every_pixel);
  REQUIRE(work.suits_scatter);
  return product_time(work, method, hopper);
}

TEST_CASE("the direct kernel needs many results to hide the length of its sums") {
  CHECK(dgrad_time(Method::direct, {1, 3, 299, 299}, {96, 3, 7, 7}, 2) >
        2 * dgrad_time(Method::scatter, {1, 3, 299, 299}, {96, 3, 7, 7}, 2));
  CHECK(dgrad_time(Method::direct, {128, 3, 64, 64}, {64, 3, 4, 4}, 2) <
        dgrad_time(Method::scatter, {128, 3, 64, 64}, {64, 3, 4, 4}, 2));
}

TEST_CASE("each term of a wide group takes the direct kernel longer than one of a small group") {
  CHECK(dgrad_time(Method::direct, {1, 64, 7, 7}, {64, 32, 5, 5}, 1) >
        4 * dgrad_time(Method::direct, {1, 64, 7, 7}, {64, 16, 5, 5}, 1));
}

TEST_CASE("a data gradient that scatters pays for the atomic additions of every group") {
  const auto time = [](Method method) {
    return dgrad_time(method, {16, 192, 56, 56}, {192, 24, 3, 3}, 1);
  };
  CHECK(time(Method::scatter) > 1.5 * time(Method::staged_tiles));
}

TEST_CASE("a few unaligned rows hardly slow a compiled matmul, but an unaligned weight does") {
  const auto prefers_compiled = [](std::int64_t rows, std::int64_t depth, std::int64_t columns) {
    // cuBLASLt's route needs a second kernel, which rounds its f32 sums.
    return matmul_time(Method::tensor_cores, rows, depth, columns) <
           matmul_time(Method::cublas, rows, depth, columns) + launch_time;
  };
  CHECK(prefers_compiled(1, 999, 768));
  CHECK(prefers_compiled(16, 30522, 1280));
  CHECK_FALSE(prefers_compiled(1, 999, 1001));
  CHECK_FALSE(prefers_compiled(512, 999, 768));
}

TEST_CASE("a compiled matmul falls behind cuBLASLt only on long sums") {
  CHECK(matmul_time(Method::tensor_cores, 4096, 8192, 1024) >
        1.2 * matmul_time(Method::cublas, 4096, 8192, 1024));
  CHECK(matmul_time(Method::tensor_cores, 4096, 1024, 4096) ==
        matmul_time(Method::cublas, 4096, 1024, 4096));
}

TEST_CASE("the depthwise engine needs many planes and no stride to beat the direct kernel") {
  const auto prefers_engine = [](const Dims& x, std::int64_t stride) {
    const Dims y{x[0], x[1], x[2] / stride, x[3] / stride};
    const Workload work = workload_of(
        OperationKind::wgrad, f16,
        {lying(channels_last, x), lying(channels_last, y), lying(channels_last, {x[1], 1, 5, 5})},
        stride > 1 ? Stepping::strided : Stepping::every_pixel);
    REQUIRE(work.suits_depthwise_engine);
    // The direct kernel needs a second launch, which sums its parts.
    return product_time(work, Method::depthwise, hopper) <
           product_time(work, Method::direct, hopper) + launch_time;
  };
  CHECK(prefers_engine({32, 384, 28, 28}, 1));
  CHECK_FALSE(prefers_engine({1, 96, 112, 112}, 1));
  CHECK_FALSE(prefers_engine({16, 144, 112, 112}, 2));
}

TEST_CASE("a weight gradient with an odd number of filters takes a launch to copy them") {
  CHECK(wgrad_time(5) > wgrad_time(8) + launch_time / 2);
  CHECK(matmul_time(Method::tensor_cores, 5, 999, 768) < wgrad_time(5));
}

}  // namespace
}  // namespace cudnnkit::detail
