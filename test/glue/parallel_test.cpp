#include <doctest/doctest.h>

#include "glue/glue.hpp"
#include "glue/regions.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

constexpr ComputeCapability card{8, 0};

std::set<std::string> copies(std::int64_t first_size) {
  std::set<std::string> sources;
  for (std::int64_t size = first_size; size < first_size + 6; ++size) {
    sources.insert(
        generate_glue(copy_region(test::tensor({size}), test::tensor({size}, f16))).source);
  }
  REQUIRE(sources.size() == 6);
  return sources;
}

TEST_CASE("kernels that are compiled side by side each get their own code") {
  const GlueCode code = compile_glue(copies(101), card);
  REQUIRE(code.size() == 6);
  for (const auto& [source, machine_code] : code)
    CHECK(*machine_code == *compile_glue(source, card));
}

TEST_CASE("a kernel that fails on any of the threads is an error for the caller") {
  std::set<std::string> sources = copies(201);
  sources.insert("what is not a kernel");
  test::expect_error(ErrorKind::library_call, {"nvrtcCompileProgram"},
                     [&] { return compile_glue(sources, card); });
}

}  // namespace
}  // namespace cudnnkit::detail
