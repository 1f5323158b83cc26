#define DOCTEST_CONFIG_IMPLEMENT
#include "support/runner.hpp"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "support/gpu.hpp"

namespace cudnnkit::test {
namespace {

std::vector<std::string> skipped;
bool nothing_selected = false;
bool nothing_asserted = false;

struct Totals : doctest::IReporter {
  explicit Totals(const doctest::ContextOptions&) {}

  void test_run_end(const doctest::TestRunStats& stats) override {
    nothing_selected = stats.numTestCasesPassingFilters == 0;
    nothing_asserted = stats.numAsserts == 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

}  // namespace

void report_skipped(const std::string& what) { skipped.push_back(what); }

int run_tests(int argc, char** argv) {
  // So that a crash loses none of what came before it.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  setenv("CUDNNKIT_CACHE", "off", 1);  // Tests neither read nor fill the user's own store.
  doctest::registerReporter<Totals>("totals", 0, /*isReporter=*/false);
  const int status = doctest::Context(argc, argv).run();
  for (const std::string& what : skipped) std::printf("SKIPPED: %s\n", what.c_str());
  if (status != 0) return status;
  if (nothing_selected) {
    std::puts("No test case matches the arguments.");
    return 1;
  }
  return nothing_asserted ? skipped_status : 0;
}

}  // namespace cudnnkit::test
