#include "core/strides.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Unfold& op, const Application& application) {
  return {[&op, &x = *application.operands[0], dims = application.dims](Dims index) {
    if (index[1] >= x.dims[1] * element_count(op.window)) return Estimate{};
    const Dims tap = index_at(index[1] / x.dims[1], op.window);
    index[1] %= x.dims[1];
    double share = 1;
    for (std::size_t i = 0; i < tap.size(); ++i) {
      std::int64_t& at = index[i + 2];
      const bool is_shared =
          op.window[i] > 1 &&
          ((tap[i] == 0 && at > 0) || (tap[i] == op.window[i] - 1 && at + 1 < dims[i + 2]));
      if (is_shared && op.overlap == Unfold::Overlap::halved) share /= 2;
      at = at * op.stride[i] + tap[i] * op.dilation[i] - op.padding[i];
      if (at < 0 || at >= x.dims[i + 2]) return Estimate{};
    }
    const Estimate whole = x.at(index);
    return Estimate{share * whole.value, share * whole.noise};
  }};
}

}  // namespace cudnnkit::detail
