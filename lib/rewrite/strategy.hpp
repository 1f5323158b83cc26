#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "ir/region.hpp"
#include "rewrite/order.hpp"

namespace cudnnkit::detail {

// A relabelling only renames sizes or skips work, so even Feature::rewriting leaves it alone.
enum class RewriteKind { relabelling, fallback };

// Who runs the products of a rewrite. Only for cuDNN does the search go on.
enum class Multiplier { cudnn, glue, cublas };

// Regions that together compute the same as another.
struct Rewrite {
  std::string name;
  std::string reason;
  std::vector<Region> regions;
  RewriteKind kind = RewriteKind::fallback;
  Multiplier multiplier = Multiplier::cudnn;
};
using Rewrites = std::vector<Rewrite>;

#define CK_ENUMERATOR(name) name,
// `precompiled_engine` is `engine`, less the engines that compile at run time.
enum class StrategyId { CK_STRATEGIES(CK_ENUMERATOR, CK_ENUMERATOR) precompiled_engine };
#undef CK_ENUMERATOR

class StrategySet {
 public:
  constexpr StrategySet(std::initializer_list<StrategyId> ids) {
    for (const StrategyId id : ids) bits_ |= bit(id);
  }
  static constexpr StrategySet all() {
    StrategySet set{};
    set.bits_ = ~std::uint64_t{0};
    return set;
  }
  constexpr bool has(StrategyId id) const { return (bits_ & bit(id)) != 0; }

 private:
  static constexpr std::uint64_t bit(StrategyId id) {
    return std::uint64_t{1} << static_cast<unsigned>(id);
  }
  static_assert(static_cast<unsigned>(StrategyId::precompiled_engine) < 64);

  std::uint64_t bits_ = 0;
};

enum class Widening { unless_large, any };

// What a strategy may know. It knows nothing of engines.
struct Situation {
  const Region& region;
  Buffers& buffers;  // A rewrite adds its temporaries here.
  ComputeCapability card;
  Intermediates intermediates = Intermediates::wide;
  Caching caching = Caching::allowed;
  Widening widening = Widening::any;
  Sizes sizes = Sizes::fixed;
  StrategySet open = StrategySet::all();  // What may be tried on the region.
};

// When a strategy is tried.
enum class When {
  required,  // Nothing else is tried if it applies, and it leaves the open strategies as they were.
  always,
  // It only buys speed, with kernels to compile, so a small product gets it only from tuning. If
  // sizes change it is always tried, so that a new size does not change the route.
  if_large,
  if_nothing_else,
  tuning,
};

// One way to run a region as others.
struct Strategy {
  When when;
  // The likely fastest first; none where it does not apply.
  Rewrites (*propose)(const Situation&);
  // What may be tried on its results. Closing the rest makes searches end, and keeps a copy from
  // being made only to be followed by the rewrite that was really needed.
  StrategySet then = {};
};

namespace strategy {
#define CK_DECLARE(name) extern const Strategy name;
#define CK_NOTHING(name)
CK_STRATEGIES(CK_DECLARE, CK_NOTHING)
#undef CK_DECLARE
#undef CK_NOTHING
}  // namespace strategy

}  // namespace cudnnkit::detail
