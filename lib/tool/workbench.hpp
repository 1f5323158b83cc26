#pragma once

#include <cudnnkit/plan.hpp>
#include <functional>
#include <optional>

#include "driver/stream.hpp"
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
  const Options& options_;
  std::ostream& progress_;
  std::optional<DeviceProfile> profile_;
  std::optional<PlanCache> store_;
  std::optional<backend::Target> target_;
  std::optional<Stream> stream_;
  std::optional<Context> context_;
};

// The commands that take a case. Each fills in `result`, which survives an exception.
using Handler = void (*)(Workbench& bench, const Case& problem, Result& result);
void explain_case(Workbench& bench, const Case& problem, Result& result);
void check_case(Workbench& bench, const Case& problem, Result& result);
void bench_case(Workbench& bench, const Case& problem, Result& result);
void emit_case(Workbench& bench, const Case& problem, Result& result);

inline constexpr const char* demo_line = "matmul a=2x3 b=3x4 b.layout=transposed";
// `problem` is `demo_line`.
void demo_case(Workbench& bench, const Case& problem, Result& result);

// What the work throws, as an Error.
std::optional<Error> error_of(const std::function<void()>& work);
// A failure to read or to run the line is part of the result.
Result run_case(Workbench& bench, const CaseLine& line, Handler handler);

Exit run_qualify(const Options& options, const Console& console);

}  // namespace cudnnkit::detail
