#include "driver/status.hpp"

#include "driver/device.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

using test::expect_error;

template <class Status>
auto raising(Status status) {
  return [=] { raise(status, "the step"); };
}

TEST_CASE("a status becomes an error of the right kind") {
  expect_error(ErrorKind::device_fault, {"the step", "CUDNN_STATUS_EXECUTION_FAILED"},
               raising(CUDNN_STATUS_EXECUTION_FAILED));
  expect_error(ErrorKind::broken_installation, {"doctor"}, raising(CUDNN_STATUS_VERSION_MISMATCH));
  expect_error(ErrorKind::library_call, {"BAD_PARAM"}, raising(CUDNN_STATUS_BAD_PARAM));
  expect_error(ErrorKind::device_fault, {"the step", "compute-sanitizer"},
               raising(cudaErrorIllegalAddress));
  expect_error(ErrorKind::out_of_memory, {"the step"}, raising(cudaErrorMemoryAllocation));
  expect_error(ErrorKind::no_device, {"the step"}, raising(cudaErrorNoDevice));
}

TEST_CASE("only a judgement on the problem is a verdict") {
  CHECK(is_verdict(CUDNN_STATUS_NOT_SUPPORTED));
  CHECK(is_verdict(CUDNN_STATUS_BAD_PARAM));
  CHECK_FALSE(is_verdict(CUDNN_STATUS_ALLOC_FAILED));
  CHECK_FALSE(is_verdict(CUDNN_STATUS_INTERNAL_ERROR));
}

TEST_CASE("the first reason is cut out of cuDNN's text") {
  CHECK(first_reason("BAD_PARAM; Reason: inner\nBAD_PARAM; Reason: outer") == "inner");
  CHECK(first_reason("plain\nmore") == "plain");
}

TEST_CASE("an interceptor fails the chosen call, which is then not made") {
  test::CallLog log(test::failing("cudnnGetProperty", 1, CUDNN_STATUS_INTERNAL_ERROR));
  int major = 0;
  CK_CHECK(cudnnGetProperty, MAJOR_VERSION, &major);
  CHECK(major == CUDNN_MAJOR);
  major = 0;
  expect_error(ErrorKind::library_call, {"cudnnGetProperty"},
               [&] { CK_CHECK(cudnnGetProperty, MAJOR_VERSION, &major); });
  CHECK(major == 0);
  CHECK(log.count("cudnnGetProperty") == 1);
}

TEST_CASE("a missing GPU or driver is its own error") {
  test::CallLog log(test::failing("cudaGetDeviceCount", 0, cudaErrorNoDevice));
  expect_error(ErrorKind::no_device, {"no GPU", "driver"}, require_gpu);
}

}  // namespace
}  // namespace cudnnkit::detail
