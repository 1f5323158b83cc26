#include <doctest/doctest.h>

#include <cudnnkit/context.hpp>
#include <nlohmann/json.hpp>

#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "tool/invoke.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;
using nlohmann::json;

constexpr const char* small = "matmul a=2x3 b=3x4";
constexpr const char* unroutable = "conv x=1x2x4x4 w=2x2x3x3 w.layout=hwio forbid=glue";

Printed check_file(const std::string& text, Format format = Format::text) {
  const TextFile file(text);
  Options options = for_v100(Command::check, "");
  options.cases_file = file.path();
  options.format = format;
  return invoke(options);
}

TEST_CASE("check --host says what it planned for and where it ran") {
  const Printed printed = invoke(for_v100(Command::check, "pointwise x=2x8 then=relu"));
  CHECK(printed.status == Exit::fine);
  expect_words(printed.out, {"V100", "by cuDNN ", "CPU", "passed", "glue", "sm_70"});
}

TEST_CASE("no route exits 3, with the reason") {
  for (const Command command : {Command::explain, Command::check, Command::emit}) {
    const Printed printed = invoke(for_v100(command, unroutable));
    CHECK(printed.status == Exit::no_route);
    CHECK(printed.out.empty());
    expect_words(printed.err, {"glue", "V100"});
  }
}

TEST_CASE("what is done with no --gpu depends on whether one is present") {
  Options options;
  options.case_line = small;
  for (const Command command : {Command::check, Command::bench, Command::explain}) {
    options.command = command;
    CHECK(invoke(options).status == (gpu_present() ? Exit::fine : Exit::no_gpu));
  }
  CHECK((invoke(options).err.find("--gpu") == std::string::npos) == gpu_present());
  options.command = Command::check;
  options.execution = Execution::host;
  const Printed printed = invoke(options);
  CHECK(printed.status == Exit::fine);
  CHECK((printed.err.find("v100") == std::string::npos) == gpu_present());
}

TEST_CASE("options that do not go together exit 2") {
  const auto refusal = [](const auto& change) {
    Options options = for_v100(Command::check, small);
    change(options);
    const Printed printed = invoke(options);
    CHECK(printed.status == Exit::invalid);
    return printed.err;
  };
  expect_words(refusal([](Options& o) { o.case_line.clear(); }), {"give a case"});
  expect_words(refusal([](Options& o) { o.cases_file = "cases.txt"; }), {"not both"});
  expect_words(refusal([](Options& o) { o.tuning.emplace(5); }), {"--tune", "--host"});
  expect_words(refusal([](Options& o) { o.gpu = "v10"; }), {"v10", "v100"});
  expect_words(refusal([](Options& o) { o.gpu = "./absent.json"; }), {"absent.json"});
  CHECK(check_file("# nothing\n").status == Exit::invalid);
}

TEST_CASE("a file goes on after a failure, and gives its line") {
  const Printed printed = check_file(std::string("# cases\nmatmul a=2x3 b=4x3\n") + unroutable +
                                     " # or refuse\n" + unroutable + "\n" + small + "\n");
  CHECK(printed.status == Exit::failed);
  expect_words(printed.out, {"line 2: ", "transpose", "line 4: "});
  const std::string ending = "\n1 passed, 2 failed, 1 skipped\n";
  CHECK(printed.out.rfind(ending) == printed.out.size() - ending.size());
}

TEST_CASE("a case that is too large to replay is skipped") {
  const Printed printed = check_file("matmul a=2048x2048 b=2048x2048\n");
  CHECK(printed.status == Exit::fine);
  expect_words(printed.out, {"0 passed, 0 failed, 1 skipped"});
}

TEST_CASE("a device fault stops a file") {
  const CallLog log(failing("cudnnBackendFinalize", 2, CUDNN_STATUS_EXECUTION_FAILED));
  const Printed printed = check_file(std::string(small) + " forbid=glue\n" + small + "\n");
  CHECK(printed.status == Exit::broken);
  expect_words(printed.out, {"0 passed, 1 failed, 1 skipped"});
}

TEST_CASE("output that cannot be written is a failure") {
  std::ostream closed(nullptr);
  std::ostringstream err;
  CHECK(run_command(for_v100(Command::explain, small), {closed, err}) == Exit::failed);
  expect_words(err.str(), {"could not be written"});
}

TEST_CASE("JSON holds each case's report or error, whatever bytes came in") {
  const Printed printed =
      check_file(std::string(small) + "\nmatmul a=\xff\\\x01\n" + unroutable, Format::json);
  CHECK(printed.status == Exit::failed);
  const json all = json::parse(printed.out);
  CHECK(all["passed"] == 1);
  CHECK(all["failed"] == 2);
  CHECK(all["cases"][0]["case"] == small);
  CHECK(all["cases"][0]["report"]["steps"].size() == 1);
  CHECK(all["cases"][1]["line"] == 2);
  CHECK(all["cases"][1]["error"]["kind"] == "invalid_problem");
  CHECK(all["cases"][2]["error"]["kind"] == "no_route");

  Options options = for_v100(Command::explain, small);
  options.format = Format::json;
  options.gpu = "\xff\".json";
  CHECK(json::parse(invoke(options).out)["error"]["kind"] == "invalid_problem");
}

TEST_CASE("the demo gives the product") {
  Options options = for_v100(Command::demo, "");
  options.format = Format::json;
  const Printed printed = invoke(options);
  CHECK(printed.status == Exit::fine);
  CHECK(json::parse(printed.out)["cases"][0]["values"] == json{1, 2, 3, 14, 4, 5, 6, 32});
}

TEST_CASE("doctor's status follows its problems") {
  Options options;
  options.command = Command::doctor;
  options.format = Format::json;
  const Printed printed = invoke(options);
  CHECK(printed.status == (gpu_present() ? Exit::fine : Exit::no_gpu));
  CHECK(json::parse(printed.out)["problems"].empty() == gpu_present());
}

}  // namespace
}  // namespace cudnnkit::test
