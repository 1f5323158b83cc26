#include <memory>

#include "reference/blocks.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const NormGradient& op, const Application& application) {
  using Mode = PointwiseMode;
  const Operands in = application.operands;
  const Operand* const inverse = in[op.data_operands(0)];
  const Arithmetic apply{application.tolerance};
  const Blocks blocks{in[0]->dims, inverse->dims};
  const auto normalized = [=, &op](const Dims& index) {
    const Dims block = blocks.block_of(index);
    const Estimate mean = op.centring == Centring::mean ? in.back()->at(block) : Estimate{};
    return apply(Mode::mul, apply(Mode::sub, in[1]->at(index), mean), inverse->at(block));
  };

  if (application.result != NormGradient::dx) {
    const Blocks sharing{in[0]->dims, op.parameters};
    const auto element = [=, result = application.result,
                          strides = packed.strides(application.dims)](const Dims& shown) {
      const Dims parameter = index_at(offset_of(shown, strides), sharing.counts);
      Sum sum;
      sharing.for_each(parameter, [&](const Dims& index) {
        sum.add_product(in[0]->at(index),
                        result == NormGradient::dscale ? normalized(index) : Estimate{1});
      });
      return sum.result(apply.tolerance);
    };
    return {element, 4 * sharing.size()};
  }

  const auto scaled = [=, &op](const Dims& index) {
    return op.scale == Presence::given ? apply(Mode::mul, in[0]->at(index), in[2]->at(index))
                                       : in[0]->at(index);
  };
  const auto means = std::make_shared<BlockCache>(inverse->dims, [=](const Dims& block) {
    Sum plain;
    Sum weighted;
    blocks.for_each(block, [&](const Dims& index) {
      plain.add(scaled(index));
      weighted.add_product(scaled(index), normalized(index));
    });
    return std::pair(apply(Mode::div, plain.result(apply.tolerance), {blocks.size()}),
                     apply(Mode::div, weighted.result(apply.tolerance), {blocks.size()}));
  });
  const auto element = [=, &op](const Dims& index) {
    const Dims block = blocks.block_of(index);
    const auto [plain, weighted] = means->at(block);
    Estimate rest = apply(Mode::sub, scaled(index), apply(Mode::mul, normalized(index), weighted));
    if (op.centring == Centring::mean) rest = apply(Mode::sub, rest, plain);
    return apply(Mode::mul, rest, inverse->at(block));
  };
  return {element, 4 * blocks.size()};
}

}  // namespace cudnnkit::detail
