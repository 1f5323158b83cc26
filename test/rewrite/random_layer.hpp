#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check/random.hpp"
#include "core/text.hpp"
#include "support/routes.hpp"

namespace cudnnkit::test {

class LayerDrawer {
 public:
  explicit LayerDrawer(std::uint64_t seed) : random_(seed) {}

  std::string convolution(std::int64_t groups, std::int64_t inputs, std::int64_t outputs) {
    const std::string op = pick({"conv", "conv", "dgrad", "wgrad"});
    line_ = detail::cat(op, " groups=", groups);
    add_window(groups * inputs, detail::cat(" w=", groups * outputs, "x", inputs, "x"));
    line_ += pick({"", "", "", " flip=1"});
    if (op == "conv") line_ += pick({"", " then=bias,relu", " then=add,silu"});
    return finish();
  }

  // The windows tile the image, as those of a patch embedding or a 1x1 convolution do.
  std::string patches() {
    const bool is_one_tap = random_.chance(0.4);
    std::vector<std::string> taps, sizes;
    for (std::int64_t rank = size({1, 2, 2, 3}); rank > 0; --rank) {
      const std::int64_t count = is_one_tap ? 1 : size({1, 2, 4, 7});
      taps.push_back(detail::cat(count));
      sizes.push_back(detail::cat(count * size({1, 2, 3, 4})));
    }
    const std::string window = detail::join(taps, "x");
    const std::int64_t channels = size({1, 3, 6, 10});
    line_ = pick({"conv", "dgrad", "dgrad", "wgrad"});
    line_ += detail::cat(" x=", size({1, 3}), "x", channels, "x", detail::join(sizes, "x"));
    line_ += detail::cat(" w=", size({5, 6, 16}), "x", channels, "x", window, " stride=", window);
    return finish();
  }

  std::string pooling() {
    line_ = pick({"pool", "pool_backward", "pool_backward"});
    line_ += pick({" mode=max", " mode=max", " mode=average"});
    add_window(size({1, 5, 8, 24}), " window=");
    return finish();
  }

  std::string matmul() {
    const std::string batch = pick({"", "", "3x", "70x"});
    const std::int64_t depth = size({1, 7, 16, 85});
    line_ = detail::cat("matmul a=", batch, size({1, 9, 32, 61}), "x", depth);
    line_ += " b=" + pick({"", batch.c_str()});
    line_ += detail::cat(depth, "x", size({1, 10, 24, 77}));
    for (const char* name : {" a", " b", " c"}) {
      if (random_.chance(0.3)) line_ += detail::cat(name, ".layout=transposed");
    }
    line_ += pick({"", " then=bias", " then=bias,gelu", " beta=1", " a.offset=1"});
    return line_ + pick({" dtype=f32", " dtype=f16", " dtype=bf16"});
  }

  std::int64_t size(std::initializer_list<std::int64_t> sizes) { return random_.pick(sizes); }

 private:
  std::string pick(std::initializer_list<const char*> choices) { return random_.pick(choices); }

  void add_window(std::int64_t channels, const std::string& key) {
    const std::int64_t rank = size({1, 2, 2, 2, 3});
    const bool is_filter = key != " window=";
    std::vector<std::string> sizes, taps, pads, strides, dilations;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      std::int64_t count = rank == 3 ? size({1, 2, 3}) : size({1, 2, 3, 3, 5, 7, 13});
      if (is_filter && rank == 1 && random_.chance(0.4)) count = size({65, 96, 131});
      const std::int64_t dilation = is_filter ? size({1, 1, 1, 2}) : 1;
      sizes.push_back(detail::cat((count - 1) * dilation + size({1, 4, 6, 7, 14})));
      taps.push_back(detail::cat(count));
      pads.push_back(detail::cat(size({0, count / 2, count / 2})));
      strides.push_back(detail::cat(size({1, 1, 2, 3})));
      dilations.push_back(detail::cat(dilation));
    }
    const auto crossed = [](const auto& parts) { return detail::join(parts, "x"); };
    line_ += detail::cat(" x=", size({1, 3}), "x", channels, "x", crossed(sizes), key,
                         crossed(taps), " pad=", crossed(pads), " stride=", crossed(strides),
                         " dilation=", crossed(dilations));
  }

  std::string finish() {
    line_ += pick({"", " layout=nhwc", " layout=nhwc", " layout=nhwc x.layout=nchw"});
    line_ += pick({"", "", "", " x.offset=1", " sizes=changing"});
    return line_ + pick({" dtype=f32", " dtype=f16", " dtype=bf16"});
  }

  detail::Random random_;
  std::string line_;
};

// A small, odd case of one of the kinds whose large cases have a route of their own for speed.
inline std::string random_layer(std::uint64_t seed) {
  LayerDrawer draw(seed);
  if (seed % 7 == 5) return draw.patches();
  if (seed % 7 == 6) {
    const std::int64_t width = draw.size({6, 12, 16, 24, 40});
    return draw.convolution(draw.size({2, 3, 8}), width, draw.size({width, width, 24}));
  }
  const std::int64_t many = draw.size({2, 5, 8, 24});
  const std::int64_t few = draw.size({1, 2, 3, 4, 8});
  const std::int64_t other = draw.size({1, 2, 4, 6, 8});
  switch (seed % 7) {
    case 0:
      return draw.convolution(many, 1, 1);
    case 1:
      return draw.convolution(many, few, other);
    case 2:
      return draw.convolution(1, few, many);
    case 3:
      return draw.pooling();
    default:
      return draw.matmul();
  }
}

// The first route, and for each of those rewrites the first route that has it.
inline std::vector<detail::Route> routes_for_speed(const backend::Target& target,
                                                   const detail::Case& problem) {
  const std::vector<detail::Route> all =
      detail::every_route(target, detail::data_of(problem.graph), problem.policy);
  std::vector<detail::Route> routes{all.front()};
  for (const char* rewrite : {"direct convolution", "unfold", "pad channels", "pad matrices",
                              "cuBLASLt", "convolution as matmul", "fold patches", "pad groups"}) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const detail::Route& route) {
      return applied(route.report, rewrite);
    });
    if (found != all.end() && found != all.begin()) routes.push_back(*found);
  }
  return routes;
}

}  // namespace cudnnkit::test
