// What a server of language models needs: a paged cache, a ragged batch, a mixture of experts, and
// weights of four bits. Each runs on every card from the P100 on.
#include <cstddef>
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <vector>

#include "support/support.hpp"

namespace ck = cudnnkit;
using example::DeviceArray;
using example::HostTensor;
using Indices = std::vector<std::int32_t>;

namespace {

constexpr std::int64_t width = 64;
constexpr ck::DataType int32 = ck::DataType::int32;

// Of a tensor whose last axis has `width` elements.
HostTensor rows_of(const HostTensor& x, std::int64_t begin, std::int64_t end) {
  return {{end - begin, width}, {x.values.begin() + begin * width, x.values.begin() + end * width}};
}

void append(HostTensor& all, const HostTensor& part) {
  all.values.insert(all.values.end(), part.values.begin(), part.values.end());
}

// A random input, with its copy on the device.
struct Random {
  explicit Random(const ck::Value& value)
      : host(example::random_tensor(value.dims())), gpu(example::to_device<float>(host)) {}
  HostTensor host;
  DeviceArray<float> gpu;
};

void check(const ck::Value& value, const DeviceArray<float>& gpu, const HostTensor& expected) {
  example::check_close(value.name(), example::to_host(gpu, value.dims()), expected,
                       example::f32_tolerance);
}

void paged_cache() {
  constexpr std::int64_t samples = 2, heads = 1, pages = 5, page_size = 16, pages_of_each = 2;
  ck::Graph graph;
  // [paged]
  const auto q = graph.input("q", {samples, heads, 1, width});
  const auto k = graph.input("k", {pages, heads, page_size, width});
  const auto v = graph.input("v", {pages, heads, page_size, width});
  const auto table = graph.input("table", {samples, pages_of_each}, int32);
  const auto lengths = graph.input("lengths", {samples}, int32);
  const auto options = ck::Attention{}.paged(table).key_lengths(lengths);
  const auto o = graph.output("paged", graph.attention(q, k, v, options).o);
  // [/paged]
  example::require_gpu_for(graph);
  ck::Context context;

  const Indices page_numbers{4, 0, 1, 3}, key_counts{20, 32};
  const Random queries{q}, keys{k}, values{v};
  const DeviceArray<std::int32_t> table_gpu{page_numbers}, lengths_gpu{key_counts};
  const DeviceArray<float> o_gpu(example::count(o.dims()));
  ck::compile(context, graph)
      .run(context, {{q, queries.gpu.data()},
                     {k, keys.gpu.data()},
                     {v, values.gpu.data()},
                     {table, table_gpu.data()},
                     {lengths, lengths_gpu.data()},
                     {o, o_gpu.data()}});

  HostTensor expected{o.dims(), {}};
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    HostTensor own_keys, own_values;
    for (std::int64_t i = 0; i < key_counts[sample]; ++i) {
      const std::int64_t row =
          page_numbers[sample * pages_of_each + i / page_size] * page_size + i % page_size;
      append(own_keys, rows_of(keys.host, row, row + 1));
      append(own_values, rows_of(values.host, row, row + 1));
    }
    append(expected, example::cpu::attention(rows_of(queries.host, sample, sample + 1), own_keys,
                                             own_values));
  }
  check(o, o_gpu, expected);
}

void ragged_batch() {
  constexpr std::int64_t samples = 3, heads = 1, tokens = 50;
  ck::Graph graph;
  // [ragged]
  const auto x = graph.input("x", {1, heads, tokens, width});  // The samples lie end to end.
  const auto offsets = graph.input("offsets", {samples + 1}, int32);
  const auto options = ck::Attention{}.ragged(offsets, offsets);
  const auto o = graph.output("ragged", graph.attention(x, x, x, options).o);
  // [/ragged]
  example::require_gpu_for(graph);
  ck::Context context;

  const Indices bounds{0, 7, 40, tokens};
  const Random batch{x};
  const DeviceArray<std::int32_t> offsets_gpu{bounds};
  const DeviceArray<float> o_gpu(example::count(o.dims()));
  ck::compile(context, graph)
      .run(context, {{x, batch.gpu.data()}, {offsets, offsets_gpu.data()}, {o, o_gpu.data()}});

  HostTensor expected{o.dims(), {}};
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const HostTensor own = rows_of(batch.host, bounds[sample], bounds[sample + 1]);
    append(expected, example::cpu::attention(own, own, own));
  }
  check(o, o_gpu, expected);
}

void mixture_of_experts() {
  constexpr std::int64_t experts = 4, tokens = 30;
  ck::Graph graph;
  // [grouped]
  const auto x = graph.input("x", {tokens, width});  // Sorted by expert.
  const auto w = graph.input("w", {experts, width, width});
  const auto starts = graph.input("starts", {experts}, int32);
  const auto y = graph.output("grouped", graph.grouped_matmul(x, w, starts));
  // [/grouped]
  example::require_gpu_for(graph);
  ck::Context context;

  const Indices bounds{0, 11, 11, 25, tokens};  // The second expert gets no token.
  const Random batch{x}, weights{w};
  const DeviceArray<std::int32_t> starts_gpu{bounds};
  const DeviceArray<float> y_gpu(example::count(y.dims()));
  ck::compile(context, graph)
      .run(context, {{x, batch.gpu.data()},
                     {w, weights.gpu.data()},
                     {starts, starts_gpu.data()},
                     {y, y_gpu.data()}});

  HostTensor expected{y.dims(), {}};
  for (std::int64_t e = 0; e < experts; ++e)
    append(expected, example::cpu::matmul(rows_of(batch.host, bounds[e], bounds[e + 1]),
                                          rows_of(weights.host, e * width, (e + 1) * width)));
  check(y, y_gpu, expected);
}

void quantized_weights() {
  constexpr std::int64_t rows = 2, depth = 256, group = 128;
  ck::Graph graph;
  // [quantized]
  const auto x = graph.input("x", {rows, depth});
  const auto codes = graph.constant("codes", {depth, width}, ck::DataType::int4);
  const auto scales = graph.constant("scales", {depth / group, width});
  const auto w = graph.dequantize(codes, scales, {group, 1});
  const auto y = graph.output("quantized", graph.matmul(x, w));
  // [/quantized]
  example::require_gpu_for(graph);
  ck::Context context;

  // Two codes share a byte, and the first is in its low half.
  const Random batch{x}, factors{scales};
  HostTensor weights = example::random_tensor(codes.dims());
  std::vector<std::uint8_t> bytes(weights.values.size() / 2);
  for (std::size_t i = 0; i < weights.values.size(); ++i) {
    const int code = static_cast<int>(std::floor(8 * weights.values[i]));
    bytes[i / 2] |= static_cast<std::uint8_t>((code & 15) << (i % 2 * 4));
    weights.values[i] = code * factors.host.values[i / width / group * width + i % width];
  }

  const ck::Plan plan = ck::compile(context, graph);
  const ck::Constants loaded =
      plan.load(context, {{codes, bytes.data()}, {scales, factors.gpu.data()}});
  const DeviceArray<float> y_gpu(example::count(y.dims()));
  plan.run(context, loaded, {{x, batch.gpu.data()}, {y, y_gpu.data()}});
  check(y, y_gpu, example::cpu::matmul(batch.host, weights));
  example::check(loaded.bytes() < weights.values.size(), "a weight takes less than a byte");
}

}  // namespace

int main() {
  return example::run([] {
    paged_cache();
    ragged_batch();
    mixture_of_experts();
    quantized_weights();
  });
}
