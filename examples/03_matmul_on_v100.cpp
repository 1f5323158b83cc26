// An f32 matmul for a V100: what is refused, and what the fallback does.
//
// The matmul engines that cuDNN compiles at run time round f32 to TF32, which needs Ampere. cuDNN 9
// has another, backed by cuBLASLt. A real V100 probably gets that one, but a description of the
// card never does. So cudnnkit calls cuBLASLt itself. If you allow only cuDNN's kernels, it uses a
// convolution engine instead. Those compute true f32 on any card, and a matmul is a 1x1 convolution
// in disguise: b is an image with K channels and N pixels, and a is M filters.
//
// The first two parts plan from a description of the card, so they need no GPU at all.
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <stdexcept>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

namespace {

constexpr std::int64_t batch = 8, m = 30, k = 96, n = 20;

// Builders give cuDNN exactly what they were given. Every descriptor is valid, so the trouble
// shows only when an engine is wanted.
void builders_are_refused(const ck::DeviceProfile& v100) {
  const auto a = be::TensorBuilder{"a", ck::f32, {batch, m, k}}.build();
  const auto b = be::TensorBuilder{"b", ck::f32, {batch, k, n}}.build();
  const auto c = be::TensorBuilder{"c", ck::f32, {batch, m, n}}.build();
  const auto graph =
      be::OperationGraphBuilder{be::Target{v100}}.add(be::MatmulBuilder{a, b, c}.build()).build();
  try {
    be::first_plan(graph);
  } catch (const ck::Error& error) {
    if (error.kind() != ck::ErrorKind::no_route) throw;
    std::cout << "The builders are refused:\n" << error.what() << "\n\n";
    return;
  }
  throw std::runtime_error("expected no f32 matmul engine for the description of a V100");
}

// A Graph states the problem and leaves the means open. Its report lists each rewrite.
void a_graph_finds_a_route(const ck::DeviceProfile& v100) {
  // [explain]
  ck::Graph graph{ck::f32};
  const auto a = graph.input("a", {batch, m, k});
  const auto b = graph.input("b", {batch, k, n});
  graph.output("c", graph.matmul(a, b));

  const ck::Report report = ck::explain(v100, graph);  // v100 is DeviceProfile::named("v100").
  std::cout << report;
  // [/explain]
  example::check(!report.failure && !report.rewrites.empty(), "a rewrite gives the V100 a route");

  // A program that would rather fail than fall back can say so.
  const ck::Report strict = ck::explain(v100, graph, ck::Policy{}.forbid(ck::Feature::rewriting));
  example::check(strict.failure.has_value(), "there is no route without rewriting");
}

// route_for takes the V100's steps on whatever card is present. That checks the route's numbers,
// though not the V100's own kernels. On a real V100 no policy is needed.
void the_route_is_right(const ck::DeviceProfile& v100) {
  const auto a = example::random_tensor({batch, m, k});
  const auto b = example::random_tensor({batch, k, n});
  const auto c = example::cpu::matmul(a, b);
  const auto a_gpu = example::to_device<float>(a);
  const auto b_gpu = example::to_device<float>(b);
  const example::DeviceArray<float> c_gpu(c.values.size());

  ck::Context context;
  const ck::Plan plan =
      ck::matmul(context, ck::view(a_gpu.data(), a.dims), ck::view(b_gpu.data(), b.dims),
                 ck::view(c_gpu.data(), c.dims), ck::Policy{}.route_for(v100));
  std::cout << '\n' << plan.report();
  example::check_close("c", example::to_host(c_gpu, c.dims), c, example::f32_tolerance);
}

}  // namespace

int main() {
  return example::run([] {
    const auto v100 = ck::DeviceProfile::named("v100");
    builders_are_refused(v100);
    a_graph_finds_a_route(v100);
    example::require_gpu();
    the_route_is_right(v100);
  });
}
