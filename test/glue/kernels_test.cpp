#include <cuda.h>

#include <cmath>
#include <limits>

#include "core/names.hpp"
#include "driver/device.hpp"
#include "glue/glue.hpp"
#include "glue/regions.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"

// Single kernels on chosen values: the edges that random inputs do not reach.
namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Floats = std::vector<float>;
using test::pointwise_op;
using test::tensor;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float largest = std::numeric_limits<float>::max();

// Runs a region that reads `inputs` and stores one packed f32 tensor.
Floats run(const Region& region, const std::vector<Floats>& inputs) {
  std::vector<test::DeviceBuffer<>> buffers(inputs.begin(), inputs.end());
  buffers.emplace_back(static_cast<std::size_t>(element_count(region.nodes.back().result().dims)));
  std::vector<float*> pointers;
  std::vector<void*> arguments;
  for (const auto& buffer : buffers) pointers.push_back(buffer.data());
  for (float*& pointer : pointers) arguments.push_back(&pointer);

  const GlueKernel kernel = generate_glue(region);
  REQUIRE(kernel.arguments.size() == arguments.size());
  const GlueTarget target = current_card().capability;
  // Unloaded at once, while the launch may still be queued.
  LoadedGlue(*compile_glue(kernel.source, target), kernel, target)
      .launch(kernel, arguments.data(), nullptr);
  return buffers.back().read();
}

TensorView vector_like(const Floats& values) {
  return tensor({static_cast<std::int64_t>(values.size())});
}

Floats mapped(Mode mode, const std::vector<Floats>& inputs) {
  std::vector<TensorView> views;
  for (const Floats& input : inputs) views.push_back(vector_like(input));
  return run({{pointwise_op(mode, views, vector_like(inputs[0]))}}, inputs);
}

void expect_values(const Floats& got, const Floats& wanted, float tolerance = 0) {
  REQUIRE(got.size() == wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool near =
        std::isfinite(wanted[i]) && std::abs(got[i] - wanted[i]) <= tolerance * std::abs(wanted[i]);
    const bool right = near || got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    CHECK_MESSAGE(right, "element ", i, " is ", got[i], ", not ", wanted[i]);
  }
}

