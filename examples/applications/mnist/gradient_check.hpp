#pragma once

#include <cudnnkit/context.hpp>
#include <cudnnkit/policy.hpp>
#include <random>

#include "network.hpp"

namespace mnist {

/// Compares each parameter's gradient with central differences of the loss, in f64 on random data.
/// Prints a line for each, and returns whether all agree.
bool gradients_agree(cudnnkit::Context& context, Architecture architecture,
                     const cudnnkit::Policy& policy, std::mt19937& generator);

}  // namespace mnist
