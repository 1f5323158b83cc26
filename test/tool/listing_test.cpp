// The C and DOT that the tool prints. test_program.py compiles and runs the C.
#include <doctest/doctest.h>

#include "choose/planner.hpp"
#include "support/errors.hpp"
#include "tool/dot.hpp"
#include "tool/emit/c_program.hpp"
#include "tool/invoke.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("explain --dot draws the graph and each step") {
  Options options = for_v100(Command::explain, "conv x=1x2x4x4 w=2x2x3x3 w.layout=hwio");
  options.format = Format::dot;
  const Printed printed = invoke(options);
  CHECK(printed.status == Exit::fine);
  CHECK(printed.out.rfind("digraph ", 0) == 0);
  expect_words(printed.out, {"node0 -> node2", "V100", "glue", "cuDNN engine conv:", "-> step2"});
}

TEST_CASE("a V100 matmul is emitted as a convolution that refuses TF32") {
  const Printed printed = invoke(for_v100(Command::emit, "matmul a=8x2x2 b=8x2x2"));
  CHECK(printed.status == Exit::fine);
  expect_words(printed.out, {"CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR",
                             "NOTE(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)"});
  CHECK(!has(printed.out, "CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR"));
}

TEST_CASE("the emitted rules follow the policy") {
  const Printed printed = invoke(for_v100(
      Command::emit,
      "conv x=1x2x4x4 w=2x2x3x3 precision=tf32 deterministic=1 workspace=4KiB ban=conv:7"));
  expect_words(printed.out, {"NOTE(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)", "max_workspace = 4096",
                             "index == 7"});
  CHECK(!has(printed.out, "NOTE(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)"));
}

TEST_CASE("where a route needs glue, emit names a case that does not") {
  for (const char* line :
       {"conv x=1x2x4x4 w=2x2x3x3 w.layout=hwio", "conv x=1x8x4x4 w=8x8x3x3 dtype=bf16"}) {
    const Printed printed = invoke(for_v100(Command::emit, line));
    CHECK(printed.status == Exit::no_route);
    expect_words(printed.err, {"glue"});
    const std::string suggested = printed.err.substr(printed.err.find('\n'));
    CHECK(invoke(for_v100(Command::emit, suggested)).status == Exit::fine);
  }
}

TEST_CASE("emit says what it cannot write") {
  for (const char* line : {"softmax x=2x3", "conv x=0x3x3x3 w=3x3x3x3"}) {
    const Printed printed = invoke(for_v100(Command::emit, line));
    CHECK(printed.status == Exit::no_route);
    expect_words(printed.err, {"emit"});
  }
}

TEST_CASE("names stay text") {
  const std::string name = "*/\"\\N&lt;\n@steps@?\?/";
  Case problem{name, Graph(), {}};
  const Value x = problem.graph.input(name, {1, 2, 4, 4});
  problem.graph.output("y", problem.graph.conv(x, problem.graph.input("w", {2, 2, 3, 3})));
  const Route route = plan_route(DeviceProfile::named("v100"), data_of(problem.graph), {});
  REQUIRE(route.steps.size() == 1);

  const std::string dot = dot_of(name, data_of(problem.graph), route);
  expect_words(dot, {"*/\\\"\\\\N&amp;lt;\\n@steps@"});
  CHECK(!has(dot, "&lt;"));

  const Step& step = route.steps[0];
  const std::string program = c_program(
      problem, {route.buffers, {{step.region, step.plan.value().config().graph()}}, {name}});
  expect_words(program, {"\"*/\\\"\\\\N&lt;\\012@steps@\\?\\?/\"", "/* * /\"_N&lt;_@steps@? ?/"});
  CHECK(!has(program, "*/\""));
  CHECK(!has(program, "?\?/"));
}

}  // namespace
}  // namespace cudnnkit::test
