#include "core/text.hpp"

#include <doctest/doctest.h>

#include <sstream>

#include "core/names.hpp"
#include "core/text_file.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("sizes and types print as messages spell them") {
  std::ostringstream out;
  out << bf16 << Dims{2, 3};
  CHECK(out.str() == "bf16[2,3]");
  CHECK(to_string(f64) + to_string(Dims{}) == "f64[]");
}

TEST_CASE("messages are composed from values") {
  CHECK(cat("x ", f16, Dims{2, 3}, " ", 7, " ", 0.123456) == "x f16[2,3] 7 0.1235");
  CHECK(join({"", "a", ""}, "|") == "|a|");
  CHECK(bytes_text(1023) == "1023 bytes");
  CHECK(bytes_text(1536) == "1536 bytes (1.5 KiB)");
  CHECK(std::stod(exact_text(1.0 / 3)) == 1.0 / 3);
}

TEST_CASE("a near miss gets a suggestion, and anything else the list") {
  const std::vector<std::string> choices{"padding", "stride", "groups"};
  CHECK(suggestion("stirde", choices) == "Did you mean stride?");
  CHECK(suggestion("pad", choices) == "Did you mean padding?");
  CHECK(suggestion("zebra", choices) == "The choices are padding, stride, groups.");
  CHECK(suggestion("", choices) == suggestion("zebra", choices));
}

TEST_CASE("each list of names reaches the last enumerator") {
  CHECK(name_of(f64) == "f64");
  CHECK(name_of(PointwiseMode::add) == "add");
  CHECK(name_of(PointwiseMode::select) == "select");
  CHECK(name_of(ReduceMode::max) == "max");
  CHECK(name_of(PoolMode::average_without_padding) == "average_without_padding");
  CHECK(name_of(OperationKind::pool_backward) == "pool_backward");
  CHECK(find_named<Precision>("tf32x3") == Precision::tf32x3);
  CHECK_FALSE(find_named<Precision>("tf3"));
}

TEST_CASE("UTF-16 becomes UTF-8") {
  CHECK(decode_text({"\xff\xfe\x32\x00\xd7\x00\x15\x27", 8}) == "2\xc3\x97\xe2\x9c\x95");
  CHECK(decode_text({"\xfe\xff\x00\x32\xd8\x3d\xde\x00", 8}) == "2\xf0\x9f\x98\x80");
  CHECK(decode_text({"\xff\xfe\x32\x00\n", 5}) == "2");
  CHECK(decode_text("\xff\xfe").empty());
  test::expect_error(ErrorKind::invalid_problem, {"UTF-16", "byte 4"}, [] {
    return decode_text({"\xff\xfe\x32\x00\x00\xdc\x32\x00", 8});
  });
}

}  // namespace
}  // namespace cudnnkit::detail
