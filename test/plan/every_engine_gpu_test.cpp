// Runs each precompiled engine that the rules allow, not only the one that planning picks.
#include <doctest/doctest.h>

#include "check/random.hpp"
#include "core/text.hpp"
#include "route_check/every_engine.hpp"
#include "runtime/link.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

// Tuning may pick any of them, and so may another card's heuristics.
void check_every_engine(Context& context, const std::string& line) {
  INFO(line);
  const Case parsed = parse_case(line + " forbid=rewriting,runtime_compilation");
  const GraphData& data = data_of(parsed.graph);
  const Route first = plan_route(backend::Handle::borrow(context.raw()), data, parsed.policy);
  if (first.report.failure) return test::report_skipped("no engine here takes " + line);
  for (const Route& route : with_every_engine(first, parsed.policy, Deviations::last_resort)) {
    const Verdict verdict =
        check_plan(context, data, link_route(context, data, route), {parsed.policy});
    CHECK_MESSAGE(verdict.passed(), "engine ", route.report.steps[0].engine.value().index, ": ",
                  verdict.message);
  }
}

TEST_CASE("every engine that is allowed gives the right convolution, scaled or blended") {
  Context context;
  for (const char* operation : {"conv", "dgrad", "wgrad"}) {
    for (const char* type : {"dtype=f16", "dtype=f32", "precision=tf32"}) {
      for (const char* shape : {"w=32x32x3x3 pad=1", "w=32x8x1x1 groups=4 layout=nhwc"}) {
        for (const char* blend : {"", "alpha=-2", "alpha=0.5 beta=2"})
          check_every_engine(context,
                             cat(operation, " x=8x32x6x10 ", shape, " ", type, " ", blend));
      }
    }
  }
}

TEST_CASE("every engine that is allowed gives the right weight gradient, misaligned or wide") {
  Context context;
  check_every_engine(context, "wgrad x=8x16x5x5x5 w=8x16x2x3x3 layout=nhwc w.offset=1");
  check_every_engine(context, "wgrad x=8x8x5x5 w=16x4x5x5 groups=2 layout=nhwc");
}

TEST_CASE("every engine that is allowed fills the gaps of a flipped, strided data gradient") {
  Context context;
  check_every_engine(context,
                     "dgrad x=2x32x5x11 w=8x32x1x1 pad=2 stride=1x3 flip=1 layout=nhwc dtype=f16");
  check_every_engine(context,
                     "dgrad x=1x3x11x11 w=16x3x1x1 pad=2 stride=2x3 flip=1 precision=tf32 beta=1");
}

TEST_CASE("every engine that is allowed takes a stride and a dilation with a common factor") {
  Context context;
  check_every_engine(context,
                     "dgrad x=2x8x3x4x9 w=64x8x1x1x1 pad=1x0x0 stride=3x2x2 dilation=1x2x2");
  check_every_engine(context,
                     "dgrad x=16x64x4x2x11 w=32x64x5x2x5 pad=5x1x1 stride=2x2x3 dilation=3x2x3 "
                     "flip=1 layout=nhwc dtype=f16 beta=2");
}

// Strides and paddings that exceed the filter, and filters that exceed the input.
std::string odd_geometry(Random& random) {
  std::vector<std::string> input, filter, padding, stride, dilation;
  for (std::int64_t axes = random.between(2, 3); axes > 0; --axes) {
    const std::int64_t size = random.between(1, 12);
    const std::int64_t taps = random.between(1, 4);
    const std::int64_t spacing = random.chance(0.7) ? 1 : random.between(2, 3);
    const std::int64_t shortfall = (taps - 1) * spacing + 1 - size;
    input.push_back(cat(size));
    filter.push_back(cat(taps));
    padding.push_back(cat(std::max(random.between(0, 3), (shortfall + 1) / 2)));
    stride.push_back(cat(random.between(1, 4)));
    dilation.push_back(cat(spacing));
  }
  return cat("x=2x16x", join(input, "x"), " w=24x16x", join(filter, "x"),
             " pad=", join(padding, "x"), " stride=", join(stride, "x"),
             " dilation=", join(dilation, "x"), " flip=", random.between(0, 1));
}

TEST_CASE("every engine that is allowed is right on odd geometries") {
  Context context;
  Random random(1);
  for (int round = 0; round < 10; ++round) {
    for (const char* operation : {"conv", "dgrad", "wgrad"}) {
      for (const char* form : {"dtype=f32", "dtype=f16 layout=nhwc", "precision=tf32 layout=nhwc"})
        check_every_engine(context, cat(operation, " ", odd_geometry(random), " ", form));
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
