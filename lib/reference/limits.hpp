#pragma once

#include <vector>

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// The part of a policy that says how inexact a right result may be.
struct Allowance {
  Allowance(Precision of_products = Precision::exact) : precision(of_products) {}
  Allowance(const Policy& policy)
      : precision(policy.precision()), intermediates(policy.intermediates()) {}

  Precision precision;
  Intermediates intermediates = Intermediates::wide;
};

struct ValueLimit {
  // The relative error that the arithmetic behind the value may add.
  double own = 0;
  bool may_overflow = false;  // It may be rounded to `type` on its way to a result.
  // The loosest of those on the way to the value. For an output or update, with the stored type's.
  double result = 0;
  // The narrowest type that it may be rounded to; empty if it comes from numbers alone.
  std::optional<DataType> type;
};

// Indexed by BufferId.
std::vector<ValueLimit> limits_of(const GraphData& graph, Allowance allowance);

// Whether the node does arithmetic.
inline bool computes(const Node& node) {
  return node.family() != Family::view && node.family() != Family::store;
}

}  // namespace cudnnkit::detail
