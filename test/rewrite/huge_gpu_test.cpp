// In a file of its own, since it takes 4.3 GB and so must not run beside other tests.
#include <doctest/doctest.h>

#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("a batch past 2^31 elements is right") {
  Context context;
  test::checked(context, "conv x=33x1x1024x1024 w=64x1x1x1 dtype=f16");
}

}  // namespace
}  // namespace cudnnkit::detail
