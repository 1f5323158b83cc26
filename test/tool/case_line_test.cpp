#include "tool/case_line.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "graph/graph_data.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "tool/invoke.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

std::string graph_key(const std::string& line) { return key_of(data_of(parse_case(line).graph)); }

TensorView input_of(const std::string& line, const std::string& name) {
  const Case problem = parse_case(line);
  const GraphData& graph = data_of(problem.graph);
  const auto is_named = [&](const GraphValue& each) {
    return graph.name_of(each.view.buffer) == name;
  };
  const auto value = std::find_if(graph.values.begin(), graph.values.end(), is_named);
  REQUIRE(value != graph.values.end());
  return value->view;
}

TEST_CASE("each invalid line exits 2 with its words, before any call to cuDNN or CUDA") {
  const std::vector<CaseLine> lines = read_cases(CUDNNKIT_TEST_DIR "/cases/invalid.txt");
  REQUIRE(lines.size() >= 18);
  for (const CaseLine& line : lines) {
    INFO(line.text);
    REQUIRE(line.comment.rfind("names: ", 0) == 0);
    for (const Command command :
         {Command::check, Command::explain, Command::bench, Command::emit}) {
      Options options;
      options.command = command;
      options.case_line = line.text;
      const CallLog log;
      const Printed printed = invoke(options);
      CHECK(printed.status == Exit::invalid);
      CHECK(log.attempts().empty());
      std::istringstream words(line.comment.substr(line.comment.find(' ')));
      for (std::string word; words >> word;) expect_words(printed.err, {word});
    }
  }
}

TEST_CASE("the canonical text of every valid line gives the same case") {
  for (const char* file :
       {"valid.txt", "operations.txt", "transformer.txt", "attention.txt", "large.txt"}) {
    for (const CaseLine& line : read_cases(std::string(CUDNNKIT_TEST_DIR "/cases/") + file)) {
      INFO(line.text);
      const std::string text = parse_case(line.text).text;
      CHECK(parse_case(text).text == text);
      CHECK(graph_key(text) == graph_key(line.text));
    }
  }
}

TEST_CASE("a line means the same however it is typed") {
  const std::string plain = "conv x=1x3x8x8 w=4x3x3x3 dtype=f16 layout=nhwc then=bias,relu";
  for (const char* line : {
           "CONV X=1X3X8X8 W=4X3X3X3 DTYPE=F16 LAYOUT=NHWC THEN=BIAS,ReLU",
           "  conv\tx = 1x3x8x8\tw =4x3x3x3  dtype= half layout=nhwc then = bias, relu\r\n",
           "conv x=1\u00d73\u00d78\u00d78 w=4 \u00d7 3 \u00d7 3 \u00d7 3\u00a0dtype=fp16 "
           "layout=channels_last then=bias,relu",
           "conv x=[1,3,8,8] w=(4, 3, 3, 3) dtype=float16 layout=nhwc then=[bias, relu] # note",
           "conv, x=1,3,8,8, w=4*3*3*3; dtype='f16', layout=\u201cnhwc\u201d, then=\"bias,relu\";;",
           "\ufeffconv x = [1 3 8 8] w = 4 x 3 x 3 x 3 dtype=f16 layout=nhwc then=bias,relu",
       }) {
    INFO(std::string(line));
    CHECK(parse_case(line).text == plain);
    CHECK(graph_key(line) == graph_key(plain));
  }
}

TEST_CASE("a line builds the graph that a program would") {
  Graph graph(f16);
  const Value y = graph.input("y", {2, 6, 3, 4}, channels_last);
  const Value w = graph.constant("w", {6, 2, 3, 3}, hwio);
  const Conv conv = Conv{}.padding({1, 0}).post_padding(2).stride(2).dilation({2, 1}).groups(2);
  const Value dx = graph.dgrad(y, w, {2, 4, 7, 7}, Conv(conv).mode(ConvMode::convolution));
  graph.accumulate(graph.input("x", {2, 4, 7, 7}, Storage(channels_last).type(f32)), dx, 2, 0.5);
  CHECK(graph_key("dgrad x=2x4x7x7 w=6x2x3x3 dtype=f16 x.dtype=f32 layout=nhwc w.layout=hwio "
                  "w.constant=1 pad=1x0 pad.post=2 stride=2 dilation=2x1 groups=2 flip=1 alpha=2 "
                  "beta=0.5") == key_of(data_of(graph)));
}

