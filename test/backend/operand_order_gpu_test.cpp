// Every pointwise mode after every product, with the product in each operand position, on every
// engine that the rules allow. Engines tend to assume that the product comes first.
#include <doctest/doctest.h>

#include <cstdio>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "engines/engine_search.hpp"
#include "support/runner.hpp"

namespace cudnnkit::backend {
namespace {

using detail::cat;
using test::input_like;

struct Product {
  OperationKind kind;
  DataType type;
  std::int64_t groups = 1;
};

// One fusion by the builders, with its twin and a plan for each engine.
class Fusion {
 public:
  Fusion(const Product& product, PointwiseMode mode, std::size_t position)
      : product_(product),
        op_(Pointwise(mode).axis(mode == PointwiseMode::index ? 1 : 0)),
        position_(position),
        twin_(product.type) {}

  void plan(const Handle& handle) {
    const OperationGraph graph = test::graph_of(handle, operations());
    detail::EngineRequest request{Policy{}.precision(Precision::tf32)};
    request.deviations = detail::Deviations::refused;
    while (const auto plan = detail::EngineSearch(graph, request).next()) {
      plans_.push_back(*plan);
      request.policy.ban({product_.kind, plan->config().engine().index()});
    }
  }

  // Returns how many engines ran.
  std::size_t check() const {
    for (const ExecutionPlan& plan : plans_) {
      const detail::Verdict verdict = verdict_on_f16_values(plan);
      CHECK_MESSAGE(verdict.passed(),
                    cat(detail::name_of(op_.mode()), "@", position_ + 1, " on engine ",
                        plan.config().engine().index(), ": ", verdict.message));
    }
    return plans_.size();
  }

 private:
  struct Operand {
    Tensor tensor;
    Value value;
  };

  // TF32 holds such inputs exactly, so its rounding cannot carry a sum across a pole of the mode.
  detail::Verdict verdict_on_f16_values(const ExecutionPlan& plan) const {
    detail::CheckOptions options{Precision::tf32};
    options.filling.rounded_to = f16;
    return test::verdict_of(plan, twin_, options);
  }

  Layout layout() const { return product_.kind == OperationKind::matmul ? packed : channels_last; }
  Operand input(const std::string& name, const Dims& dims) {
    const Tensor tensor = test::tensor(name, dims, product_.type, layout());
    return {tensor, input_like(twin_, tensor)};
  }
  Operand intermediate(const std::string& name, const Value& value) const {
    return {TensorBuilder(name, f32, value.dims()).layout(layout()).make_virtual().build(), value};
  }

  // The sizes of the result differ from those of both inputs, so that a mixed-up stride shows.
  Operand add_product(std::vector<Operation>& operations) {
    if (product_.kind == OperationKind::matmul) {
      const Operand a = input("a", {2, 24, 32});
      const Operand b = input("b", {2, 32, 40});
      Operand c = intermediate("product", twin_.matmul(a.value, b.value));
      operations.push_back(MatmulBuilder(a.tensor, b.tensor, c.tensor).build());
      return c;
    }
    const Conv conv = Conv{}
                          .groups(product_.groups)
                          .stride(product_.kind == OperationKind::conv ? 2 : 1)
                          .padding({2, 0});
    const Dims x{2, 16, 12, 12};
    const Dims w{16, 16 / product_.groups, 3, 3};
    const Dims y = detail::resolve_conv("conv", {"x", x}, {"w", w}, conv).y;
    const bool dgrad = product_.kind == OperationKind::dgrad;
    const bool wgrad = product_.kind == OperationKind::wgrad;
    const Operand a = input("a", dgrad ? y : x);
    const Operand b = input("b", wgrad ? y : w);
    Operand c = intermediate("product", dgrad   ? twin_.dgrad(a.value, b.value, x, conv)
                                        : wgrad ? twin_.wgrad(a.value, b.value, w, conv)
                                                : twin_.conv(a.value, b.value, conv));
    const ConvBuilder builder = dgrad   ? ConvBuilder::dgrad(a.tensor, b.tensor, c.tensor, conv)
                                : wgrad ? ConvBuilder::wgrad(a.tensor, b.tensor, c.tensor, conv)
                                        : ConvBuilder::forward(a.tensor, b.tensor, c.tensor, conv);
    operations.push_back(builder.build());
    return c;
  }

  std::vector<Operation> operations() {
    std::vector<Operation> operations;
    const Operand product = add_product(operations);
    std::vector<Tensor> tensors;
    std::vector<Value> values;
    for (std::size_t i = 0; i < detail::operand_count(op_.mode()); ++i) {
      Operand operand = i == position_ ? product : input(cat("other", i), product.value.dims());
      if (i == 2) {  // The builder asks for a whole number as the condition of `select`.
        const Operand whole =
            intermediate("condition", twin_.pointwise(PointwiseMode::ceil, operand.value));
        operations.push_back(
            PointwiseBuilder(PointwiseMode::ceil, {operand.tensor}, whole.tensor).build());
        operand = whole;
      }
      tensors.push_back(operand.tensor);
      values.push_back(operand.value);
    }
    const Tensor y = test::tensor("y", product.value.dims(), product_.type, layout());
    test::output_like(twin_, y, test::pointwise_of(twin_, op_, values));
    operations.push_back(PointwiseBuilder(op_, tensors, y).build());
    return operations;
  }

  Product product_;
  Pointwise op_;
  std::size_t position_;
  Graph twin_;
  std::vector<ExecutionPlan> plans_;
};

void sweep(const Product& product) {
  std::vector<Fusion> fusions;
  for (const PointwiseMode mode : detail::enumerators<PointwiseMode>()) {
    for (std::size_t position = 0; position < detail::operand_count(mode); ++position) {
      fusions.emplace_back(product, mode, position);
    }
  }
  test::plan_side_by_side(fusions);
  std::size_t runs = 0;
  for (const Fusion& fusion : fusions) runs += fusion.check();
  // Older cards have engines for only some of the products and types.
  if (test::has_ampere(Handle())) CHECK(runs >= fusions.size() / 2);
  if (runs == 0) test::report_skipped(cat("no engine fuses this ", detail::name_of(product.kind)));
  std::printf("%s\n", cat(detail::name_of(product.kind), " in ", product.type, " and ",
                          product.groups, " groups: ", fusions.size(), " fusions, ", runs, " runs")
                          .c_str());
}

TEST_CASE("conv in f16") { sweep({OperationKind::conv, f16}); }
TEST_CASE("conv in f32") { sweep({OperationKind::conv, f32}); }
TEST_CASE("depthwise conv in f16") { sweep({OperationKind::conv, f16, 16}); }
TEST_CASE("depthwise conv in f32") { sweep({OperationKind::conv, f32, 16}); }
TEST_CASE("dgrad in f16") { sweep({OperationKind::dgrad, f16}); }
TEST_CASE("dgrad in f32") { sweep({OperationKind::dgrad, f32}); }
TEST_CASE("wgrad in f16") { sweep({OperationKind::wgrad, f16}); }
TEST_CASE("wgrad in f32") { sweep({OperationKind::wgrad, f32}); }
TEST_CASE("matmul in f16") { sweep({OperationKind::matmul, f16}); }
TEST_CASE("matmul in f32") { sweep({OperationKind::matmul, f32}); }

}  // namespace
}  // namespace cudnnkit::backend