TEST_SUITE("glue") {
  TEST_CASE("a NaN is never dropped by a comparison") {
    expect_values(mapped(Mode::relu, {{nan, -inf, inf, -1}}), {nan, 0, inf, 0});
    expect_values(mapped(Mode::min, {{nan, 1, 1}, {1, nan, 2}}), {nan, nan, 1});
    expect_values(mapped(Mode::max, {{nan, 1, 1}, {1, nan, 2}}), {nan, nan, 2});

    const Floats x{nan, 1, 1, nan, -inf, -inf};
    for (const ReduceMode mode : {ReduceMode::min, ReduceMode::max}) {
      expect_values(run(test::reduce_region(mode, tensor({3, 2}), {3, 1}), {x}), {nan, nan, -inf});
    }
    const Region pool =
        test::pool_region(OperationKind::pool, tensor({1, 1, 6}), {PoolMode::max, 2});
    expect_values(run(pool, {x}), {nan, nan, -inf});
  }

  TEST_CASE("activations are accurate far from zero") {
    // The exact values at x = -8, to six digits.
    struct Tail {
      Mode mode;
      float at_minus_eight;
      float at_largest;
    };
    const Tail tails[] = {
        {Mode::sigmoid, 3.35350e-4F, 1},           {Mode::softplus, 3.35406e-4F, largest},
        {Mode::swish, -2.68280e-3F, largest},      {Mode::gelu, -4.97677e-15F, largest},
        {Mode::gelu_tanh, -3.10778e-21F, largest}, {Mode::tanh_backward, 4.50141e-7F, 0},
        {Mode::sigmoid_backward, 3.35238e-4F, 0},  {Mode::swish_backward, -2.34655e-3F, 1},
        {Mode::gelu_backward, -3.97961e-14F, 1},   {Mode::gelu_tanh_backward, -4.71478e-20F, 1},
    };
    for (const Tail& tail : tails) {
      INFO(name_of(tail.mode));
      std::vector<Floats> inputs(operand_count(tail.mode), {1, 1, 1});
      inputs.back() = {-8, largest, -largest};
      expect_values(mapped(tail.mode, inputs), {tail.at_minus_eight, tail.at_largest, 0}, 1e-4F);
    }
  }

  TEST_CASE("narrowing rounds once, to the nearest even") {
    // Through f32, the small term would be lost and the first sum would round down as a tie.
    for (const DataType type : {f16, bf16}) {
      INFO(name_of(type));
      const float unit = type == f16 ? 0x1p-10F : 0x1p-7F;
      const Floats x{1 + unit / 2, 1 + unit / 2, 1 + 3 * unit / 2, largest, nan};
      const TensorView wide = tensor({5}, f64);
      const TensorView narrow = tensor({5}, type);
      Region region{{pointwise_op(Mode::add, {tensor({5}), tensor({5})}, wide),
                     pointwise_op(Mode::identity, {wide}, narrow),
                     pointwise_op(Mode::identity, {narrow}, tensor({5}))}};
      region.forwarded = {region.nodes[0].result().buffer, region.nodes[1].result().buffer};
      expect_values(run(region, {x, {0x1p-40F, 0, 0, 0, 0}}),
                    {1 + unit, 1, 1 + 2 * unit, inf, nan});
    }
  }

  TEST_CASE("the TF32 parts of a number") {
    const Floats x{1 + 0x1p-12F, 1 + 0x3p-12F, largest, -inf, nan, -0x1p-146F};
    const auto part = [&](Tf32Half which) {
      Region region = copy_region(vector_like(x), vector_like(x));
      region.nodes[0].op = std::make_shared<Tf32Part>(which);
      return run(region, {x});
    };
    expect_values(part(Tf32Half::high), {1, 1, 0x1.ffcp127F, -inf, nan, -0x1p-136F});
    expect_values(part(Tf32Half::finite_high), {1, 1, 0x1.ffcp127F, 0, 0, -0x1p-136F});
    expect_values(part(Tf32Half::low), {0x1p-12F, 0x3p-12F, 0x1p117F, 0, 0, 0x1p-136F});
  }

  TEST_CASE("a long sum does not drift") {
    const TensorView repeated = tensor({1 << 22}, f32, Layout::strided({0}));
    expect_values(run(test::reduce_region(ReduceMode::mean, repeated, {1}), {{0.1F}}), {0.1F},
                  3e-7F);
  }

  TEST_CASE("the gradient of a maximum goes to the first of equals") {
    const Region region = test::pool_region(OperationKind::pool_backward, tensor({1, 1, 2, 3}),
                                            Pool(PoolMode::max, 2).stride(1));
    expect_values(run(region, {{1, 2}, {0, 0, 7, 7, 7, 7}}), {0, 0, 2, 1, 0, 0});
    expect_values(run(region, {{1, 2}, {0, 7, 7, 7, 7, 7}}), {0, 3, 0, 0, 0, 0});
  }

  TEST_CASE("a failure of the driver has its kind, and leaves no module loaded") {
    struct Failure {
      const char* function;
      CUresult status;
      ErrorKind kind;
    };
    const Failure failures[] = {
        {"cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY, ErrorKind::out_of_memory},
        {"cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU, ErrorKind::broken_installation},
        {"cuModuleLoadData", CUDA_ERROR_UNSUPPORTED_PTX_VERSION, ErrorKind::broken_installation},
        {"cuModuleGetFunction", CUDA_ERROR_NOT_FOUND, ErrorKind::library_call},
        {"cuLaunchKernelEx", CUDA_ERROR_ILLEGAL_ADDRESS, ErrorKind::device_fault},
    };
    for (const Failure& failure : failures) {
      const test::CallLog log(test::failing(failure.function, 0, failure.status));
      test::expect_error(failure.kind, {failure.function}, [] { return mapped(Mode::neg, {{1}}); });
      CHECK(log.count("cuModuleLoadData") == log.count("cuModuleUnload"));
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
