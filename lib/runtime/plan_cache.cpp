#include <algorithm>

#include "backend/target_state.hpp"
#include "choose/planner.hpp"
#include "choose/race.hpp"
#include "core/key.hpp"
#include "core/text.hpp"
#include "driver/libraries.hpp"
#include "driver/versions.hpp"
#include "exec/device_stopwatch.hpp"
#include "runtime/cache_state.hpp"
#include "store/plan_key.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit {
namespace detail {

CacheState::CacheState(std::size_t capacity, DefaultStore found)
    : programs_(capacity),
      store_(std::move(found.store)),
      warns_of_store_(found.origin == DefaultStore::Origin::variable),
      store_fault_(std::move(found.fault)) {}

std::optional<std::string> CacheState::store(const backend::Handle& handle, const GraphData& graph,
                                             const Policy& policy, const Program& program,
                                             const GlueLoader& loader) const {
  const Route& route = program.route;
  if (!store_fault_.empty())
    return cat("the plan was not stored. CUDNNKIT_CACHE names the ", store_fault_);
  // A library that this process lacks may be there for the next.
  const bool lasts = !route.provisional && !route.missed_race && unloadable_libraries().empty() &&
                     is_portable(graph);
  if (!store_ || route.report.failure || !lasts) return std::nullopt;
  // Endless new sizes would push out the plans that took long to make.
  if (store_->is_expendable() && route.sizes == Sizes::changing) return std::nullopt;
  return store_->write(plan_key(graph, policy, card_of(handle), loaded_stack()),
                       encode_route(to_stored(route, loader.code_for(program.steps))));
}

std::shared_ptr<const Program> CacheState::load(const backend::Handle& handle,
                                                const GraphData& graph, const Policy& policy,
                                                SelfChecker& checker, GlueLoader& loader) const {
  if (!store_ || !is_portable(graph)) return nullptr;
  std::optional<StoredRoute> stored =
      find_stored(*store_, graph, policy, card_of(handle), loaded_stack());
  std::optional<Route> route = stored && attach_subgraphs(stored->route, graph)
                                   ? from_stored(handle, *stored, policy)
                                   : std::nullopt;
  if (!route) return nullptr;
  // Kernels of another release or compiler are compiled again; the choices still hold.
  if (!stored->glue.empty() && stored->glue_identity == glue_identity()) loader.adopt(stored->glue);
  const auto is_due = [&](const Step& step) { return checker.is_due(step); };
  if (std::any_of(route->steps.begin(), route->steps.end(), is_due)) {
    if (!checker.passes(*route)) return nullptr;
    return link_and_store(handle, graph, policy, std::move(*route), loader);
  }

  return std::make_shared<const Program>(std::move(*route), handle, loader);
}

std::shared_ptr<const Program> CacheState::link_and_store(const backend::Handle& handle,
                                                          const GraphData& graph,
                                                          const Policy& policy, Route route,
                                                          GlueLoader& loader) const {
  auto program = std::make_shared<Program>(std::move(route), handle, loader);
  const auto why = store(handle, graph, policy, *program, loader);
  if (why && warns_of_store_) program->route.report.warnings.push_back(*why);
  return program;
}

std::shared_ptr<const Program> CacheState::program_for(const backend::Handle& handle,
                                                       const GraphData& graph, const Policy& policy,
                                                       const std::shared_ptr<Allocator>& allocator,
                                                       Remedy remedy) {
  const std::string local_key =
      plan_key(graph, policy, card_of(handle), loaded_stack()) +
      Key().add(policy.self_check(), cuda_context_of(handle).id()).bytes();
  {
    const std::lock_guard lock(mutex_);
    if (const auto* known = programs_.find(local_key)) {
      ++counts_.hits;
      return *known;
    }
  }
  GlueLoader loader({card_of(handle).capability, policy}, policy.sizes(), &kernels_);
  SelfChecker checker(handle, policy, allocator, verdicts_, loader);
  std::shared_ptr<const Program> program = load(handle, graph, policy, checker, loader);
  std::size_t& count = program ? counts_.loaded : counts_.searched;
  if (!program) {
    DeviceStopwatch stopwatch(handle, allocator, loader);
    ChoiceStore choices(setting_key(policy, card_of(handle), loaded_stack()), choices_,
                        store_ && is_portable(graph) ? &*store_ : nullptr);
    Race race(policy, stopwatch, choices);
    program = link_and_store(handle, graph, policy,
                             checker.plan(graph, races(policy) ? &race : nullptr, remedy), loader);
  }

  const std::lock_guard lock(mutex_);
  ++count;
  if (!program->route.provisional) programs_.insert(local_key, program);
  return program;
}

PlanCache::Statistics CacheState::statistics() const {
  const std::lock_guard lock(mutex_);
  PlanCache::Statistics statistics = counts_;
  statistics.entries = programs_.size();
  return statistics;
}

}  // namespace detail

PlanCache::PlanCache(std::size_t capacity)
    : state_(std::make_shared<detail::CacheState>(capacity)) {}

PlanCache::PlanCache(const std::string& directory, std::size_t capacity)
    : state_(std::make_shared<detail::CacheState>(capacity, detail::PlanStore(directory))) {}

PlanCache PlanCache::with_default_store(std::size_t capacity) {
  PlanCache cache(0);
  cache.state_ = std::make_shared<detail::CacheState>(capacity, detail::open_default_store());
  return cache;
}

PlanCache::Statistics PlanCache::statistics() const { return state_->statistics(); }

}  // namespace cudnnkit
