#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>

#include "core/text.hpp"
#include "tool/isolated.hpp"
#include "tool/qualification.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("a crash, an exit, a hang or a spoilt process costs one item, and the rest go on") {
  int done_here = 0;  // Each child counts from the parent's 0.
  const auto work = [&](std::size_t item) -> std::optional<Answer> {
    if (item == 1) static_cast<void>(std::raise(SIGKILL));
    if (item == 3) _exit(7);
    if (item == 4) pause();
    if (item == 8) return std::nullopt;
    return Answer{cat("number ", ++done_here, std::string(item == 7 ? 100'000 : 0, '.')),
                  item == 6 ? Answer::Process::spoilt : Answer::Process::sound};
  };
  std::vector<std::string> seen;
  const auto note = [&](std::size_t item, const std::string& text) {
    CHECK(item == seen.size());
    seen.push_back(text);
  };
  run_isolated({work, note, note, std::chrono::seconds(3)});
  CHECK(seen == std::vector<std::string>{"number 1", "the process crashed: Killed", "number 1",
                                         "the process ended with status 7",
                                         "it gave no answer in 3 s", "number 1", "number 2",
                                         "number 1" + std::string(100'000, '.')});
}

TEST_CASE("a report gathers the engines that failed, and names no file") {
  Result result;
  result.text = "conv x=1x1x4x4 w=1x1x3x3";
  result.message = "cannot load /home/name/lib/libcudnn.so (or ~/lib/x, ../y); C/groups is 1";
  result.report.emplace().failed_engines.push_back({{OperationKind::conv, 7}, "conv", "wrong", ""});
  const Qualification::Json entry = Qualification::describe(result);
  CHECK(entry.at("message") == "cannot load <path> (or <path>, <path>); C/groups is 1");
  CHECK(entry.at("failed_engines").at(0).at("engine").at("index") == 7);

  Qualification report(Qualification::Json::object());
  report.add("cases", entry);
  CHECK(report.counts("cases") == "cases: 1 passed, 0 failed, 0 skipped");
  CHECK(report.conclusion() == "No case failed. The self-check dropped 1 engine.");
}

}  // namespace
}  // namespace cudnnkit::detail
