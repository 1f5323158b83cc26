// Random graphs of the builders for scores, caches, experts, quantized numbers and resampling.
#include <algorithm>
#include <cudnnkit/backend.hpp>

#include "check/random.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "generator/random_graph.hpp"
#include "ops/inputs.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {
namespace {

using namespace backend;

// Draw at most once in the arguments of any one call, since compilers evaluate them in different
// orders.
class Pattern {
 public:
  explicit Pattern(std::uint64_t seed)
      : random_(seed), type_(random_.pick({f16, f16, bf16, f32})) {}

  RandomProblem build() {
    const auto make = random_.pick({&Pattern::scores, &Pattern::movement, &Pattern::attention,
                                    &Pattern::attention, &Pattern::experts, &Pattern::quantized,
                                    &Pattern::resampling, &Pattern::noise});
    const OperationGraph graph =
        OperationGraphBuilder(DeviceProfile::named("a100")).add((this->*make)()).build();
    RandomProblem problem{graph_of(graph), {}, graph.operations()};
    for (auto& [tensor, sample] : samples_)
      with_sample(problem.graph, declared_for(problem.graph, tensor).value(), std::move(sample));
    return problem;
  }

 private:
  TensorBuilder describe(const Dims& dims, DataType type) {
    return {cat("t", ++tensors_), type, dims};
  }
  Tensor data(const Dims& dims) { return describe(dims, type_).build(); }
  Tensor wide(const Dims& dims) { return describe(dims, f32).build(); }
  std::int64_t size() { return random_.pick({2, 6, 8, 16, 24}); }

  Tensor listed(const Dims& dims, std::vector<double> numbers) {
    return samples_.emplace_back(describe(dims, DataType::int32).build(), std::move(numbers)).first;
  }
  std::vector<double> whole_numbers(std::int64_t count, std::int64_t low, std::int64_t high) {
    std::vector<double> numbers(count);
    for (double& each : numbers) each = static_cast<double>(random_.between(low, high));
    return numbers;
  }
  Operation stored(const Tensor& x) {
    return PointwiseBuilder(PointwiseMode::identity, {x}, data(x.dims())).build();
  }

  Operation scores() {
    const Dims dims{random_.between(1, 2), random_.between(1, 3), size(), size()};
    Tensor x = data(dims);
    if (random_.chance(0.5)) {
      const Tensor angles = wide({dims[2], 1, 1, 2 * random_.between(1, dims[3] / 2)});
      x = (random_.chance(0.5) ? RopeBuilder::forward : RopeBuilder::backward)(x, angles, {})
              .scale(0.5)
              .build();
    }
    if (random_.chance(0.7)) {
      const std::int64_t keys = random_.between(1, 5);
      BandMaskBuilder mask =
          (random_.chance(0.5) ? BandMaskBuilder::causal : BandMaskBuilder::window)(x, keys, {});
      x = mask.corner(random_.pick({Corner::top_left, Corner::bottom_right})).fill(-9).build();
    }
    SoftmaxBuilder softmax(x, data(dims));
    if (random_.chance(0.4)) softmax.sinks(wide({1, dims[1], 1, 1}));
    if (random_.chance(0.4)) softmax.statistics(wide({dims[0], dims[1], dims[2], 1}));
    return softmax.build();
  }

  Operation movement() {
    Tensor x = data({size(), size(), size()});
    if (random_.chance(0.6))
      x = TransposeBuilder(x, random_.pick<Dims>({{1, 0, 2}, {2, 0, 1}, {0, 2, 1}})).build();
    const std::int64_t axis = random_.between(0, 2);
    x = SliceBuilder(x).along(axis, 1, x.dims()[axis], random_.between(1, 3)).build();
    if (random_.chance(0.5))
      x = ReshapeBuilder(x, {1, x.dims()[1], x.dims()[0] * x.dims()[2]}).build();
    if (random_.chance(0.5)) return stored(x);
    const Band band{random_.between(0, 2), random_.between(0, 3)};
    const Tensor compact = describe({x.dims()[0], x.dims()[1], band.lower + band.upper + 1}, type_)
                               .make_virtual()
                               .build();
    const Operation contracted = BandMatrixBuilder::contract(x, compact, band, 2).build();
    return BandMatrixBuilder::expand(contracted, data(x.dims()), band, 2).fill(0.5).build();
  }

  Operation attention() {
    const std::int64_t samples = random_.between(1, 3);
    const Dims k{samples, random_.between(1, 2), random_.pick({16, 48}), random_.pick({8, 32})};
    const Dims q{samples, k[1] * random_.between(1, 2), random_.pick({1, 7, 16}), k[3]};
    const std::vector<double> query_lengths = whole_numbers(samples, 1, q[2]);
    const std::vector<double> key_lengths = whole_numbers(samples, 0, k[2]);
    const bool is_paged = random_.chance(0.4);
    const bool is_ragged = random_.chance(0.5);
    const auto sequences = [&](const Dims& dims, const std::vector<double>& lengths) {
      if (!is_ragged) return data(dims);
      std::vector<double> offsets{0};
      for (const double length : lengths)
        offsets.push_back(offsets.back() + length * static_cast<double>(dims[1] * dims[3]));
      const Tensor starts = listed({samples + 1, 1, 1, 1}, offsets);
      return describe(dims, type_)
          .strides(strides_in_order(dims, {0, 2, 1, 3}))
          .ragged(starts)
          .build();
    };
    constexpr std::int64_t page = 8;
    const auto cache = [&] {
      return is_paged ? data({5, k[1], page, k[3]}) : sequences(k, key_lengths);
    };
    const auto table = [&] {
      return listed({samples, 1, k[2] / page, 1}, whole_numbers(samples * k[2] / page, 0, 4));
    };
    const std::vector<Tensor> t{sequences(q, query_lengths),
                                cache(),
                                cache(),
                                sequences(q, query_lengths),
                                listed({samples, 1, 1, 1}, query_lengths),
                                listed({samples, 1, 1, 1}, key_lengths)};
    SdpaBuilder builder = SdpaBuilder::forward(t[0], t[1], t[2], t[3]).lengths(t[4], t[5]);
    if (is_paged) {
      const Tensor first = table();
      builder.paged(first, random_.chance(0.5) ? first : table());
    }
    if (random_.chance(0.5)) builder.causal(random_.pick({Corner::top_left, Corner::bottom_right}));
    if (random_.chance(0.3)) builder.sinks(wide({1, q[1], 1, 1}));
    if (random_.chance(0.2)) builder.maxima(wide({samples, q[1], q[2], 1}));
    if (random_.chance(0.3)) {
      const std::vector<Tensor> numbers{describe({1, 1, 1, 1}, DataType::int64).build(),
                                        describe({1, 1, 1, 1}, DataType::int64).build()};
      builder.dropout(0.25, numbers[0], numbers[1]);
    }
    return builder.build();
  }

