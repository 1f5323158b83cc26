#include "store/plan_key.hpp"

#include "core/key.hpp"
#include "core/text.hpp"
#include "store/format_1.hpp"
#include "store/superseded.hpp"

namespace cudnnkit::detail {
namespace {

std::string whole_key(const std::string& graph_key, Policy policy, const Card& card,
                      const Stack& stack) {
  // A route serves any way of launching, and a stored step says whether it has been checked.
  policy.launching(Policy{}.launching())
      .non_finite(NonFinite::ignored)
      .self_check(Policy{}.self_check());
  return Key()
      .add(graph_key, policy, card.name, sm_number(card.capability), card.multiprocessors,
           cat(stack.cudnn), cat(stack.cuda))
      .bytes();
}

}  // namespace

std::string setting_key(const Policy& policy, const Card& card, const Stack& stack) {
  return whole_key({}, policy, card, stack);
}

std::string plan_key(const GraphData& graph, const Policy& policy, const Card& card,
                     const Stack& stack) {
  return whole_key(key_of(graph), policy, card, stack);
}

std::optional<std::string> format_1_plan_key(const GraphData& graph, const Policy& policy,
                                             const Card& card, const Stack& stack) {
  const std::optional<std::string> graph_key =
      graph.held.empty() ? format_1_key_of(graph) : std::nullopt;
  return graph_key ? std::optional(whole_key(*graph_key, policy, card, stack)) : std::nullopt;
}

std::optional<StoredRoute> find_stored(const PlanStore& store, const GraphData& graph,
                                       const Policy& policy, const Card& card, const Stack& stack) {
  std::optional<StoredRoute> stored;
  if (const auto bytes = store.read(plan_key(graph, policy, card, stack))) {
    stored = decode_route(*bytes);
  } else if (const auto key = format_1_plan_key(graph, policy, card, stack)) {
    if (const auto older = store.read(*key, StoreFormat::version_1))
      stored = decode_format_1(*older);
  }
  if (stored && is_superseded(*stored, graph, policy)) stored.reset();
  return stored;
}

}  // namespace cudnnkit::detail
