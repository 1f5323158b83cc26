#pragma once

#include <cudnnkit/policy.hpp>

#include "exec/linked_step.hpp"

namespace cudnnkit::detail {

// The policy's setting, unless CUDNNKIT_NON_FINITE asks for more.
NonFinite non_finite_for(const Policy& policy);

// Follows one run, and looks on the host at all that each step writes.
class NonFiniteFinder {
 public:
  NonFiniteFinder(const Route& route, const Frame& frame, cudaStream_t stream)
      : route_(route), frame_(frame), stream_(stream), is_spoilt_(route.buffers.size()) {}

  // For the launch that starts at this step. `after` throws non_finite.
  void before(std::size_t step);
  void after(std::size_t step);

 private:
  struct Found {
    double value;
    Dims place;
  };
  enum class MinusInfinity { counts, is_a_mask };

  std::optional<Found> first_in(const TensorView& given,
                                MinusInfinity rule = MinusInfinity::counts) const;
  bool has_finite_inputs(const Region& region) const;

  const Route& route_;
  const Frame& frame_;
  cudaStream_t stream_;
  // By buffer: it has held a NaN or an infinity that is not to blame.
  std::vector<bool> is_spoilt_;
};

}  // namespace cudnnkit::detail
