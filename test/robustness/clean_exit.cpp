// Static and thread-local objects are destroyed after cuDNN has begun to shut down. The test is
// that the process still ends with status 0.
#include <cstdio>
#include <cudnnkit/plan.hpp>
#include <future>

#include "robustness/workloads.hpp"
#include "route_check/check.hpp"
#include "support/gpu.hpp"

namespace {

namespace ck = cudnnkit;

struct Kept {
  bool run() {
    const ck::Graph graph = ck::test::small_layer();
    const ck::detail::GraphData& data = ck::detail::data_of(graph);
    context.emplace();
    plan = ck::compile(*context, graph);
    const ck::detail::Verdict verdict =
        ck::detail::check_on_device(data, [&](const auto& pointers, const auto& scalars) {
          plan->run(*context, ck::detail::bindings_for(data, pointers, scalars));
        });
    if (!verdict.passed()) std::puts(verdict.message.c_str());
    return verdict.passed();
  }

  std::optional<ck::Context> context;
  std::optional<ck::Plan> plan;
};

// Made before any part of cuDNN is loaded, and so destroyed after all of them.
Kept global;
thread_local Kept per_thread;

}  // namespace

int main() {
  if (!ck::gpu_present()) return ck::test::status_without_gpu();
  static Kept local;
  const bool right = global.run() && local.run() && per_thread.run() &&
                     std::async(std::launch::async, [] { return per_thread.run(); }).get();
  return right ? 0 : 1;
}
