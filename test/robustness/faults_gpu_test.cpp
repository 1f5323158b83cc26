#include <cstdio>

#include "core/text.hpp"
#include "robustness/sweep.hpp"
#include "robustness/workloads.hpp"
#include "route_check/check.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

struct Outcome {
  CallLog::Counts counts;
  std::string failed_call;
  std::optional<Error> error;
};

// Makes a context, compiles and runs under the fault. After an error the same context, and the same
// plan if there is one, must do the work. Either way the result is right and nothing leaks.
Outcome attempt(const Graph& graph, const Policy& policy, const Fault& fault) {
  const detail::GraphData& data = detail::data_of(graph);
  // Every attempt should get this cuDNN handle again, so one that is created shows a leak.
  [[maybe_unused]] static const int device = backend::Handle{}.device();
  Outcome outcome;
  std::string leaks;
  const auto launch = [&](const std::vector<void*>& pointers, const std::vector<double>& scalars) {
    CallLog log(fault);
    {
      std::optional<Context> context;
      std::optional<Plan> plan;
      const auto work = [&] {
        if (!context) context.emplace();
        if (!plan) plan = compile(*context, graph, policy);
        plan->run(*context, detail::bindings_for(data, pointers, scalars));
        context->synchronize();
      };
      try {
        work();
      } catch (const Error& error) {
        outcome.error = error;
        CHECK_MESSAGE(!log.failed().empty(), std::string(error.what()));
        CHECK_NOTHROW_MESSAGE(work(), "again after ", log.failed());
      }
    }
    leaks = log.leaks();
    outcome.counts = log.attempts();
    outcome.failed_call = log.failed();
  };
  const detail::Verdict verdict = detail::check_on_device(data, launch);
  CHECK_MESSAGE(verdict.passed(), outcome.failed_call, ": ", verdict.message);
  CHECK_MESSAGE(leaks == "", outcome.failed_call);
  return outcome;
}

std::set<std::string> sweep_graph(const Graph& graph, const Policy& policy = {}) {
  int trials = 0;
  const auto trial = [&](const Fault& fault) {
    ++trials;
    return attempt(graph, policy, fault).counts;
  };
  std::set<std::string> functions = sweep(trial, 12);
  std::printf("%d trials over %s\n", trials,
              detail::join({functions.begin(), functions.end()}).c_str());
  return functions;
}

// A kernel is compiled once in a process, so the glue tests sweep NVRTC's calls.
TEST_CASE("each failed call gives an error or a right result: glue, workspace and a constant") {
  const std::set<std::string> functions = sweep_graph(small_layer());
  for (const char* expected : {"cudnnSetStream", "cudaMalloc", "cuModuleLoadData"}) {
    CHECK_MESSAGE(functions.count(expected) == 1, std::string(expected));
  }
}

TEST_CASE("each failed call gives an error or a right result: a rewritten matmul") {
  CHECK(
      sweep_graph(small_matmul(), Policy{}.forbid(Feature::cublas)).count("cudnnBackendExecute") ==
      1);
}

// The self-check asks the stream whether a fault is real, and so would see through an injected one.
Policy unchecked() { return Policy{}.self_check(SelfCheck::never); }

void expect_device_fault(const Graph& graph, const Policy& policy, const Fault& fault) {
  const Outcome outcome = attempt(graph, policy, fault);
  INFO(outcome.failed_call, ": ", std::string(outcome.error ? outcome.error->what() : "no error"));
  CHECK((outcome.error && outcome.error->kind() == ErrorKind::device_fault));
}

TEST_CASE("a device fault is never hidden by a fallback") {
  const Graph graph = small_layer();
  attempt(graph, unchecked(), {});
  int functions = 0;
  for (const auto& [function, count] : attempt(graph, unchecked(), {}).counts) {
    const auto named = [name = function](const char* part) {
      return name.find(part) != std::string::npos;
    };
    if (!named("Finalize") && !named("Execute") && !named("Launch") && !named("Synchronize")) {
      continue;
    }
    ++functions;
    const int status =
        named("cudnn") ? int{CUDNN_STATUS_EXECUTION_FAILED} : int{cudaErrorIllegalAddress};
    for (const long occurrence : std::set<long>{0, count / 2, count - 1}) {
      expect_device_fault(graph, unchecked(), failing(function, occurrence, status));
    }
  }
  CHECK(functions >= 4);
}

TEST_CASE("a device fault is not taken for a slow candidate while tuning") {
  expect_device_fault(small_conv(), unchecked().tune({std::chrono::milliseconds(200), {}}),
                      failing("cudnnBackendExecute", 0, CUDNN_STATUS_EXECUTION_FAILED));
}

}  // namespace
}  // namespace cudnnkit::test
