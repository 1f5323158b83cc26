#include "core/rules.hpp"

#include <limits>

#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

template <class Work>
void refused(std::initializer_list<std::string> words, const Work& work,
             int line = __builtin_LINE()) {
  test::expect_error(ErrorKind::invalid_problem, words, work, __FILE__, line);
}

Dims matmul(const Dims& a, const Dims& b) { return matmul_result({"a", a}, {"b", b}); }

Dims conv(const Dims& x, const Dims& w, const Conv& geometry = {}) {
  return resolve_conv("conv", {"x", x}, {"w", w}, geometry).y;
}

Dims pool(const Dims& x, const Pool& geometry) {
  return resolve_pool("pool", {"x", x}, geometry).y;
}

TEST_CASE("matmul sizes") {
  CHECK(matmul({2, 3}, {3, 4}) == Dims{2, 4});
  CHECK(matmul({5, 1, 2, 3}, {7, 3, 4}) == Dims{5, 7, 2, 4});
  CHECK(matmul({2, 0}, {0, 4}) == Dims{2, 4});
  refused({"a [2,3]", "3 columns", "4 rows", "transpose b"}, [] { matmul({2, 3}, {4, 3}); });
  refused({"transpose a"}, [] { matmul({3, 2}, {3, 4}); });
  refused({"batch of 2", "batch of 3"}, [] { matmul({2, 2, 3}, {3, 3, 4}); });
  refused({"b [3]", "rank 1", "[K,1]"}, [] { matmul({2, 3}, {3}); });
  refused({"the result", "2^48"}, [] { matmul({1 << 30, 1}, {1, 1 << 30}); });
}

TEST_CASE("convolution sizes") {
  CHECK(conv({32, 3, 224, 224}, {64, 3, 7, 7}, Conv{}.padding(3).stride(2)) ==
        Dims{32, 64, 112, 112});
  CHECK(conv({1, 4, 10}, {6, 2, 3}, Conv{}.groups(2).dilation(2)) == Dims{1, 6, 6});
  CHECK(conv({1, 1, 4, 4, 4}, {1, 1, 2, 2, 2}, Conv{}.padding({1, 0, 0}).post_padding({0, 0, 2})) ==
        Dims{1, 1, 4, 3, 5});
}

TEST_CASE("a wrong channel count comes with the sizes that were meant") {
  refused({"x [1,8,8,1] has 8 channels", "w [2,1,3,3] expects 1", "x [1,1,8,8] with channels_last"},
          [] {
            conv({1, 8, 8, 1}, {2, 1, 3, 3});
          });
  refused({"w [16,5,3,3] with hwio"}, [] { conv({1, 5, 8, 8}, {3, 3, 5, 16}); });
  refused({"w [16,5,3,3] with channels_last"}, [] { conv({1, 5, 8, 8}, {16, 3, 3, 5}); });
  refused({"set groups to 4"}, [] { conv({1, 8, 9, 9}, {8, 2, 3, 3}); });
  refused({"multiple of 2"}, [] { conv({1, 8, 9, 9}, {3, 4, 3, 3}, Conv{}.groups(2)); });
}

TEST_CASE("a wrong geometry is named") {
  const auto with = [](const Conv& geometry) {
    return [=] { conv({1, 1, 8, 8}, {1, 1, 3, 3}, geometry); };
  };
  refused({"stride 0", "at least 1"}, with(Conv{}.stride(0)));
  refused({"dilation 0"}, with(Conv{}.dilation(0)));
  refused({"padding -1", "slice"}, with(Conv{}.padding(-1)));
  refused({"3 values", "2 spatial"}, with(Conv{}.padding({1, 1, 1})));
  refused({"2^31"}, with(Conv{}.padding(std::numeric_limits<std::int64_t>::max())));
  refused({"groups 0"}, with(Conv{}.groups(0)));
  refused({"dilation 5", "covers 11", "padding of at least 2"}, with(Conv{}.dilation(5)));
  refused({"rank 3 to 5"}, [] { conv({8, 8}, {3, 3}); });
  refused({"rank 4", "rank 3"}, [] { conv({1, 1, 8, 8}, {1, 1, 3}); });
  refused({"y [1,6,6,2]", "[1,2,6,6]", "logical order"}, [] {
    resolve_conv("conv", {"x", {1, 1, 8, 8}}, {"w", {2, 1, 3, 3}}, {"y", {1, 6, 6, 2}}, {});
  });
}

TEST_CASE("pooling sizes") {
  CHECK(pool({1, 2, 8, 9}, {PoolMode::max, 2}) == Dims{1, 2, 4, 4});
  CHECK(pool({1, 2, 8, 8}, Pool{PoolMode::max, 3}.stride(2).padding(1)) == Dims{1, 2, 4, 4});
  refused({"padding alone"}, [] { pool({1, 2, 8, 8}, Pool{PoolMode::max, 2}.padding(2)); });
  refused({"covers 9"}, [] { pool({1, 2, 8, 8}, {PoolMode::average, 9}); });
}

TEST_CASE("pointwise sizes and parameters") {
  const Named x{"x", {2, 3, 4}};
  CHECK(broadcast_result("add", {{"a", {3, 1}}, {"b", {2, 1, 4}}}) == x.dims);
  refused({"x [2,3,4] and v [3]", "do not broadcast", "bias"}, [&] {
    broadcast_result("add", {x, {"v", {3}}});
  });
  refused({"select", "takes 3"}, [&] { check_pointwise(PointwiseMode::select, {x, x}); });
  refused({"lower_clip 2", "upper_clip 1"}, [&] {
    check_pointwise(Pointwise{PointwiseMode::relu}.lower_clip(2).upper_clip(1), {x});
  });
  refused({"beta"}, [&] { check_pointwise(Pointwise{PointwiseMode::softplus}.beta(0), {x}); });
  refused({"no axis 3"}, [&] { check_pointwise(Pointwise{PointwiseMode::index}.axis(3), {x}); });
}

TEST_CASE("reduction sizes") {
  const Named x{"x", {2, 0, 4}};
  CHECK(reduce_result(ReduceMode::sum, x, {1, -1}) == Dims{2, 1, 1});
  refused({"empty", "mean"}, [&] { reduce_result(ReduceMode::mean, x, {1}); });
  refused({"twice"}, [&] { reduce_result(ReduceMode::sum, x, {2, -1}); });
}

TEST_CASE("storage") {
  const Named x{"x", {2, 3}};
  const auto with = [&](const Dims& strides, std::size_t alignment) {
    return [=] { check_storage(x, f32, Layout::strided(strides), alignment); };
  };
  CHECK(check_storage(x, f16, transposed, 2) == Dims{1, 2});
  refused({"x [2,3]", "negative"}, with({3, -1}, 16));
  refused({"2^48"}, with({std::numeric_limits<std::int64_t>::max(), 1}, 16));
  refused({"alignment 12", "power of two"}, with({3, 1}, 12));
  refused({"at least 4 bytes"}, with({3, 1}, 2));
  refused({"overlap", "[3,1]"}, [&] { check_writable(x, {1, 1}); });
}

}  // namespace
}  // namespace cudnnkit::detail
