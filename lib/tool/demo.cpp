#include <array>
#include <cmath>
#include <cstring>
#include <cudnnkit/one_call.hpp>

#include "check/judge.hpp"
#include "check/tensors.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "reference/tolerance.hpp"
#include "route_check/replay.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::int64_t rows = 2;
constexpr std::int64_t depth = 3;
constexpr std::int64_t columns = 4;
constexpr std::array<float, rows * depth> a{1, 2, 3, 4, 5, 6};
constexpr std::array<float, columns * depth> b{1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 2, 3};
using Product = std::array<float, rows * columns>;

template <std::size_t Count>
std::string matrix_text(const char* title, const std::array<float, Count>& values,
                        std::size_t width) {
  std::string out = cat(title, "\n");
  for (std::size_t i = 0; i < Count; ++i) {
    const std::string number = cat(static_cast<double>(values[i]));
    out += std::string(number.size() < 6 ? 6 - number.size() : 1, ' ') + number;
    if ((i + 1) % width == 0) out += "\n";
  }
  return out;
}

Product multiply_on_gpu(Workbench& bench, Result& result) {
  Context& context = bench.context();
  Product c{};
  GuardedMemory device_a(MemorySource{}, sizeof a, 16);
  GuardedMemory device_b(MemorySource{}, sizeof b, 16);
  const GuardedMemory device_c(MemorySource{}, sizeof c, 16);
  device_a.repeat(a.data(), sizeof a);
  device_b.repeat(b.data(), sizeof b);
  Policy policy;
  if (bench.profile()) policy.route_for(*bench.profile());

  const Plan plan = matmul(context, View(device_a.data(), f32, {rows, depth}),
                           View(device_b.data(), f32, {columns, depth}).transposed(),
                           View(device_c.data(), f32, {rows, columns}), policy);
  context.synchronize();
  device_c.read(0, c.data(), sizeof c);
  result.report = plan.report();
  result.ran_on = current_card().name;
  return c;
}

Product replay_on_cpu(Workbench& bench, const Case& problem, Result& result) {
  const Route route = Workbench::plan(bench.target("v100"), problem, result);
  const TestTensors tensors(data_of(problem.graph), on_host, 1);
  std::memcpy(tensors.pointers()[0], a.data(), sizeof a);
  std::memcpy(tensors.pointers()[1], b.data(), sizeof b);
  result.message = replay(route, tensors);
  result.ran_on = "the CPU, as a replay of the route";
  Product c{};
  std::memcpy(c.data(), tensors.pointers().back(), sizeof c);
  return c;
}

Verdict compare_with_loops(const Product& c) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < c.size(); ++i) {
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += a[i / columns * depth + k] * b[i % columns * depth + k];
    }
    difference += (c[i] - sum) * (c[i] - sum);
    size += sum * sum;
  }
  const double error = std::sqrt(difference / size);
  const double limit = error_limit(f32);
  if (error <= limit) return {Verdict::Outcome::passed, error, limit, {}};
  return {Verdict::Outcome::failed, error, limit, "c differs from what plain loops give."};
}

}  // namespace

void demo_case(Workbench& bench, const Case& problem, Result& result) {
  const Product c =
      gpu_present() ? multiply_on_gpu(bench, result) : replay_on_cpu(bench, problem, result);
  result.values.assign(c.begin(), c.end());
  result.listing = cat(matrix_text("a, 2x3:", a, depth), matrix_text("b, 4x3:", b, depth),
                       matrix_text("c = a times b transposed, 2x4:", c, columns), "\n");
  const bool replay_fault = !result.message.empty();
  result.take(replay_fault ? failure(result.message) : compare_with_loops(c));
}

}  // namespace cudnnkit::detail
