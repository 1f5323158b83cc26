// Random convolutions and poolings.
#include <algorithm>
#include <cmath>

#include "core/rules.hpp"
#include "core/strides.hpp"
#include "generator/draft.hpp"

namespace cudnnkit::detail {
namespace {

bool has_images(const Dims& dims) { return dims.size() >= 3 && dims.size() <= 5; }

bool has_empty_images(const Dims& dims) {
  return std::find(dims.begin() + 2, dims.end(), 0) != dims.end();
}

double root(std::int64_t terms) { return std::sqrt(static_cast<double>(terms) + 1); }

std::int64_t taps_of(const Dims& w) { return element_count(sublist(w, 2, w.size())); }

std::int64_t reach_of(const Conv& conv, const Dims& w, std::size_t i) {
  return (w[2 + i] - 1) * conv.dilation()[i] + 1;
}

std::int64_t random_groups(Draft& draft, std::int64_t channels) {
  if (channels == 0 || draft.chance(0.65)) return 1;
  const std::int64_t groups = draft.pick<std::int64_t>({2, 3, 4, channels});
  return channels % groups == 0 ? groups : channels;
}

// The channels on the other side of a convolution, in each group.
std::int64_t other_channels(Draft& draft, const Dims& given, std::int64_t groups) {
  if (groups > 1) return draft.size(groups > 4 ? 2 : 8);
  return element_count(given) > 5000 && given[1] >= 16 ? draft.pick({32, 40, 47}) : draft.size(16);
}

Dims random_filter(Draft& draft, std::int64_t filters, std::int64_t channels, std::size_t rank) {
  Dims w{filters, channels};
  const std::int64_t square = draft.chance(0.5) ? draft.pick({1, 3, 3}) : 0;
  while (w.size() < rank) w.push_back(square > 0 ? square : draft.between(1, rank == 5 ? 3 : 5));
  return w;
}

Conv random_geometry(Draft& draft, const Dims& w, std::int64_t groups) {
  const std::size_t spatial = w.size() - 2;
  const auto draw = [&](double how_often, std::int64_t least) {
    Dims values = filled(spatial, least);
    if (!draft.chance(how_often)) return values;
    for (std::int64_t& value : values) value = least + draft.pick({0, 1, 1, 2});
    return values;
  };
  Conv conv;
  conv.groups(groups).stride(draw(0.35, 1));
  conv.dilation(draw(0.25, 1));
  conv.padding(draw(0.6, 0));
  conv.post_padding(draft.chance(0.25) ? draw(0.8, 0) : conv.padding());
  if (draft.chance(0.25)) conv.mode(ConvMode::convolution);
  return conv;
}

// With more padding where the filter would not fit.
Conv geometry_over(Draft& draft, const Dims& x, const Dims& w, std::int64_t groups) {
  Conv conv = random_geometry(draft, w, groups);
  Dims before = conv.padding();
  Dims after = conv.post_padding();
  for (std::size_t i = 0; i < before.size(); ++i) {
    while (x[2 + i] + before[i] + after[i] < reach_of(conv, w, i)) ++before[i], ++after[i];
  }
  return conv.padding(before).post_padding(after);
}

struct Layer {
  Dims w;
  Conv conv;
};

Layer layer_over(Draft& draft, const Dims& x) {
  const std::int64_t groups = random_groups(draft, x[1]);
  const std::int64_t filters = groups * other_channels(draft, x, groups);
  const Dims w = random_filter(draft, filters, x[1] / groups, x.size());
  return {w, geometry_over(draft, x, w, groups)};
}

// The term as the filter, so that filters too are computed and viewed.
Term conv_by(Draft& draft, const Term& w) {
  const std::int64_t groups = w.dims()[0] % 2 == 0 && draft.chance(0.3) ? 2 : 1;
  Dims x{draft.size(3), w.dims()[1] * groups};
  while (x.size() < w.dims().size()) x.push_back(w.dims()[x.size()] + draft.between(0, 3));
  const Conv conv = geometry_over(draft, x, w.dims(), groups);
  return {draft.graph().conv(draft.input(x).value, w.value, conv),
          w.size * root(x[1] * taps_of(w.dims()))};
}

}  // namespace

Term add_conv(Draft& draft, const Term& term) {
  if (!has_images(term.dims())) return term;
  const Term x = draft.tamed(term);
  if (!has_empty_images(x.dims()) && element_count(x.dims()) < 2000 && taps_of(x.dims()) < 50 &&
      draft.chance(0.15)) {
    return conv_by(draft, x);
  }
  const Layer layer = layer_over(draft, x.dims());
  const Term w = draft.operand(layer.w);
  return {draft.graph().conv(x.value, w.value, layer.conv),
          x.size * w.size * root(layer.w[1] * taps_of(layer.w)) / 2};
}

Term add_wgrad(Draft& draft, const Term& term) {
  if (!has_images(term.dims())) return term;
  const Term x = draft.tamed(term);
  const Layer layer = layer_over(draft, x.dims());
  const Dims y = resolve_conv("conv", {"x", x.dims()}, {"w", layer.w}, layer.conv).y;
  const Term dy = draft.operand(y);
  return {draft.graph().wgrad(x.value, dy.value, layer.w, layer.conv),
          x.size * dy.size * root(y[0] * taps_of(y)) / 2};
}

Term add_dgrad(Draft& draft, const Term& term) {
  const Dims& y = term.dims();
  if (!has_images(y) || has_empty_images(y)) return term;
  const std::int64_t groups = random_groups(draft, y[1]);
  const Dims w = random_filter(draft, y[1], other_channels(draft, y, groups), y.size());
  Conv conv = random_geometry(draft, w, groups);
  Dims before = conv.padding();
  Dims after = conv.post_padding();
  Dims x{y[0], w[1] * groups};
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::int64_t stride = conv.stride()[i];
    const std::int64_t padded =
        (y[2 + i] - 1) * stride + reach_of(conv, w, i) + draft.between(0, stride - 1);
    if (padded <= before[i] + after[i]) before[i] = after[i] = 0;
    x.push_back(padded - before[i] - after[i]);
  }
  conv.padding(before).post_padding(after);
  const Term dy = draft.tamed(term);
  const Term filter = draft.operand(w);
  return {draft.graph().dgrad(dy.value, filter.value, x, conv),
          dy.size * filter.size * root(w[0] / groups * taps_of(w)) / 2};
}

