#pragma once

// Optimisers, as nodes of the same graph that computes the gradients.
#include <cudnnkit/graph.hpp>
#include <vector>

#include "network.hpp"

namespace mnist {

enum class Method {
  sgd,  ///< With momentum 0.9.
  adam,
};

/// A learning rate that suits both networks.
double default_rate(Method method);

struct Optimizer {
  cudnnkit::Value rate;                ///< A scalar, so it can change with no new plan.
  std::vector<cudnnkit::Value> state;  ///< Inputs that the graph updates. They must start at 0.
};

/// Makes each run of `graph` move the parameters against their gradients, in place.
Optimizer add_optimizer(cudnnkit::Graph& graph, Method method,
                        const std::vector<Parameter>& parameters,
                        const std::vector<cudnnkit::Value>& gradients);

}  // namespace mnist
