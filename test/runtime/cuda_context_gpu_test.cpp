// The library must leave a thread's CUDA context as it found it.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <thread>

#include "driver/driver.hpp"
#include "robustness/workloads.hpp"
#include "support/call_log.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

CUcontext context_of_thread() {
  CUcontext context = nullptr;
  REQUIRE(driver().get_context(&context) == CUDA_SUCCESS);
  return context;
}

// A context of the host program's own, current while it lives.
class OwnContext {
 public:
  OwnContext() {
    REQUIRE(gpu_present());
    REQUIRE(function<CUcontext*, unsigned, CUdevice>("cuCtxCreate_v2")(&raw_, 0, 0) ==
            CUDA_SUCCESS);
  }
  OwnContext(const OwnContext&) = delete;
  OwnContext& operator=(const OwnContext&) = delete;
  ~OwnContext() { function<CUcontext>("cuCtxDestroy_v2")(raw_); }
  CUcontext raw() const { return raw_; }

 private:
  template <class... Arguments>
  static CUresult (*function(const char* name))(Arguments...) {
    return reinterpret_cast<CUresult (*)(Arguments...)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
  }

  CUcontext raw_ = nullptr;
};

TEST_CASE("a thread with no CUDA context is left with none") {
  std::optional<Context> context(std::in_place);
  std::thread([&] {
    compile(*context, test::small_layer());
    context->synchronize();
    CHECK(context_of_thread() == nullptr);
    context.reset();
    CHECK(context_of_thread() == nullptr);
  }).join();
}

TEST_CASE("the host program's own CUDA context stays current") {
  Context context;
  std::thread([&] {
    const OwnContext own;
    test::checked(context, test::small_layer());
    CHECK(context_of_thread() == own.raw());
  }).join();
}

TEST_CASE("a Context that is made in the host program's own CUDA context works there") {
  std::thread([] {
    const OwnContext own;
    {
      Context context;
      test::checked(context, test::small_layer());
    }
    CHECK(context_of_thread() == own.raw());
  }).join();
}

TEST_CASE("a cuDNN handle is used again, but only while its CUDA context lasts") {
  const auto handles_created = [] {
    const test::CallLog log;
    Context context;
    test::checked(context, test::small_layer());
    return log.count("cudnnCreate");
  };
  handles_created();
  CHECK(handles_created() == 0);
  std::thread([&] {
    for (int round = 0; round < 2; ++round) {
      const OwnContext own;
      CHECK(handles_created() == 1);
      CHECK(handles_created() == 0);
    }
  }).join();
  CHECK(handles_created() == 0);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  CHECK(handles_created() == 1);
}

}  // namespace
}  // namespace cudnnkit::detail
