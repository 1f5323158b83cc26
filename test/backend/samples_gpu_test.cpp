#include "backend/each_engine.hpp"

namespace cudnnkit::test {

namespace {

TEST_CASE("norms by the builders are right on every engine and route") {
  check_samples(norm_samples());
}
TEST_CASE("attention by the builders is right on every engine and route") {
  check_samples(attention_samples());
}
TEST_CASE("the other samples are right on every engine and route") {
  check_samples(other_samples());
}

}  // namespace

}  // namespace cudnnkit::test
