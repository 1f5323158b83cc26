#include "core/text.hpp"
#include "runtime/link.hpp"
#include "tool/dot.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

Route route_to_explain(Workbench& bench, const Case& problem, Result& result) {
  if (bench.profile()) return Workbench::plan(bench.target("v100"), problem, result);
  try {
    return route_of(bench.compile(problem, result));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_device) throw;
    fail(error.kind(), "there is no GPU here to plan for. Pass --gpu with a profile's file or one ",
         "of ", join(DeviceProfile::names()), ".");
  }
}

}  // namespace

void explain_case(Workbench& bench, const Case& problem, Result& result) {
  const Route route = route_to_explain(bench, problem, result);
  if (bench.options().format == Format::dot) {
    result.listing = dot_of(problem.text, data_of(problem.graph), route);
  }
}

}  // namespace cudnnkit::detail
