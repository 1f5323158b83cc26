#include <cudnnkit/context.hpp>

#include "support/gpu.hpp"
#include "support/runner.hpp"

int main(int argc, char** argv) {
  if (!cudnnkit::gpu_present()) return cudnnkit::test::status_without_gpu();
  return cudnnkit::test::run_tests(argc, argv);
}
