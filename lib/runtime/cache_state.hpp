#pragma once

#include <cudnnkit/context.hpp>
#include <cudnnkit/plan_cache.hpp>
#include <mutex>

#include "core/lru.hpp"
#include "exec/program.hpp"
#include "exec/self_check.hpp"
#include "graph/graph_data.hpp"
#include "store/choice_store.hpp"
#include "store/default_store.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {

// What a PlanCache's copies share.
class CacheState {
 public:
  explicit CacheState(std::size_t capacity) : programs_(capacity) {}
  CacheState(std::size_t capacity, PlanStore store)
      : programs_(capacity), store_(std::move(store)) {}
  CacheState(std::size_t capacity, DefaultStore found);

  // From memory, else from the store, else by a search. The handle's device must be current.
  // Threads that miss on one key at once each search, and the last result stays.
  std::shared_ptr<const Program> program_for(const backend::Handle& handle, const GraphData& graph,
                                             const Policy& policy,
                                             const std::shared_ptr<Allocator>& allocator,
                                             Remedy remedy);
  PlanCache::Statistics statistics() const;

 private:
  // Returns why it was not stored, where that is a fault.
  std::optional<std::string> store(const backend::Handle& handle, const GraphData& graph,
                                   const Policy& policy, const Program& program,
                                   const GlueLoader& loader) const;
  std::shared_ptr<const Program> load(const backend::Handle& handle, const GraphData& graph,
                                      const Policy& policy, SelfChecker& checker,
                                      GlueLoader& loader) const;
  std::shared_ptr<const Program> link_and_store(const backend::Handle& handle,
                                                const GraphData& graph, const Policy& policy,
                                                Route route, GlueLoader& loader) const;

  mutable std::mutex mutex_;
  Lru<std::shared_ptr<const Program>> programs_;
  static constexpr std::size_t most_steps = 4096;
  Verdicts verdicts_{most_steps};
  ChoiceMemory choices_{most_steps};
  LiveKernels kernels_{most_steps};
  PlanCache::Statistics counts_;
  std::optional<PlanStore> store_;
  // A store that nobody asked for fails in silence.
  bool warns_of_store_ = true;
  std::string store_fault_;
};

}  // namespace cudnnkit::detail
