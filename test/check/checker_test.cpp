// The checker against a plain matmul in host memory, with one fault planted at a time.
#include <cmath>
#include <cstring>

#include "core/footprint.hpp"
#include "core/numbers.hpp"
#include "reference/tf32.hpp"
#include "route_check/replay.hpp"
#include "verdicts.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

struct Matrices {
  float* a;
  float* b;
  float* c;
};
using Fault = void (*)(const Matrices&);
void no_fault(const Matrices&) {}

struct Matmul {
  std::int64_t rows = 40;
  std::int64_t columns = 30;
  std::int64_t depth = 20;
  std::int64_t pitch = 30;
  Precision precision = Precision::exact;  // Of the multiplication itself.
  CheckOptions options;

  float operand(float x) const { return precision == Precision::tf32 ? round_to_tf32(x) : x; }

  void multiply(const Matrices& m) const {
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      const std::int64_t row = i / columns;
      const std::int64_t column = i % columns;
      float sum = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        sum += operand(m.a[row * depth + k]) * operand(m.b[k * columns + column]);
      }
      m.c[row * pitch + column] = sum;
    }
  }

  Verdict check(Fault fault = no_fault) const {
    Graph graph;
    const Value a = graph.input("a", {rows, depth});
    graph.output("c", graph.matmul(a, graph.input("b", {depth, columns})),
                 Layout::strided({pitch, 1}));
    const Launch launch = [&](const std::vector<void*>& pointers, const std::vector<double>&) {
      const Matrices matrices{static_cast<float*>(pointers[0]), static_cast<float*>(pointers[1]),
                              static_cast<float*>(pointers.back())};
      multiply(matrices);
      fault(matrices);
    };
    return check_on_host(data_of(graph), launch, options);
  }
};

Matmul large() { return {1500, 1000, 4, 1000, Precision::exact, {}}; }

// Its first input is longer than the pattern that fills it.
Matmul sampled() {
  Matmul matmul{40'000, 5, 8, 5, Precision::exact, {}};
  matmul.options.dense_elements = 1000;
  return matmul;
}

void poison_element(float& element) { std::memset(&element, poison, sizeof element); }

}  // namespace

TEST_CASE("a right result passes, with its error and limit") {
  const Verdict verdict = Matmul().check();
  expect_pass(verdict);
  CHECK(verdict.limit == 2e-5);
  CHECK(verdict.error > 0);
  CHECK(verdict.error < 1e-6);
  expect_pass(sampled().check());
}

TEST_CASE("one wrong element in a large tensor fails, though the L2 error is within its limit") {
  const Verdict verdict = large().check([](const Matrices& m) { m.c[777'123] += 0.002F; });
  expect_failure(verdict, "c[777,123]: got ");
  CHECK(verdict.error < verdict.limit);
}

TEST_CASE("the limit on L2 error is exact for an ordinary problem") {
  expect_pass(Matmul().check([](const Matrices& m) {
    for (int i = 0; i < 1200; ++i) m.c[i] *= 1 + 1.9e-5F;
  }));
  expect_failure(Matmul().check([](const Matrices& m) {
    for (int i = 0; i < 1200; ++i) m.c[i] *= 1 + 2.1e-5F;
  }),
                 "relative L2 error");
}

TEST_CASE("TF32 passed off as f32 fails") {
  Matmul matmul;
  matmul.precision = Precision::tf32;
  expect_failure(matmul.check(), "relative L2 error");
  matmul.options.allowance = Precision::tf32x3;
  expect_failure(matmul.check(), "relative L2 error");
  matmul.options.allowance = Precision::tf32;
  expect_pass(matmul.check());
}

TEST_CASE("a write outside the output's elements fails") {
  expect_failure(Matmul().check([](const Matrices& m) { m.c[1200] = 0; }), "c was overrun");
  expect_failure(Matmul().check([](const Matrices& m) { m.c[-1] = 0; }), "c was overrun");
  expect_failure(Matmul().check([](const Matrices& m) { m.b[600] = 0; }), "b was overrun");
  expect_failure(Matmul().check([](const Matrices& m) { m.b[7] = 2; }), "input b was changed");
  Matmul padded;
  padded.pitch = 32;
  expect_pass(padded.check());
  expect_failure(padded.check([](const Matrices& m) { m.c[63] = 0; }), "a gap in c");
}

TEST_CASE("an unwritten element or a stray NaN fails") {
  expect_failure(Matmul().check([](const Matrices& m) { poison_element(m.c[31]); }),
                 "c[1,1] was never written");
  expect_failure(Matmul().check([](const Matrices& m) { m.c[31] = NAN; }), "c[1,1]: got ");
  expect_failure(Matmul().check([](const Matrices& m) { m.c[31] = INFINITY; }), "c[1,1]: got ");
}

TEST_CASE("a sample has both ends, and the rest of memory is still inspected") {
  expect_failure(sampled().check([](const Matrices& m) { m.c[0] += 1; }), "c[0,0]");
  expect_failure(sampled().check([](const Matrices& m) { m.c[199'999] += 1; }), "c[39999,4]");
  expect_failure(sampled().check([](const Matrices& m) {
    for (int i = 150'000; i < 150'100; ++i) m.c[i] = 9;
  }),
                 "got 9");
  expect_failure(sampled().check([](const Matrices& m) { poison_element(m.c[123'456]); }),
                 "c[24691,1] was never written");
  expect_failure(sampled().check([](const Matrices& m) { m.c[123'456] = NAN; }), "c[24691,1]");
  expect_failure(sampled().check([](const Matrices& m) { m.a[300'000] = 2; }), "offset 300000");
}

TEST_CASE("an update is checked against the old contents, at the alignment promised") {
  Graph graph(f16);
  const Value state = graph.input("state", {5}, Storage().alignment(4));
  graph.update(state, graph.mul(state, graph.scalar("rate")));
  const auto scaled = [&](int count) {
    const Launch launch = [&](const std::vector<void*>& pointers,
                              const std::vector<double>& scalars) {
      CHECK(alignment_of(address_of(pointers[0])) == 4);
      for (int i = 0; i < count; ++i) {
        void* element = static_cast<std::uint16_t*>(pointers[0]) + i;
        store_number(f16, load_number(f16, element) * scalars[1], element);
      }
    };
    return check_on_host(data_of(graph), launch);
  };
  expect_pass(scaled(5));
  CHECK(scaled(5).limit == 2e-3);
  expect_failure(scaled(0), "state[");
}

}  // namespace cudnnkit::test
