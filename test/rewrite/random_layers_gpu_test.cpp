// The kernels of the routes that large layers take, on small layers with odd sizes.
#include <doctest/doctest.h>

#include "rewrite/random_layer.hpp"
#include "runtime/link.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("random small layers are right on each route that a large one may take") {
  constexpr std::uint64_t seeds_in_part = 35;
  Context context;
  for (std::uint64_t part = 0; part < 6; ++part) {
    SUBCASE(cat("part ", part).c_str()) {
      for (std::uint64_t seed = part * seeds_in_part; seed < (part + 1) * seeds_in_part; ++seed) {
        const Case parsed = parse_case(test::random_layer(seed));
        INFO(parsed.text);
        const GraphData& data = data_of(parsed.graph);
        for (const Route& route :
             test::routes_for_speed(backend::Handle::borrow(context.raw()), parsed)) {
          const Verdict verdict =
              check_plan(context, data, link_route(context, data, route), {parsed.policy});
          CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
        }
      }
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
