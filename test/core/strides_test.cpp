#include "core/strides.hpp"

#include <cudnnkit/layout.hpp>

#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

using test::expect_error;

TEST_CASE("named layouts give their strides") {
  const Dims dims{2, 3, 4, 5};
  CHECK(packed.strides(dims) == Dims{60, 20, 5, 1});
  CHECK(channels_last.strides(dims) == Dims{60, 1, 15, 3});
  CHECK(hwio.strides(dims) == Dims{1, 2, 30, 6});
  CHECK(iohw.strides(dims) == Dims{20, 40, 5, 1});
  CHECK(transposed.strides(dims) == Dims{60, 20, 1, 4});
  CHECK(channels_last.strides({2, 3, 4}) == Dims{12, 1, 3});
  CHECK(packed.strides({2, 0, 3}) == Dims{3, 3, 1});
}

TEST_CASE("sizes and layouts that cannot be are refused") {
  constexpr auto kind = ErrorKind::invalid_problem;
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  expect_error(kind, {"[2,-3]", "negative"}, [] { element_count({2, -3}); });
  expect_error(kind, {"2^48"}, [] { element_count({huge, huge}); });
  expect_error(kind, {"2^48"}, [] { element_count({0, huge, huge}); });
  expect_error(kind, {"at most 12"}, [] { filled(Dims::max_rank + 1, 1); });
  expect_error(kind, {"rank 2"}, [] { transposed.strides({4}); });
  expect_error(kind, {"need 2 strides"}, [] { Layout::strided({1}).strides({2, 3}); });
}

TEST_CASE("span, overlap and density") {
  CHECK(span({2, 3}, {4, 1}) == 7);
  CHECK(span({2, 0}, {4, 1}) == 0);
  CHECK(is_dense({2, 3}, {1, 2}));
  CHECK(is_dense({2, 1, 3}, {3, 999, 1}));
  CHECK_FALSE(is_dense({2, 3}, {4, 1}));
  CHECK_FALSE(overlaps_itself({2, 3}, {4, 1}));
  CHECK(overlaps_itself({2, 3}, {2, 1}));
  CHECK(overlaps_itself({2, 3}, {0, 1}));
  CHECK(same_places({1, 3}, {7, 1}, {3, 1}));
}

TEST_CASE("broadcasting repeats with stride 0") {
  CHECK(broadcast_strides({3, 1}, {1, 1}, {2, 3, 4}) == Dims{0, 1, 0});
}

TEST_CASE("reshaped strides show the same elements in the same order") {
  const Dims dims{2, 3, 4};
  int views = 0;
  for (const Dims& strides : {Dims{12, 4, 1}, Dims{30, 8, 2}, Dims{1, 8, 2}, Dims{12, 1, 3}}) {
    for (const Dims& target :
         {Dims{24}, Dims{6, 4}, Dims{2, 12}, Dims{4, 6}, Dims{1, 2, 3, 2, 2}}) {
      const auto reshaped = reshaped_strides(dims, strides, target);
      if (!reshaped) continue;
      ++views;
      for (std::int64_t i = 0; i < 24; ++i) {
        REQUIRE(offset_of(index_at(i, target), *reshaped) == offset_of(index_at(i, dims), strides));
      }
    }
  }
  // All five of the packed one; of the rest, those that merge only axes with an even step.
  CHECK(views == 5 + 2 + 2 + 1);
}

TEST_CASE("advance visits every index in logical order") {
  const Dims dims{2, 1, 3};
  Dims index = filled(3, 0);
  std::int64_t position = 0;
  do {
    CHECK(index == index_at(position++, dims));
  } while (advance(index, dims));
  CHECK(position == 6);
}

}  // namespace
}  // namespace cudnnkit::detail
