#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <optional>
#include <utility>

namespace cudnnkit::backend {

/// Fills y with random numbers. It has an engine only as attention's dropout. `compile` always
/// takes the generator of `Graph::dropout`, and so gives the same numbers on every card.
class CUDNNKIT_API RandomBuilder {
 public:
  /// Each element is 1 with this probability, and else 0.
  static RandomBuilder bernoulli(double probability, const Tensor& y) {
    return {CUDNN_RNG_DISTRIBUTION_BERNOULLI, probability, 0, y};
  }
  static RandomBuilder uniform(double minimum, double maximum, const Tensor& y) {
    return {CUDNN_RNG_DISTRIBUTION_UNIFORM, minimum, maximum, y};
  }
  static RandomBuilder normal(double mean, double deviation, const Tensor& y) {
    return {CUDNN_RNG_DISTRIBUTION_NORMAL, mean, deviation, y};
  }

  /// Default 0.
  RandomBuilder& seed(std::int64_t value) & { return seed_ = value, seed_tensor_.reset(), *this; }
  RandomBuilder seed(std::int64_t value) && { return std::move(seed(value)); }
  /// An int64 of one element.
  RandomBuilder& seed(const Tensor& tensor) & { return seed_tensor_ = tensor, *this; }
  RandomBuilder seed(const Tensor& tensor) && { return std::move(seed(tensor)); }
  /// An int64 of one element. Each gives other numbers from the same seed. Default 0.
  RandomBuilder& offset(const Tensor& tensor) & { return offset_ = tensor, *this; }
  RandomBuilder offset(const Tensor& tensor) && { return std::move(offset(tensor)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  RandomBuilder(cudnnRngDistribution_t distribution, double first, double second, const Tensor& y)
      : distribution_(distribution), first_(first), second_(second), y_(y) {}

  cudnnRngDistribution_t distribution_;
  double first_;
  double second_;
  Tensor y_;
  std::int64_t seed_ = 0;
  std::optional<Tensor> seed_tensor_;
  std::optional<Tensor> offset_;
};

}  // namespace cudnnkit::backend
