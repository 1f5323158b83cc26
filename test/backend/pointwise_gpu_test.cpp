#include <cstdio>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "support/errors.hpp"
#include "support/runner.hpp"

namespace cudnnkit::backend {
namespace {

using Mode = PointwiseMode;

// A first step that brings random inputs into the mode's domain, or makes ties and zeros common.
std::optional<Mode> preparation(Mode mode, std::size_t operand) {
  if (mode == Mode::log || mode == Mode::sqrt || mode == Mode::rsqrt) return Mode::abs;
  if (mode == Mode::pow && operand == 0) return Mode::abs;
  if (mode >= Mode::equal && mode <= Mode::less_equal) return Mode::floor;
  if (mode == Mode::logical_not || mode == Mode::logical_and || mode == Mode::logical_or) {
    return Mode::relu;
  }
  if (mode == Mode::select && operand == 2) return Mode::ceil;
  return std::nullopt;
}

struct Trial {
  std::string name;
  Pointwise op;
  Graph twin{};
  std::optional<ExecutionPlan> built{};
  std::optional<Error> error{};

  void plan(const Handle& handle) {
    try {
      build(handle);
    } catch (const Error& failure) {
      error = failure;
    }
  }

  void build(const Handle& handle) {
    const Dims dims{8, 16, 32};
    std::vector<Operation> operations;
    std::vector<Tensor> tensors;
    std::vector<Value> values;
    for (std::size_t i = 0; i < detail::operand_count(op.mode()); ++i) {
      tensors.push_back(test::tensor("x" + std::to_string(i), dims));
      values.push_back(test::input_like(twin, tensors[i]));
      if (const auto first = preparation(op.mode(), i)) {
        const Tensor prepared = TensorBuilder("prepared", f32, dims).make_virtual().build();
        operations.push_back(PointwiseBuilder(*first, {tensors[i]}, prepared).build());
        tensors[i] = prepared;
        values[i] = twin.pointwise(*first, values[i]);
      }
    }
    const Tensor y = test::tensor("y", dims);
    test::output_like(twin, y, test::pointwise_of(twin, op, values));
    operations.push_back(PointwiseBuilder(op, tensors, y).build());
    built = first_plan(test::graph_of(handle, operations));
  }
};

void check(const Trial& trial) {
  if (trial.error) {
    // cuDNN has no engine for some modes, and a wrong one for others.
    test::expect_words(trial.error->what(), {"cudnnkit::compile"});
    return test::report_skipped(trial.name + " has no sound engine here");
  }
  const detail::Verdict verdict = detail::check_with_each(
      detail::enumerators<detail::Values>(), {}, [&](const detail::CheckOptions& options) {
        return test::verdict_of(trial.built.value(), trial.twin, options);
      });
  std::printf("%-32s %s, error %.2g\n", trial.name.c_str(), verdict.passed() ? "right" : "WRONG",
              verdict.error);
  CHECK_MESSAGE(verdict.passed(), verdict.message);
}

void check_all(std::vector<Trial>& trials) {
  test::plan_side_by_side(trials);
  for (const Trial& trial : trials) {
    INFO(trial.name);
    CHECK_NOTHROW(check(trial));
  }
}

TEST_CASE("every pointwise mode") {
  std::vector<Trial> trials;
  for (const std::string& name : detail::names_of(Mode{})) {
    const Mode mode = detail::find_named<Mode>(name).value();
    trials.push_back({name, Pointwise(mode).axis(mode == Mode::index ? 1 : 0)});
  }
  check_all(trials);
}

TEST_CASE("the parameters of pointwise modes") {
  std::vector<Trial> trials;
  const auto add = [&](const char* parameter, const Pointwise& op) {
    trials.push_back({detail::name_of(op.mode()) + " with " + parameter, op});
  };
  for (const Mode mode : {Mode::relu, Mode::relu_backward}) {
    add("slope", Pointwise(mode).slope(0.25));
    add("clips", Pointwise(mode).lower_clip(-0.25).upper_clip(0.5));
  }
  for (const Mode mode : {Mode::elu, Mode::elu_backward}) add("alpha", Pointwise(mode).alpha(0.5));
  for (const Mode mode :
       {Mode::softplus, Mode::softplus_backward, Mode::swish, Mode::swish_backward}) {
    add("beta", Pointwise(mode).beta(2));
  }
  add("axis -1", Pointwise(Mode::index).axis(-1));
  check_all(trials);
}

}  // namespace
}  // namespace cudnnkit::backend
