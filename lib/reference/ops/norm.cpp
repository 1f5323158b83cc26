#include <memory>

#include "reference/blocks.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const Normalization& op, const Application& application) {
  using Mode = PointwiseMode;
  const Operands in = application.operands;
  const Arithmetic apply{application.tolerance};
  const Blocks blocks{in[0]->dims, op.statistics};
  const auto moments = std::make_shared<BlockCache>(op.statistics, [=, &op](const Dims& block) {
    const auto mean_of = [&](const auto& term) {
      Sum sum;
      blocks.for_each(block, [&](const Dims& index) { sum.add(term(in[0]->at(index))); });
      return apply(Mode::div, sum.result(apply.tolerance), {blocks.size()});
    };
    const Estimate mean =
        op.centring == Centring::mean ? mean_of([](const Estimate& x) { return x; }) : Estimate{};
    Estimate variance = mean_of([&](const Estimate& x) {
      const Estimate deviation = apply(Mode::sub, x, {mean.value});
      return apply(Mode::mul, deviation, deviation);
    });
    // The deviations add up to 0, so an error in the mean counts only by its square.
    variance.noise += mean.noise * mean.noise;
    return std::pair(mean, variance);
  });

  const auto element = [=, &op, result = application.result](const Dims& index) {
    const auto [mean, variance] =
        moments->at(result == Normalization::y ? blocks.block_of(index) : index);
    if (result == Normalization::mean) return mean;
    if (result == Normalization::variance) return variance;
    const Estimate inverse = apply(Mode::rsqrt, apply(Mode::add, variance, in.back()->at(0)));
    if (result == Normalization::inverse_variance) return inverse;
    Estimate y = apply(Mode::mul, apply(Mode::sub, in[0]->at(index), mean), inverse);
    if (op.scale == Presence::given) y = apply(Mode::mul, y, in[1]->at(index));
    return op.bias == Presence::given ? apply(Mode::add, y, in[in.size() - 2]->at(index)) : y;
  };
  return {element, 4 * blocks.size()};
}

}  // namespace cudnnkit::detail
