#include "runtime/non_finite.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "ops/attention_kernel.hpp"
#include "plan/report.hpp"

namespace cudnnkit::detail {
namespace {

// An attention that runs in parts names its temporaries after its result.
bool is_of_attention(const Region& region, const Buffer& written) {
  return region.head().as<AttentionKernel>() != nullptr ||
         region.head().family() == Family::attention ||
         (written.role == Role::temporary && written.name.rfind("attention", 0) == 0);
}

std::string remedy_for(const TensorView& result) {
  const std::string causes =
      "a division by 0, the logarithm or the root of a number that is not positive, or a large "
      "exp.";
  if (result.type != f16) return "Look in that step for " + causes;
  return cat("f16 holds no more than 65504. ",
             result.role == Role::user
                 ? "Store this tensor in f32 or bf16"
                 : "With Intermediates::narrow, try wide. If a product reads it, cast it to f32",
             ", or scale down what it is computed from. If it cannot be that large, look for ",
             causes);
}

}  // namespace

NonFinite non_finite_for(const Policy& policy) {
  const char* const variable = std::getenv("CUDNNKIT_NON_FINITE");
  const std::string_view value = variable != nullptr ? variable : "";
  if (value.empty() || value == name_of(NonFinite::ignored)) return policy.non_finite();
  if (value == name_of(NonFinite::located)) return NonFinite::located;
  fail(ErrorKind::invalid_use, "CUDNNKIT_NON_FINITE is \"", value,
       "\". Set it to located, or to ignored.");
}

std::optional<NonFiniteFinder::Found> NonFiniteFinder::first_in(const TensorView& given,
                                                                MinusInfinity rule) const {
  const TensorView view = without_repeats(given);
  if (!is_real(view.type) || element_count(view.dims) == 0) return std::nullopt;
  const std::size_t size = size_of(view.type);
  std::vector<char> bytes(static_cast<std::size_t>(span(view.dims, view.strides)) * size);
  CK_CHECK(cudaMemcpyAsync, bytes.data(), frame_.addresses[view.buffer] + view.offset * size,
           bytes.size(), cudaMemcpyDeviceToHost, stream_);
  CK_CHECK(cudaStreamSynchronize, stream_);

  Dims place = filled(view.dims.size(), 0);
  do {
    const double value = load_number(view.type, &bytes[offset_of(place, view.strides) * size]);
    if (!std::isfinite(value) && !(rule == MinusInfinity::is_a_mask && value < 0))
      return Found{value, place};
  } while (advance(place, view.dims));
  return std::nullopt;
}

// The step may overwrite the user's tensors, so those are looked at first. Constants are large, so
// they wait until a step is about to be blamed.
void NonFiniteFinder::before(std::size_t step) {
  for (const Region* region : launch_at(route_.steps, step)) {
    for (const TensorView& view : reads_of(*region)) {
      if (view.role == Role::user && !is_spoilt_[view.buffer] && first_in(view))
        is_spoilt_[view.buffer] = true;
    }
  }
}

bool NonFiniteFinder::has_finite_inputs(const Region& region) const {
  const TensorViews reads = reads_of(region);
  return std::none_of(reads.begin(), reads.end(), [&](const TensorView& view) {
    if (!in_memory(view.role)) return !std::isfinite(frame_.numbers[view.buffer]);
    return is_spoilt_[view.buffer] || (is_fixed(view.role) && first_in(view));
  });
}

void NonFiniteFinder::after(std::size_t step) {
  for (const Region* region : launch_at(route_.steps, step)) {
    const Report::Step& described = route_.report.steps[step++];
    std::vector<BufferId> spoilt;
    for (const TensorView& view : writes_of(*region)) {
      // Attention gives minus infinity for a hidden score, and for a query that sees no key.
      const bool may_mask =
          view.type != f16 && is_of_attention(*region, route_.buffers[view.buffer]);
      const std::optional<Found> found =
          first_in(view, may_mask ? MinusInfinity::is_a_mask : MinusInfinity::counts);
      if (!found) continue;
      spoilt.push_back(view.buffer);
      if (!has_finite_inputs(*region)) continue;
      fail(ErrorKind::non_finite, "run: step ", step, " wrote ",
           std::isnan(found->value) ? "a NaN" : "an infinity", " from finite inputs, to ",
           route_.buffers[view.buffer].name, " ", view.type, view.dims, " at ", found->place,
           ". The step is ", subject_of(described), ". ", remedy_for(view));
    }
    for (const BufferId id : spoilt) is_spoilt_[id] = true;
  }
}

}  // namespace cudnnkit::detail
