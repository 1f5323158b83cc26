// A user's program: plans a matmul for a V100 and, given a GPU, runs that route and checks it.

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace ck = cudnnkit;

namespace {

void require(bool condition, const std::string& fault) {
  if (!condition) throw std::runtime_error(fault);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

template <std::size_t N>
std::shared_ptr<float> upload(const std::array<float, N>& values) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, sizeof values));
  std::shared_ptr<float> owner(static_cast<float*>(memory), cudaFree);
  check(cudaMemcpy(memory, values.data(), sizeof values, cudaMemcpyHostToDevice));
  return owner;
}

void plan_for(const ck::DeviceProfile& card) {
  ck::Graph graph;
  const ck::Value a = graph.input("a", {2, 3});
  const ck::Value b = graph.input("b", {3, 2});
  graph.output("c", graph.matmul(a, b));

  const ck::Report report = ck::explain(card, graph);
  require(!report.failure && !report.steps.empty(), report.text());
  std::cout << "planned for " << report.device << " with cuDNN " << report.cudnn_version << '\n';
}

void run_route_of(const ck::DeviceProfile& card) {
  const auto a = upload<6>({1, 2, 3, 4, 5, 6});
  const auto b = upload<6>({7, 8, 9, 10, 11, 12});
  const auto c = upload<4>({-1, -1, -1, -1});

  ck::Context context;
  ck::matmul(context, ck::view(a.get(), {2, 3}), ck::view(b.get(), {3, 2}),
             ck::view(c.get(), {2, 2}), ck::Policy{}.route_for(card));
  context.synchronize();

  std::array<float, 4> result{};
  check(cudaMemcpy(result.data(), c.get(), sizeof result, cudaMemcpyDeviceToHost));
  const std::array<float, 4> expected{58, 64, 139, 154};
  for (std::size_t i = 0; i < result.size(); ++i) {
    const float error = result[i] - expected[i];
    require(error * error < 1e-6F, "element " + std::to_string(i) + " is wrong");
  }
  std::cout << "ran that route on the GPU, and the result is right\n";
}

// Catching by type across the library's boundary needs its type information to be exported.
void catch_an_error() {
  try {
    ck::DeviceProfile::named("no such card");
  } catch (const ck::Error& error) {
    require(error.kind() == ck::ErrorKind::invalid_problem, error.what());
    return;
  }
  require(false, "an unknown card was accepted");
}

}  // namespace

int main() try {
  catch_an_error();
  const ck::DeviceProfile v100 = ck::DeviceProfile::named("v100");
  plan_for(v100);
  if (ck::gpu_present()) {
    run_route_of(v100);
  } else {
    std::cout << "no GPU is present, so the route was not run\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
