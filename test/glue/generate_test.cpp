#include "choose/planner.hpp"
#include "core/strides.hpp"
#include "glue/glue.hpp"
#include "glue/regions.hpp"
#include "glue/tiling.hpp"
#include "support/errors.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::detail {
namespace {

using test::pointwise_op;
using test::tensor;

TensorView number(Role role, const Dims& dims) {
  TensorView view = tensor(dims, f32, Layout::strided(filled(dims.size(), 0)));
  view.role = role;
  return view;
}

bool is_wide(const Region& region) {
  return generate_glue(region).source.find("Index = unsigned long long") != std::string::npos;
}

Tiling tiling_of(const TensorView& from, const TensorView& to) {
  return choose_tiling({from, to}, 1, 128, Sizes::fixed);
}

TEST_CASE("like regions share a source") {
  const auto scaling = [](Role role, std::int64_t offset, const Dims& dims) {
    TensorView x = tensor(dims);
    x.offset = offset;
    return generate_glue(
        {{pointwise_op(PointwiseMode::mul, {x, number(role, dims)}, tensor(dims))}});
  };
  const std::string source = scaling(Role::scalar, 0, {256, 256}).source;
  CHECK(scaling(Role::literal, 0, {256, 256}).source == source);
  CHECK(scaling(Role::scalar, 64, {256, 256}).source == source);
  CHECK(scaling(Role::scalar, 0, {4, 1, 128, 128}).source == source);
  CHECK(scaling(Role::scalar, 1, {256, 256}).source != source);
  CHECK(scaling(Role::scalar, 0, {256, 255}).source != source);
}

TEST_CASE("with changing sizes, a row as long as its weights stays in registers") {
  const auto source_of = [](const std::string& line) {
    const Case parsed = parse_case(line + " dtype=f16 sizes=changing");
    const Route route =
        plan_route(DeviceProfile::named("t4"), data_of(parsed.graph), parsed.policy);
    return generate_glue(route.steps.back().region, Sizes::changing).source;
  };
  const std::string norm = source_of("layer_norm x=4x37x768 scale.constant=1");
  CHECK(norm.find("for (Index first") == std::string::npos);
  CHECK(source_of("layer_norm x=32x512x768 scale.constant=1") == norm);
  CHECK(source_of("softmax x=4x768") == source_of("softmax x=4x4096"));
}

TEST_CASE("only what crosses the edge of a region is an argument") {
  const Dims dims{3, 5};
  const TensorView x = tensor(dims);
  const TensorView scale = number(Role::scalar, dims);
  TensorView position = tensor(dims);
  position.role = Role::position;
  const TensorView sum = tensor(dims);
  const TensorView y = tensor(dims);
  Region region{{pointwise_op(PointwiseMode::add, {x, position}, sum),
                 pointwise_op(PointwiseMode::select, {sum, scale, x}, y)}};
  region.forwarded = {sum.buffer};

  std::vector<BufferId> buffers;
  for (const TensorView& view : generate_glue(region).arguments) buffers.push_back(view.buffer);
  CHECK(buffers == std::vector<BufferId>{x.buffer, scale.buffer, y.buffer});
}

TEST_CASE("indices are wide only past 2^31") {
  constexpr std::int64_t limit = std::int64_t{1} << 31;
  CHECK_FALSE(is_wide(copy_region(tensor({limit - 1}), tensor({limit - 1}))));
  CHECK(is_wide(copy_region(tensor({limit + 1}), tensor({limit + 1}))));

  const TensorView far_apart = tensor({2, 1, 4}, f32, Layout::strided({limit, 4, 1}));
  CHECK(is_wide(copy_region(far_apart, tensor({2, 1, 4}))));
  CHECK(is_wide(copy_region(tensor({2, 1, 4}), far_apart)));
  CHECK(is_wide(test::reduce_region(ReduceMode::sum, far_apart, {1, 1, 4})));
  CHECK(is_wide(test::pool_region(OperationKind::pool, far_apart, {PoolMode::max, 2})));
  // Many elements, though all at one address.
  CHECK(is_wide(test::reduce_region(ReduceMode::mean, number(Role::user, {4, limit}), {1, 1})));
}

TEST_CASE("a result that no grid can cover is refused") {
  const Dims dims{max_elements};
  test::expect_error(ErrorKind::invalid_problem, {"too large"},
                     [&] { return generate_glue(copy_region(tensor(dims), tensor(dims))); });
}

TEST_CASE("a change of layout moves 16 bytes on both sides") {
  const Dims dims{64, 256, 56, 56};
  const Tiling tiling = tiling_of(tensor(dims, f16), tensor(dims, f16, channels_last));
  REQUIRE(tiling.axes.size() == 3);
  CHECK(tiling.axes[0].size == 256);
  CHECK(tiling.axes[1].size == 56 * 56);
  CHECK(tiling.across == 8);
  CHECK(tiling.down == 8);
}

TEST_CASE("long rows of an odd length are read 16 bytes at a time") {
  const auto is_wide_pack = [](const TensorView& x) {
    const Region sum = test::reduce_region(ReduceMode::sum, x, {x.dims[0], 1});
    return generate_glue(sum).source.find(", 8>(a0") != std::string::npos;
  };
  CHECK(is_wide_pack(tensor({256, 50257}, f16)));
  CHECK_FALSE(is_wide_pack(tensor({256, 197}, f16)));
  TensorView misaligned = tensor({256, 50257}, f16);
  misaligned.offset = 1;
  CHECK_FALSE(is_wide_pack(misaligned));
}

TEST_CASE("sizes, strides, offsets and alignment each narrow an access") {
  const Dims dims{1024, 1000};
  const auto width = [](const TensorView& to) { return tiling_of(tensor(to.dims), to).across; };
  CHECK(width(tensor(dims)) == 4);
  CHECK(width(tensor({1001, 999})) == 1);
  CHECK(width(tensor(dims, f32, Layout::strided({1002, 1}))) == 2);
  CHECK(width(tensor(dims, f32, Layout::strided({2000, 2}))) == 1);
  TensorView shifted = tensor(dims);
  shifted.offset = 2;
  CHECK(width(shifted) == 2);
  shifted.buffer_alignment = 4;
  CHECK(width(shifted) == 1);
}

}  // namespace
}  // namespace cudnnkit::detail
