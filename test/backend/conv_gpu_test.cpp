#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "support/runner.hpp"

namespace cudnnkit::backend {
namespace {

using test::input_like;

struct Problem {
  Dims x{2, 8, 9, 10};
  Dims w{16, 8, 3, 3};
  Conv conv = Conv{}.padding(1);
  DataType type = f32;
  Layout layout = packed;
  double alpha = 1;
  double beta = 0;
};

void check(const Handle& handle, OperationKind kind, const Problem& p) {
  const Tensor x = test::tensor("x", p.x, p.type, p.layout);
  const Tensor w = test::tensor("w", p.w, p.type, p.layout);
  const Tensor y = test::tensor("y", detail::resolve_conv("conv", {"x", p.x}, {"w", p.w}, p.conv).y,
                                p.type, p.layout);
  INFO(detail::cat(detail::name_of(kind), " ", p.type, " x ", p.x, " strides ", x.strides(), " w ",
                   p.w, " alpha ", p.alpha, " beta ", p.beta));

  Graph twin(p.type);
  const auto finish = [&](ConvBuilder builder, const Tensor& output, const Value& result) {
    if (p.beta == 0) {
      test::output_like(twin, output, twin.mul(result, twin.literal(p.alpha)));
    } else {
      twin.accumulate(input_like(twin, output), result, p.alpha, p.beta);
    }
    test::expect_right(test::graph_of(handle, {builder.alpha(p.alpha).beta(p.beta).build()}), twin);
  };
  if (kind == OperationKind::conv) {
    finish(ConvBuilder::forward(x, w, y, p.conv), y,
           twin.conv(input_like(twin, x), input_like(twin, w), p.conv));
  } else if (kind == OperationKind::dgrad) {
    finish(ConvBuilder::dgrad(y, w, x, p.conv), x,
           twin.dgrad(input_like(twin, y), input_like(twin, w), p.x, p.conv));
  } else {
    finish(ConvBuilder::wgrad(x, y, w, p.conv), w,
           twin.wgrad(input_like(twin, x), input_like(twin, y), p.w, p.conv));
  }
}

void check_all_three(const Problem& problem) {
  const Handle handle;
  for (const auto kind : {OperationKind::conv, OperationKind::dgrad, OperationKind::wgrad}) {
    CHECK_NOTHROW(check(handle, kind, problem));
  }
}

TEST_CASE("convolutions in four types and two layouts") {
  for (const DataType type : {f16, bf16, f32, f64}) {
    if (type == bf16 && !test::has_ampere(Handle())) {
      test::report_skipped("convolutions in bf16 need Ampere");
      continue;
    }
    for (const Layout& layout : {packed, channels_last}) {
      Problem problem;
      problem.type = type;
      problem.layout = layout;
      check_all_three(problem);
    }
  }
}

TEST_CASE("convolutions in one dimension") {
  check_all_three({{2, 8, 21}, {16, 8, 5}, Conv{}.padding(2).stride(2)});
}

TEST_CASE("convolutions in three dimensions") {
  check_all_three({{2, 8, 5, 6, 7}, {8, 8, 3, 2, 3}, Conv{}.padding({1, 0, 1})});
}

TEST_CASE("grouped and depthwise convolutions") {
  check_all_three({{2, 8, 9, 10}, {12, 2, 3, 3}, Conv{}.groups(4)});
  check_all_three({{2, 8, 9, 10}, {8, 1, 3, 3}, Conv{}.groups(8).padding(1)});
}

TEST_CASE("convolutions with a stride and a dilation for each dimension") {
  check_all_three({{2, 8, 11, 12}, {16, 8, 3, 2}, Conv{}.stride({2, 1}).dilation({1, 3})});
}

TEST_CASE("true convolutions") {
  check_all_three({{2, 8, 9, 10}, {16, 8, 3, 2}, Conv{}.mode(ConvMode::convolution)});
}

TEST_CASE("convolutions with unequal padding") {
  check_all_three({{2, 16, 9, 10},
                   {16, 16, 3, 3},
                   Conv{}.padding({0, 1}).post_padding({1, 2}),
                   f16,
                   channels_last});
}

TEST_CASE("convolutions with alpha and beta") {
  for (const DataType type : {f32, f64}) {
    for (const double beta : {0.0, -0.75}) {
      Problem problem;
      problem.type = type;
      problem.alpha = 0.3;
      problem.beta = beta;
      check_all_three(problem);
    }
  }
}

}  // namespace
}  // namespace cudnnkit::backend