TEST_CASE("an offset lowers the alignment to what the pointer would have") {
  const auto alignment = [](const std::string& keys) {
    return input_of("matmul a=2x3 b=3x4 " + keys, "a").buffer_alignment;
  };
  CHECK(alignment("a.offset=0") == 16);
  CHECK(alignment("a.offset=1") == 4);
  CHECK(alignment("a.offset=6") == 8);
  CHECK(alignment("a.offset=64") == 16);
  CHECK(alignment("a.offset=3 a.dtype=f16") == 2);
}

TEST_CASE("the whole tensors of then follow the result's layout unless given their own") {
  const std::string line = "pointwise x=2x3x4x5 y.layout=nhwc then=add,add,bias add_2.layout=nchw";
  CHECK(input_of(line, "x").strides == Dims{60, 20, 5, 1});
  CHECK(input_of(line, "add").strides == Dims{60, 1, 15, 3});
  CHECK(input_of(line, "add_2").strides == Dims{60, 20, 5, 1});
  CHECK(input_of(line, "bias").strides == Dims{1});
}

TEST_CASE("policy keys reach the policy") {
  const Policy policy = parse_case(
                            "matmul a=2x3 b=3x4 precision=tf32x3 workspace=1.5 MiB deterministic=1 "
                            "forbid=glue,rewriting ban=conv:23,dgrad:1 pin=matmul:4")
                            .policy;
  CHECK(policy.precision() == Precision::tf32x3);
  CHECK(policy.max_workspace() == 1536 * 1024);
  CHECK(policy.determinism() == Determinism::required);
  CHECK(policy.forbids(Feature::glue));
  CHECK(policy.forbids(Feature::rewriting));
  CHECK(!policy.forbids(Feature::runtime_compilation));
  REQUIRE(policy.banned().size() == 2);
  CHECK(policy.banned()[0].index == 23);
  CHECK(policy.banned()[1].operation == OperationKind::dgrad);
  REQUIRE(policy.pinned().size() == 1);
  CHECK(policy.pinned()[0].index == 4);
}

TEST_CASE("a file means the same however it is saved") {
  const std::string plain = "# title\n\nmatmul a=2x3 b=3x4 # first\n,,\nsoftmax x=4";
  const auto with_line_end = [&](const std::string& end) {
    std::string text;
    for (const char c : plain) text += c == '\n' ? end : std::string(1, c);
    return text + end;
  };
  std::string utf16 = "\xff\xfe";
  for (const char c : with_line_end("\r\n")) utf16 += {c, '\0'};
  for (const std::string& bytes : {plain, with_line_end("\r"), with_line_end(" \t\n"),
                                   "\ufeff" + with_line_end("\r\n"), utf16}) {
    const std::vector<CaseLine> lines = read_cases(TextFile(bytes).path());
    REQUIRE(lines.size() == 2);
    CHECK(lines[0].number == 3);
    CHECK(lines[0].text == "matmul a=2x3 b=3x4");
    CHECK(lines[0].comment == "first");
    CHECK(lines[1].number == 5);
    CHECK(lines[1].text == "softmax x=4");
  }
}

TEST_CASE("@ gives the running value's place among the operands, and silu is swish") {
  const Case parsed = parse_case("pointwise x=4 then=sub@2,select@3,silu");
  const GraphData& graph = data_of(parsed.graph);
  const auto operands_of = [&](BufferId id) {
    std::vector<std::string> names;
    for (const TensorView& input : graph.producer_of(id).inputs)
      names.push_back(graph.name_of(input.buffer));
    return names;
  };
  CHECK(operands_of(2) == std::vector<std::string>{"sub", "x"});
  CHECK(operands_of(5) == std::vector<std::string>{"select", "condition", "sub#2"});
  CHECK(graph.name_of(6) == "swish#6");
}

TEST_CASE("limits are refused by name") {
  constexpr ErrorKind kind = ErrorKind::invalid_problem;
  std::string line = "pointwise x=4 then=abs";
  while (line.size() + 4 <= max_case_bytes) line += ",add";
  CHECK(data_of(parse_case(line).graph).values.size() > 8000);
  expect_error(kind, {"too long", "16 KiB"}, [&] { return parse_case(line + ",add"); });
  expect_error(kind, {"too long", "16 MiB"}, [] {
    return read_cases(TextFile(std::string(max_case_file_bytes + 1, '\n')).path());
  });
  expect_error(kind, {"not a text file"},
               [] { return read_cases(TextFile(std::string("PK\0\0", 4)).path()); });
  expect_error(kind, {"cannot read"}, [] { return read_cases(CUDNNKIT_TEST_DIR "/cases"); });
}

}  // namespace
}  // namespace cudnnkit::test
