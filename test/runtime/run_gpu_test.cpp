#include <doctest/doctest.h>

#include <array>
#include <cudnnkit/cudnnkit.hpp>

#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::expect_error;
constexpr ErrorKind invalid_binding = ErrorKind::invalid_binding;

struct Scaling {
  Graph graph;
  Value x = graph.input("x", {4});
  Value factor = graph.scalar("factor");
  Value product = graph.mul(x, factor);
  Value y = graph.output("y", product);
  Context context;
  Plan plan = compile(context, graph);
  Buffer in{Floats{1, 2, 3, 4, 5, 6, 7, 8}};
  Buffer out{4};
};

TEST_CASE_FIXTURE(Scaling, "a bad binding is named, and the plan still runs afterwards") {
  const auto refused = [&](std::initializer_list<std::string> words,
                           const std::vector<Binding>& bindings) {
    expect_error(invalid_binding, words, [&] { plan.run(context, bindings); });
  };
  alignas(16) std::array<float, 4> host{};
  const float* const read_only = out.data();
  const Binding two{factor, 2.0};
  Graph other;
  refused({"y [4]", "missing"}, {{x, in.data()}, two});
  refused({"x [4]", "twice"}, {{x, in.data()}, {x, in.data()}});
  refused({"x [4]", "null"}, {{x, nullptr}, two, {y, out.data()}});
  refused({"x [4]", "host pointer"}, {{x, host.data()}, two, {y, out.data()}});
  refused({"x [4]", "misaligned", "4 bytes"}, {{x, in.data() + 1}, two, {y, out.data()}});
  refused({"y [4]", "const"}, {{x, in.data()}, two, {y, read_only}});
  refused({"factor", "number"}, {{factor, in.data()}});
  refused({"x [4]", "pointer"}, {{x, 1.0}});
  refused({"intermediate"}, {{product, out.data()}});
  refused({"never assigned"}, {{Value(), in.data()}});
  refused({"another graph"}, {{other.input("x", {4}), in.data()}});

  plan.run(context, {{x, in.data()}, two, {y, out.data()}});
  CHECK(out.read() == Floats{2, 4, 6, 8});
  plan.run(context, {{x, in.data() + 4}, {factor, -1}, {y, out.data()}});
  CHECK(out.read() == Floats{-5, -6, -7, -8});
}

TEST_CASE_FIXTURE(Scaling, "moved-from plans and contexts are refused") {
  const Plan new_plan = std::move(plan);
  expect_error(ErrorKind::invalid_use, {"plan was moved"}, [&] { return plan.report(); });
  Context new_context = std::move(context);
  expect_error(ErrorKind::invalid_use, {"context was moved"}, [&] { new_plan.run(context, {}); });
  new_plan.run(new_context, {{x, in.data()}, {factor, 3.0}, {y, out.data()}});
  CHECK(out.read() == Floats{3, 6, 9, 12});
}

TEST_CASE_FIXTURE(Scaling, "an output may be its input's memory only element for element") {
  plan.run(context, {{x, in.data()}, {factor, 2.0}, {y, in.data()}});
  CHECK(in.read() == Floats{2, 4, 6, 8, 5, 6, 7, 8});
  const View square = view(in.data(), {2, 2});
  expect_error(invalid_binding, {"c [2,2]", "overlaps the input a"}, [&] {
    return matmul(context, square, view(out.data(), {2, 2}), square);
  });
}

TEST_CASE("outputs may interleave in one buffer, but not overlap") {
  Graph g;
  const Storage every_other = Storage(Layout::strided({2})).alignment(4);
  const Value x = g.input("x", {3});
  const Value even = g.output("even", g.relu(x), every_other);
  const Value odd = g.output("odd", g.add(x, x), every_other);
  Context context;
  const Plan plan = compile(context, g);
  const Buffer in(Floats{-1, 2, 3});
  const Buffer out(Floats(8, 9));
  plan.run(context, {{x, in.data()}, {even, out.data()}, {odd, out.data() + 1}});
  CHECK(out.read() == Floats{0, -2, 2, 4, 3, 6, 9, 9});
  expect_error(invalid_binding, {"even", "odd", "both are written"}, [&] {
    plan.run(context, {{x, in.data()}, {even, out.data()}, {odd, out.data() + 2}});
  });
}

