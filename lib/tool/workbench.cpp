#include "tool/workbench.hpp"

#include <new>
#include <ostream>

#include "choose/planner.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/status.hpp"
#include "runtime/log_route.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {
namespace {

DeviceProfile profile_from(const std::string& name_or_path) {
  if (name_or_path.find_first_of("./") != std::string::npos) {
    return DeviceProfile::from_file(name_or_path);
  }
  try {
    return DeviceProfile::named(name_or_path);
  } catch (const Error& error) {
    invalid("--gpu: ", error.what(), " For a file, give a path such as ./card.json.");
  }
}

void take_report(const Report& report, Result& result) {
  result.report = report;
  if (report.failure) fail(ErrorKind::no_route, trimmed(report.text(), "\n"));
}

}  // namespace

Workbench::Workbench(const Options& options, std::ostream& progress)
    : options_(options), progress_(progress) {
  if (options.gpu) profile_ = profile_from(*options.gpu);
  if (options.store) store_.emplace(*options.store);
}

Context& Workbench::context() {
  if (context_) return *context_;
  require_gpu();
  ContextOptions settings;
  // The default stream cannot be captured.
  if (options_.execution == Execution::cuda_graph) settings.stream(stream_.emplace().raw());
  if (store_) settings.cache(*store_);
  // A plan from an earlier run would say nothing of the card's engines today.
  if (!store_ && options_.command == Command::qualify) settings.cache(PlanCache{});
  return context_.emplace(settings);
}

std::optional<PlanCache::Statistics> Workbench::store_statistics() const {
  return store_ ? std::optional(store_->statistics()) : std::nullopt;
}

const backend::Target& Workbench::target(const char* otherwise) {
  if (target_) return *target_;
  if (profile_) return target_.emplace(*profile_);
  if (gpu_present()) return target_.emplace(backend::Handle{});
  progress_ << "No GPU is present, so this uses the " << otherwise << " profile." << std::endl;
  return target_.emplace(DeviceProfile::named(otherwise));
}

Plan Workbench::compile(const Case& problem, Result& result) {
  Policy policy = problem.policy;
  if (profile_) policy.route_for(*profile_);
  if (options_.command == Command::qualify) policy.self_check(SelfCheck::always);
  if (options_.tuning) {
    policy.tune({*options_.tuning, [this](const TuningProgress& step) {
                   progress_ << cat("tuning ", step.candidates, ": ", step.candidate, ": ",
                                    step.microseconds, " us; best ", step.best_microseconds, " us")
                             << std::endl;
                 }});
  }
  const CompileResult compiled = try_compile(context(), problem.graph, policy);
  take_report(compiled.report, result);
  return compiled.plan.value();
}

Route Workbench::plan(const backend::Target& target, const Case& problem, Result& result) {
  Route route = plan_route(target, data_of(problem.graph), problem.policy);
  if (logs(LogLevel::routes)) {
    const std::optional<DeviceProfile> card =
        target.properties() ? std::optional(target.properties()->profile()) : std::nullopt;
    log_route(route, data_of(problem.graph), problem.policy, card ? &*card : nullptr);
  }
  take_report(route.report, result);
  return route;
}

std::optional<Error> error_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorKind::out_of_memory, "the host is out of memory.");
  } catch (const std::exception& error) {
    return Error(ErrorKind::library_call, error.what());
  }
}

Result run_case(Workbench& bench, const CaseLine& line, Handler handler) {
  constexpr std::size_t longest_echo = 200;
  Result result;
  result.text = line.text.substr(0, longest_echo);
  result.line = line.number;
  const std::optional<Error> error = error_of([&] {
    const Case problem = parse_case(line.text);
    result.text = problem.text;
    handler(bench, problem, result);
  });
  if (error) result.take(*error);
  if (result.error == ErrorKind::no_route &&
      plain_text(line.comment).find("or refuse") != std::string::npos) {
    result.outcome = Verdict::Outcome::skipped;
  }
  return result;
}

}  // namespace cudnnkit::detail
