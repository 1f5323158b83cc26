#include "driver/cudnn_log.hpp"

#include <cudnn.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <stdexcept>

#include "driver/status.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

struct Logging {
  unsigned mask = 0;
  void* data = nullptr;
  cudnnCallback_t callback = nullptr;

  static Logging current() {
    Logging now;
    CK_CHECK(cudnnGetCallback, &now.mask, &now.data, &now.callback);
    return now;
  }
  void install() const { static_cast<void>(cudnnSetCallback(mask, data, callback)); }
  bool is_current() const {
    const Logging now = current();
    return now.mask == mask && now.data == data && now.callback == callback;
  }
};

void count_message(cudnnSeverity_t, void* count, const cudnnDebug_t*, const char*) {
  ++*static_cast<int*>(count);
}

void make_a_mistake() {
  cudnnBackendDescriptor_t tensor = nullptr;
  CK_CHECK(cudnnBackendCreateDescriptor, CUDNN_BACKEND_TENSOR_DESCRIPTOR, &tensor);
  CHECK(cudnnBackendFinalize(tensor) != CUDNN_STATUS_SUCCESS);
  CK_RELEASE(cudnnBackendDestroyDescriptor, tensor);
  take_cudnn_error_text();
}

// cudnnSetCallback always turns errors on, and with no callback they go to standard error. So
// putting back a mask of 0 is not enough.
TEST_CASE("logging that was off is captured each time, and stays silent afterwards") {
  const auto prints = [](const Logging& now) { return now.mask != 0 && now.callback == nullptr; };
  if (std::getenv("CUDNN_LOGLEVEL_DBG") != nullptr) {
    test::report_skipped("cuDNN's log is turned on in the environment");
    return;
  }
  for (int i = 0; i < 2; ++i) {
    CHECK(cudnn_warnings_during(make_a_mistake).find("BAD_PARAM") != std::string::npos);
    CHECK_FALSE(prints(Logging::current()));
  }
}

TEST_CASE("the host program's callback misses nothing and is put back") {
  static int messages = 0;  // The callback stays, since it cannot be taken down quietly.
  const Logging host{CUDNN_SEV_ERROR_EN, &messages, count_message};
  host.install();
  make_a_mistake();
  const int each = messages;
  REQUIRE(each > 0);

  CHECK_FALSE(cudnn_warnings_during(make_a_mistake).empty());
  CHECK(messages == 2 * each);
  CHECK(host.is_current());

  CHECK_THROWS_AS(cudnn_warnings_during([] { throw std::logic_error("stop"); }), std::logic_error);
  CHECK(host.is_current());
}

}  // namespace
}  // namespace cudnnkit::detail
