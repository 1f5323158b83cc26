#pragma once

#include <string>

namespace cudnnkit::test {

// Runs the test cases that the arguments select, and returns the exit status: a failure if there
// are none, and "skipped" if they only skipped.
int run_tests(int argc, char** argv);

// Says that something could not be checked here. It is listed at the end of the run.
void report_skipped(const std::string& what);

}  // namespace cudnnkit::test