TEST_CASE("one call blends with any alpha and beta, and new ones need no new plan") {
  Context context;
  const Buffer a(Floats{1, 2, 3, 4});
  const Buffer c(4);
  const auto blend = [&](Blend factors) {
    matmul(context, view(a.data(), {2, 2}), view(a.data(), {2, 2}).transposed(),
           view(c.data(), {2, 2}), {}, factors);
    return c.read();
  };
  c.spoil();
  CHECK(blend({2, 0}) == Floats{10, 22, 22, 50});
  CHECK(blend({1, 1}) == Floats{15, 33, 33, 75});
  CHECK(blend({-1, 2}) == Floats{25, 55, 55, 125});
  const std::size_t searched = context.cache().statistics().searched;
  CHECK(blend({5, -1}) == Floats{0, 0, 0, 0});
  CHECK(context.cache().statistics().searched == searched);
  expect_error(ErrorKind::invalid_problem, {"c [4,1]", "[2,2]"}, [&] {
    return matmul(context, view(a.data(), {2, 2}), view(a.data(), {2, 2}), view(c.data(), {4, 1}));
  });
}

TEST_CASE("one call applies alpha in f64 where the output is f64") {
  Context context;
  const Buffer a(Floats{3});
  const test::DeviceBuffer<double> c(std::vector<double>{1});
  const View one = view(a.data(), {1, 1});
  matmul(context, one, one, view(c.data(), {1, 1}), {}, {0.1, 2});
  CHECK(c.read()[0] == 9 * 0.1 + 2);
}

TEST_CASE("a misaligned workspace is not told to change a tensor") {
  const Buffer scratch(128);
  const std::string message =
      expect_error(invalid_binding, {"workspace", "256", "cudaMalloc"},
                   [&] { return Context(ContextOptions{}.workspace(scratch.data() + 4, 256)); });
  CHECK(message.find("tensor") == std::string::npos);
}

TEST_CASE("a lent workspace caps what is compiled, and refuses a plan that needs more") {
  Graph g;
  const Value x = g.input("x", {64, 64});
  g.output("y", g.matmul(g.softmax(x, 1), x));
  const Buffer scratch(64);
  Context lean(ContextOptions{}.workspace(scratch.data(), scratch.bytes()));
  expect_error(ErrorKind::no_route, {"workspace cap"}, [&] { return compile(lean, g); });
  Context roomy;
  expect_error(invalid_binding, {"too small", "lent 256"},
               [&] { compile(roomy, g).prepare(lean); });
}

TEST_CASE("a plan or pointer of another device is refused") {
  int devices = 0;
  test::require_cuda(cudaGetDeviceCount(&devices));
  if (devices < 2) return test::report_skipped("needs two GPUs");
  Scaling here;
  test::require_cuda(cudaSetDevice(1));
  Scaling there;
  test::require_cuda(cudaSetDevice(0));
  expect_error(ErrorKind::invalid_use, {"device 0", "device 1"},
               [&] { here.plan.prepare(there.context); });
  expect_error(invalid_binding, {"x [4]", "device 0"}, [&] {
    there.plan.run(there.context,
                   {{there.x, here.in.data()}, {there.factor, 1.0}, {there.y, there.out.data()}});
  });
}

TEST_CASE("the doctor finds nothing wrong") {
  const Diagnosis diagnosis = doctor();
  CHECK_MESSAGE(diagnosis.problems.empty(), diagnosis.text());
  test::expect_words(diagnosis.text(), {"right numbers", "libcudnn"});
}

}  // namespace
}  // namespace cudnnkit::detail
