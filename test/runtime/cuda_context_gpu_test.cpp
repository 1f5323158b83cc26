// The library must leave a thread's CUDA context as it found it.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <thread>

#include "driver/driver.hpp"
#include "robustness/workloads.hpp"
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

}  // namespace
}  // namespace cudnnkit::detail