Term add_pool(Draft& draft, const Term& term) {
  const Dims& x = term.dims();
  if (!has_images(x) || has_empty_images(x)) return term;
  const bool padded = draft.chance(0.5);
  const bool unequal = draft.chance(0.3);
  Dims window;
  Dims stride;
  Dims before;
  Dims after;
  for (std::size_t axis = 2; axis < x.size(); ++axis) {
    const std::int64_t size = std::min<std::int64_t>(draft.pick({1, 2, 2, 3, 3, 4}), x[axis]);
    window.push_back(size);
    stride.push_back(draft.chance(0.5) ? size : draft.between(1, 3));
    before.push_back(padded ? draft.between(0, size - 1) : 0);
    after.push_back(unequal ? draft.between(0, size - 1) : before[axis - 2]);
  }
  Pool pool(draft.pick({PoolMode::max, PoolMode::max, PoolMode::average,
                        PoolMode::average_without_padding}),
            window);
  pool.stride(stride).padding(before).post_padding(after);
  Dims dilation = filled(window.size(), 1);
  if (2 * window[0] <= x[2] && draft.chance(0.3)) dilation[0] = 2;
  pool.dilation(dilation);
  if (draft.chance(0.55)) return {draft.graph().pool(term.value, pool), term.size};
  const Term dy = draft.operand(resolve_pool("pool", {"x", x}, pool).y);
  return {draft.graph().pool_backward(dy.value, term.value, pool), 2 * dy.size};
}

}  // namespace cudnnkit::detail
