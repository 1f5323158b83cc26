#include <nvrtc.h>

#include "core/text.hpp"
#include "driver/versions.hpp"
#include "glue/glue.hpp"
#include "glue/regions.hpp"
#include "ops/f16_scaling.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

using test::expect_error;
using test::pointwise_op;
using test::tensor;

constexpr ComputeCapability ampere{8, 0};

// A source that no earlier call has put in the cache.
std::string new_source() {
  static std::int64_t size = 7000;
  ++size;
  return generate_glue(copy_region(tensor({size}), tensor({size}))).source;
}

bool is_elf(const std::string& code) { return code.rfind("\177ELF", 0) == 0; }

Region every_mode(DataType type) {
  const TensorView x = tensor({5, 7}, type);
  Region region;
  for (int i = 0; i <= static_cast<int>(PointwiseMode::floor_mod); ++i) {
    const auto mode = static_cast<PointwiseMode>(i);
    if (mode == PointwiseMode::index) continue;
    const std::vector<TensorView> inputs(operand_count(mode), x);
    region.nodes.push_back(pointwise_op(mode, inputs, tensor(x.dims, type)));
  }
  return region;
}

Region every_conversion() {
  const Dims dims{3};
  std::vector<TensorView> sources{tensor(dims, f16), tensor(dims, bf16), tensor(dims),
                                  tensor(dims, f64)};
  for (const Role role : {Role::scalar, Role::position}) {
    sources.push_back(tensor(dims, f32, Layout::strided({0})));
    sources.back().role = role;
  }
  Region region;
  for (const TensorView& from : sources) {
    for (const DataType to : {f16, bf16, f32, f64}) {
      region.nodes.push_back(pointwise_op(PointwiseMode::identity, {from}, tensor(dims, to)));
    }
  }
  for (const Tf32Half half : enumerators<Tf32Half>()) {
    region.nodes.push_back({std::make_shared<Tf32Part>(half), {tensor(dims)}, {tensor(dims)}});
  }
  for (const Scaling scaling : enumerators<Scaling>()) {
    TensorViews inputs{tensor(dims)};
    if (scaling != Scaling::exponent) inputs.push_back(tensor(dims));
    region.nodes.push_back(scaling_node(scaling, inputs, tensor(dims)));
  }
  return region;
}

std::vector<Region> regions_of_each_kind() {
  const Dims images{8, 64, 28, 28};
  const Dims huge{3, std::int64_t{1} << 30};
  const Pointwise beyond_f32 = Pointwise(PointwiseMode::relu).lower_clip(-1e300).slope(1e20);
  return {
      every_mode(f32),
      every_mode(f64),
      every_conversion(),
      {{pointwise_op(beyond_f32, {tensor({})}, tensor({}))}},
      copy_region(tensor(images, f16), tensor(images, f16, channels_last)),
      copy_region(tensor(huge, bf16), tensor(huge, f16, transposed)),
      test::reduce_region(ReduceMode::mean, tensor(images, f16), {1, 64, 1, 1}),
      test::reduce_region(ReduceMode::min, tensor({128, 512}, f64), {1, 512}),
      test::reduce_region(ReduceMode::sum, tensor({9, 1027}, f16), {9, 1}),
      test::reduce_region(ReduceMode::max, tensor(huge), {3, 1}),
      test::pool_region(OperationKind::pool, tensor(images, bf16), {PoolMode::average, 9}),
      test::pool_region(OperationKind::pool_backward, tensor({2, 3, 5, 6, 7}),
                        Pool(PoolMode::max, 3).stride(2).padding(1)),
  };
}

