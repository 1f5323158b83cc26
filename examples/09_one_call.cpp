// A matmul in one call, and what strides can say.
//
// There are no transpose flags and no leading dimensions. Sizes are always the mathematical ones,
// [M, K] by [K, N], and strides say where each element lies. Transposes, column-major storage,
// batches, broadcasting and sub-matrices are all just other strides.
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>

#include "support/support.hpp"

namespace ck = cudnnkit;
using example::check_close, example::f32_tolerance, example::to_device, example::to_host;

namespace {

constexpr std::int64_t batch = 4, m = 5, k = 7, n = 3;

// What a call builds behind the scenes. Unlike the call, it needs no device memory.
ck::Graph graph_of_call() {
  ck::Graph graph;
  const auto a = graph.input("a", {m, k});
  graph.output("c", graph.matmul(a, graph.input("b", {k, n}, ck::transposed)));
  return graph;
}

void by_transposed(ck::Context& context, const float* a, const float* b, float* c) {
  // [matmul]
  // a, b and c point to floats in device memory. c = a times b transposed.
  ck::matmul(context, ck::view(a, {m, k}), ck::view(b, {n, k}).transposed(), ck::view(c, {m, n}));
  // [/matmul]
}

void one_matrix(ck::Context& context) {
  const auto a = example::random_tensor({m, k});
  const auto b = example::random_tensor({k, n});
  const auto c = example::cpu::matmul(a, b);
  const auto a_rows = to_device<float>(a);
  const auto b_rows = to_device<float>(b);

  const example::DeviceArray<float> plain(c.values.size());
  const auto multiply = [&] {
    return ck::matmul(context, ck::view(a_rows.data(), {m, k}), ck::view(b_rows.data(), {k, n}),
                      ck::view(plain.data(), {m, n}));
  };
  std::cout << multiply().report();
  check_close("row-major", to_host(plain, c.dims), c, f32_tolerance);

  // The first call planned. The context remembers the plan, so keep the context between calls.
  const auto searches = context.cache().statistics().searched;
  multiply();
  example::check(context.cache().statistics().searched == searches, "a repeat does not plan again");

  // A linear layer stores its weights as [N, K]. Describe them as they are, then swap the axes.
  const auto b_columns = to_device<float>(b, ck::transposed);
  const example::DeviceArray<float> linear(c.values.size());
  by_transposed(context, a_rows.data(), b_columns.data(), linear.data());
  check_close("b transposed", to_host(linear, c.dims), c, f32_tolerance);

  // Column-major, as in BLAS and Fortran. The operands keep their order and their sizes.
  const auto a_columns = to_device<float>(a, ck::transposed);
  const example::DeviceArray<float> c_columns(c.values.size());
  ck::matmul(context, ck::view(a_columns.data(), {m, k}, ck::transposed),
             ck::view(b_columns.data(), {k, n}, ck::transposed),
             ck::view(c_columns.data(), {m, n}, ck::transposed));
  check_close("column-major", to_host(c_columns, c.dims, ck::transposed), c, f32_tolerance);
}

void batches(ck::Context& context) {
  const auto a = example::random_tensor({batch, m, k});
  const auto a_gpu = to_device<float>(a);
  const auto check = [&](const char* name, const ck::View& b_view, const example::HostTensor& b) {
    const auto c = example::cpu::matmul(a, b);
    const example::DeviceArray<float> c_gpu(c.values.size());
    ck::matmul(context, ck::view(a_gpu.data(), a.dims), b_view, ck::view(c_gpu.data(), c.dims));
    check_close(name, to_host(c_gpu, c.dims), c, f32_tolerance);
  };

  const auto each = example::random_tensor({batch, k, n});
  const auto each_gpu = to_device<float>(each);
  check("a batch", ck::view(each_gpu.data(), {batch, k, n}), each);

  // One b for the whole batch. Leave the axis out, as in NumPy, or give it a stride of 0, which is
  // what PyTorch's expand() does.
  const auto shared = example::random_tensor({k, n});
  const auto shared_gpu = to_device<float>(shared);
  check("broadcast by rank", ck::view(shared_gpu.data(), {k, n}), shared);
  check("broadcast by stride",
        ck::view(shared_gpu.data(), {batch, k, n}, ck::Layout::strided({0, n, 1})), shared);

  // Columns 1 to n of a wider matrix: move the pointer and keep the wide row stride. The pointer
  // is now only 4-byte aligned, which the call sees for itself.
  constexpr std::int64_t wide = n + 2;
  auto whole = example::random_tensor({k, wide});
  for (std::int64_t i = 0; i < k * n; ++i) {
    whole.values[i / n * wide + i % n + 1] = shared.values[i];
  }
  const auto whole_gpu = to_device<float>(whole);
  check("a sub-matrix", ck::view(whole_gpu.data() + 1, {k, n}, ck::Layout::strided({wide, 1})),
        shared);
}

}  // namespace

int main() {
  return example::run([] {
    example::require_gpu_for(graph_of_call());
    ck::Context context;
    one_matrix(context);
    batches(context);
  });
}
