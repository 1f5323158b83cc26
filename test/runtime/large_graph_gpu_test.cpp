#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>

#include "core/text.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::expect_error;

// total += factor * (x + k * k), and y is the same sum.
Graph sums() {
  Graph g;
  const Value x = g.input("x", {4});
  const Value k = g.constant("k", {4});
  const Value sum = g.mul(g.add(x, g.mul(k, k)), g.scalar("factor"));
  g.accumulate(g.input("total", {4}), sum, 1, 1);
  g.output("y", sum);
  return g;
}

struct Sums {
  Context context;
  Plan plan = compile(context, sums());
  Buffer x{Floats{1, 2, 3, 4}};
  Buffer k{Floats{1, 1, 2, 2}};
  Buffer total{Floats{0, 0, 0, 0}};
  Buffer y{4};
  std::vector<Binding> bindings{
      {"x", x.data()}, {"k", k.data()}, {"factor", 2}, {"total", total.data()}, {"y", y.data()}};
};

TEST_CASE_FIXTURE(Sums,
                  "a plan lists its tensors, and binds them by name after its graph is gone") {
  using Use = PlanTensor::Use;
  std::vector<std::pair<std::string, Use>> listed;
  for (const PlanTensor& tensor : plan.tensors()) listed.emplace_back(tensor.name, tensor.use);
  CHECK(listed == decltype(listed){{"x", Use::input},
                                   {"k", Use::constant},
                                   {"factor", Use::scalar},
                                   {"total", Use::updated},
                                   {"y", Use::output}});
  CHECK(plan.tensors().back().bytes == 16);
  CHECK(plan.tensors().back().dims == Dims{4});

  plan.run(context, bindings);
  CHECK(y.read() == Floats{4, 6, 14, 16});
  expect_error(ErrorKind::invalid_binding, {"totl", "total"}, [&] {
    plan.run(context, {{"totl", total.data()}});
  });
  expect_error(ErrorKind::invalid_binding, {"x [4]", "twice"}, [&] {
    plan.run(context, {{"x", x.data()}, {"x", x.data()}});
  });
}

TEST_CASE_FIXTURE(Sums, "a profile is one run, with a time for each step that ran") {
  const Report first = plan.profile(context, bindings);
  const Constants loaded = plan.load(context, {{"k", k.data()}});
  bindings.erase(bindings.begin() + 1);
  const Report second = plan.profile(context, loaded, bindings);
  CHECK(total.read() == Floats{8, 12, 28, 32});
  REQUIRE(first.steps.size() == 2);
  CHECK(first.steps[0].microseconds.has_value());
  CHECK_FALSE(second.steps[0].microseconds.has_value());
  CHECK(second.steps[1].microseconds.has_value());
  CHECK(second.json().find("microseconds") != std::string::npos);
  CHECK_FALSE(plan.report().steps[1].microseconds.has_value());
}

TEST_CASE("equal layers are tuned once, and all take the result") {
  const auto layers = [](int count) {
    Graph g(f16);
    for (int i = 0; i < count; ++i) {
      const Value x = g.input(cat("x", i), {4, 32, 14, 14}, channels_last);
      g.output(cat("y", i), g.conv(x, g.input(cat("w", i), {32, 32, 3, 3}, channels_last)),
               channels_last);
    }
    return g;
  };
  std::vector<std::string> timed;
  const auto note = [&](const TuningProgress& progress) { timed.push_back(progress.candidate); };
  Context context;
  const Plan plan =
      test::checked(context, layers(4), Policy{}.tune({std::chrono::seconds(1), note}));
  REQUIRE_FALSE(timed.empty());
  CHECK(std::count(timed.begin(), timed.end(), timed.front()) == 1);
  const std::vector<Report::Step>& steps = plan.report().steps;
  REQUIRE(steps.size() % 4 == 0);
  for (std::size_t i = steps.size() / 4; i < steps.size(); ++i)
    CHECK(steps[i].knobs == steps[i - steps.size() / 4].knobs);
}

TEST_CASE("the one-call functions take a bare {} as a policy, alone or before a blend") {
  Context context;
  const Buffer a{Floats{1, 2, 3, 4}};
  const Buffer c{4};
  const View operand = view(a.data(), {2, 2});
  matmul(context, operand, operand, view(c.data(), {2, 2}), {});
  matmul(context, operand, operand, view(c.data(), {2, 2}), {}, Blend{2, 1});
  CHECK(c.read() == Floats{21, 30, 45, 66});
}

}  // namespace
}  // namespace cudnnkit::detail