  Operation experts() {
    const std::int64_t tokens = 2 * random_.between(1, 60);
    const Dims weights{random_.between(2, 4), 8 * random_.between(1, 8), 8 * random_.between(1, 8)};
    std::vector<double> firsts = whole_numbers(weights[0], 0, tokens);
    std::sort(firsts.begin(), firsts.end());
    firsts[0] = 0;
    const std::vector<Tensor> t{data({1, tokens, weights[1]}), listed({weights[0], 1, 1}, firsts),
                                data({1, tokens, weights[2]})};
    if (random_.chance(0.25))
      return GroupedMatmulBackwardBuilder(t[2], t[0], t[1], data(weights)).build();
    GroupedMatmulBuilder builder(t[0], describe(weights, type_).layout(transposed).build(), t[1],
                                 t[2]);
    if (random_.chance(0.3)) {
      builder.gather(listed({1, tokens, 1}, whole_numbers(tokens, 0, tokens - 1)));
    } else if (random_.chance(0.4)) {
      // Each token has two experts, so each row of the result is written once.
      std::vector<double> order;
      std::vector<double> ranks;
      for (std::int64_t row = tokens; row-- > 0;) {
        order.push_back(static_cast<double>(row % (tokens / 2)));
        ranks.push_back(row < tokens / 2 ? 0 : 1);
      }
      const Tensor first = listed({1, tokens, 1}, order);
      builder.scatter(first, listed({1, tokens, 1}, ranks), 2);
    }
    return builder.build();
  }

  Operation quantized() {
    const DataType type =
        random_.pick({DataType::int4, DataType::int8, DataType::fp4_e2m1, DataType::fp8_e4m3});
    const std::int64_t block = random_.pick({16, 32});
    const Dims dims{1, block * random_.between(1, 4), size()};
    const std::vector<Tensor> t{describe(dims, type).layout(transposed).build(),
                                data({1, dims[1] / block, dims[2]})};
    if (random_.chance(0.4))
      return BlockScaleBuilder::quantize(data(dims), {block, 1}, t[0], t[1]).build();
    const Operation weights = BlockScaleBuilder::dequantize(t[0], t[1], {block, 1}, type_).build();
    const Tensor x = data({1, random_.pick({1, 5, 80}), dims[1]});
    return MatmulBuilder(x, weights, data({1, x.dims()[1], dims[2]})).build();
  }

  Operation resampling() {
    const Tensor x = describe({2, 8, size(), size()}, type_).layout(channels_last).build();
    if (random_.chance(0.3)) {
      const Tensor indices = describe({2, 8, x.dims()[2] / 2, x.dims()[3] / 2}, DataType::int8)
                                 .layout(channels_last)
                                 .build();
      const Tensor y = describe(indices.dims(), type_).layout(channels_last).build();
      return PoolBuilder::forward(x, y, Pool(PoolMode::max, 2)).indices(indices).build();
    }
    const std::int64_t factor = random_.between(2, 3);
    const std::int64_t before = random_.between(0, 2);
    Dims dims = x.dims();
    for (std::size_t axis = 2; axis < 4; ++axis)
      dims[axis] = 1 + (2 * dims[axis] - 2 + before) * factor / 2;
    const Tensor y = describe(dims, type_).layout(channels_last).build();
    ResampleBuilder builder =
        random_.chance(0.3)
            ? ResampleBuilder::backward(ResampleMode::bilinear, y, x)
            : ResampleBuilder::forward(
                  random_.pick({ResampleMode::nearest, ResampleMode::bilinear}), x, y);
    return builder.stride({1, factor}).padding({before, 2}, {1, 1}).build();
  }

  Operation noise() {
    const Dims dims{size(), size()};
    const Tensor y = describe(dims, f32).make_virtual().build();
    RandomBuilder builder =
        random_.chance(0.3)
            ? RandomBuilder::bernoulli(0.3, y)
            : (random_.chance(0.5) ? RandomBuilder::uniform : RandomBuilder::normal)(-1, 2, y);
    const Operation drawn = builder.seed(random_.between(0, 99)).build();
    const Tensor x = data(dims);
    return PointwiseBuilder(PointwiseMode::add, {x, drawn}, data(dims)).build();
  }

  Random random_;
  DataType type_;
  int tensors_ = 0;
  std::vector<std::pair<Tensor, std::vector<double>>> samples_;
};

}  // namespace

RandomProblem random_pattern_problem(std::uint64_t seed) { return Pattern(seed).build(); }

}  // namespace cudnnkit::detail
