#include "support/runner.hpp"

int main(int argc, char** argv) { return cudnnkit::test::run_tests(argc, argv); }
