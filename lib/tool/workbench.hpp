#pragma once

#include <cudnnkit/plan.hpp>
#include <memory>
#include <optional>
#include <type_traits>

#include "plan/route.hpp"
#include "tool/case_line.hpp"
#include "tool/command.hpp"
#include "tool/result.hpp"

namespace cudnnkit::detail {

// What the cases of one command share. It asks for a GPU only when one is needed.
class Workbench {
 public:
  // Throws for a profile or a store that cannot be used.
  Workbench(const Options& options, std::ostream& progress);

  const Options& options() const { return options_; }
  // The card that --gpu names.
  const std::optional<DeviceProfile>& profile() const { return profile_; }
  Context& context();
  // Set under --store.
  std::optional<PlanCache::Statistics> store_statistics() const;

  // The card that --gpu names, else the one present, else the built-in profile `otherwise`.
  const backend::Target& target(const char* otherwise);

  // Both put the report in `result`, and throw no_route.
  Plan compile(const Case& problem, Result& result);
  static Route plan(const backend::Target& target, const Case& problem, Result& result);

 private:
  struct DestroyStream {
    void operator()(cudaStream_t stream) const;
  };

  const Options& options_;
  std::ostream& progress_;
  std::optional<DeviceProfile> profile_;
  std::optional<PlanCache> store_;
  std::optional<backend::Target> target_;
  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, DestroyStream> stream_;
  std::optional<Context> context_;
};

// The commands that take a case. Each fills in `result`, which survives an exception.
void explain_case(Workbench& bench, const Case& problem, Result& result);
void check_case(Workbench& bench, const Case& problem, Result& result);
void bench_case(Workbench& bench, const Case& problem, Result& result);
void emit_case(Workbench& bench, const Case& problem, Result& result);

inline constexpr const char* demo_line = "matmul a=2x3 b=3x4 b.layout=transposed";
// `problem` is `demo_line`.
void demo_case(Workbench& bench, const Case& problem, Result& result);

}  // namespace cudnnkit::detail
