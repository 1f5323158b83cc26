// A convolution that is only scaled, and added to its old output, as one with an alpha and a beta.

#include <cmath>

#include "core/conv_roles.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {
namespace {

// alpha * the convolution + beta * the old output.
struct Linear {
  double alpha;
  double beta;
};

// Factors of 0 and the like are left to pointwise operations, which keep NaNs as IEEE does.
bool is_plain_factor(double value) { return std::isnormal(static_cast<float>(value)); }

std::optional<Linear> linear_form(const Region& region, std::size_t node, const TensorView& input,
                                  const Buffers& buffers) {
  const std::optional<std::size_t> producer = producer_of(region, node, input);
  if (!producer) {
    return same_view(input, region.result()) ? std::optional(Linear{0, 1}) : std::nullopt;
  }
  if (*producer == 0) return Linear{1, 0};
  const Node& source = region.nodes[*producer];
  const std::optional<Linear> first = linear_form(region, *producer, source.inputs[0], buffers);
  if (!first || is_plain(source, PointwiseMode::identity)) return first;
  if (is_plain(source, PointwiseMode::mul) && source.inputs[1].role == Role::literal) {
    const double factor = buffers[source.inputs[1].buffer].value;
    if (is_plain_factor(factor)) return Linear{first->alpha * factor, first->beta * factor};
  } else if (is_plain(source, PointwiseMode::add)) {
    if (const auto second = linear_form(region, *producer, source.inputs[1], buffers)) {
      return Linear{first->alpha + second->alpha, first->beta + second->beta};
    }
  }
  return std::nullopt;
}

}  // namespace

Rewrites rewrite::fold_blend(const Situation& situation) {
  const Region& region = situation.region;
  constexpr std::size_t longest = 5;  // Two scalings, a sum and a store.
  if (!is_conv(region.kind()) || region.nodes.size() < 2 || region.nodes.size() > longest)
    return {};
  const TensorView& output = region.result();
  if (writes_of(region).size() != 1 || rounds_on_the_way(region) ||
      !is_result_type(region.head().inputs[0].type, output.type)) {
    return {};
  }
  // A repacked copy of the gradient would not hold the old values.
  if (region.kind() == OperationKind::wgrad && !is_filter_layout(output)) return {};
  const std::optional<Linear> form =
      linear_form(region, region.nodes.size(), output, situation.buffers);
  if (!form || !is_plain_factor(form->alpha)) return {};

  Node node = region.head();
  node.result() = output;
  node.may_round_to.reset();
  auto& conv = node.edit<Convolution>();
  conv.alpha = form->alpha;
  conv.beta = form->beta;
  return {{"alpha and beta",
           "the convolution scales and accumulates by itself",
           {{{node}}},
           RewriteKind::relabelling}};
}

}  // namespace cudnnkit::detail
