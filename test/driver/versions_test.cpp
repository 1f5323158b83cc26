#include "driver/versions.hpp"

#include "core/text.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

constexpr ComputeCapability pascal{6, 0};
constexpr ComputeCapability volta{7, 0};
constexpr ComputeCapability turing{7, 5};

TEST_CASE("cards before Turing need cuDNN 9.10 or older, for CUDA 12 or older") {
  for (const ComputeCapability card : {pascal, volta}) {
    CHECK_FALSE(stack_mismatch("card", card, {{9, 10, 2}, {12, 9, 0}}));

    CHECK(stack_mismatch("card", card, {{9, 11, 0}, {12, 9, 0}}));
    CHECK(stack_mismatch("card", card, {{9, 10, 2}, {13, 0, 0}}));
  }
  CHECK(stack_mismatch("Maxwell", {5, 2}, {{9, 10, 2}, {12, 9, 0}}));
  CHECK_FALSE(stack_mismatch("card", turing, {{9, 19, 0}, {13, 0, 0}}));
}

TEST_CASE("a mismatch names the card, the versions and what to install") {
  test::expect_words(stack_mismatch("Tesla V100", volta, {{9, 19, 0}, {13, 0, 0}}).value_or(""),
                     {"Tesla V100", "sm_70", "9.19.0", "CUDA 13", "9.10.2", "--stack volta"});
}

TEST_CASE("versions are decoded and ordered by number") {
  CHECK(cat(cuda_version(12090)) == "12.9.0");
  CHECK(Version{9, 9, 1} < Version{9, 10, 0});
  CHECK(cudnn_version().major == cudnn_header_version().major);
}

}  // namespace
}  // namespace cudnnkit::detail