TEST_CASE("every kind of kernel compiles for every architecture") {
  const ComputeCapability cards[] = {{6, 0}, {7, 0}, {7, 5}, {8, 0}, {9, 0}};
  for (const ComputeCapability card : cards) {
    if (sm_number(card) < 75 && !can_compile_glue_for(card)) {
      test::report_skipped(cat("glue for sm_", sm_number(card), ", which this NVRTC has dropped"));
      continue;
    }
    for (const Region& region : regions_of_each_kind()) {
      INFO(title_of(region), " for sm_", sm_number(card));
      CHECK(is_elf(*compile_glue(generate_glue(region).source, card)));
    }
  }
}

TEST_CASE("a source is compiled once for each card") {
  const std::string source = new_source();
  const test::CallLog log;
  const auto code = compile_glue(source, ampere);
  CHECK(compile_glue(source, ampere).get() == code.get());
  CHECK(log.count("nvrtcCompileProgram") == 1);
  CHECK(*compile_glue(source, ComputeCapability{7, 5}) != *code);
}

TEST_CASE("a card newer than NVRTC gets PTX") {
  constexpr ComputeCapability future{99, 0};
  CHECK(can_compile_glue_for(future));
  test::expect_words(*compile_glue(new_source(), future), {".target sm_", ".entry"});
}

TEST_CASE("a card older than Pascal is refused") {
  constexpr ComputeCapability maxwell{5, 2};
  CHECK_FALSE(can_compile_glue_for(maxwell));
  expect_error(ErrorKind::broken_installation, {"sm_52"},
               [&] { return compile_glue(new_source(), maxwell); });
}

TEST_CASE("a failure of NVRTC says its cause") {
  expect_error(ErrorKind::library_call, {"no_such_type"},
               [] { return compile_glue("no_such_type x;", ampere); });
  const auto failing_with = [](nvrtcResult status) {
    return [status] {
      const test::CallLog log(test::failing("nvrtcCompileProgram", 0, status));
      return compile_glue(new_source(), ampere);
    };
  };
  expect_error(ErrorKind::broken_installation, {"libnvrtc-builtins"},
               failing_with(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE));
  expect_error(ErrorKind::out_of_memory, {"nvrtcCompileProgram"},
               failing_with(NVRTC_ERROR_OUT_OF_MEMORY));
}

TEST_CASE("a failed call of NVRTC leaks nothing and is not remembered") {
  test::CallLog::Counts calls;
  {
    const test::CallLog log;
    compile_glue(new_source(), ampere);
    calls = log.attempts();
  }
  REQUIRE(calls.count("nvrtcGetCUBIN") == 1);
  for (const auto& call : calls) {
    const std::string source = new_source();
    const test::CallLog log(test::failing(call.first, 0, NVRTC_ERROR_INTERNAL_ERROR));
    expect_error(ErrorKind::library_call, {call.first},
                 [&] { return compile_glue(source, ampere); });
    CHECK(is_elf(*compile_glue(source, ampere)));
    CHECK(log.leaks() == "");
  }
}

TEST_CASE("the identity names the compiler") {
  int major = 0;
  int minor = 0;
  REQUIRE(nvrtcVersion(&major, &minor) == NVRTC_SUCCESS);
  test::expect_words(glue_identity(), {cat("NVRTC ", major, ".", minor)});
}

TEST_CASE("a rehearsal takes the code path of the older card, and never that of a newer one") {
  const std::string source = generate_glue(copy_region(tensor({64}), tensor({64}, bf16))).source;
  // For a card that NVRTC does not know, the result is PTX, which can be read.
  const auto converts_natively = [&](const char* card) {
    const GlueTarget target({99, 0}, Policy{}.route_for(DeviceProfile::named(card)));
    return compile_glue(source, target)->find("cvt.rn.bf16.f32") != std::string::npos;
  };
  CHECK(converts_natively("a100"));
  CHECK_FALSE(converts_natively("t4"));
  CHECK_FALSE(converts_natively("v100"));

  const GlueTarget turing({7, 5}, Policy{}.route_for(DeviceProfile::named("h200")));
  CHECK(is_elf(*compile_glue(source, turing)));
}

}  // namespace
}  // namespace cudnnkit::detail
