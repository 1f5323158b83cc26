#include <cmath>
#include <cudnnkit/one_call.hpp>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "support/errors.hpp"
#include "support/runner.hpp"

namespace cudnnkit::backend {
namespace {

using test::DeviceBuffer;
using test::graph_of;
using test::input_like;
using test::tensor;

// Two 8x2x2 operands and their product as PyTorch printed it, to four decimals.
struct KnownMatmul {
  void expect_product() const {
    const std::vector<float> expected{0.1744F, 0.1999F, 0.1331F, 0.1592F, 0.4736F, 0.0437F, 0.1395F,
                                      0.0674F, 0.1393F, 0.7722F, 0.3595F, 0.6762F, 0.5717F, 0.5983F,
                                      0.4846F, 0.5307F, 0.0819F, 0.29F,   0.071F,  0.4832F, 0.8421F,
                                      0.5153F, 0.9613F, 0.5992F, 0.2285F, 0.0723F, 0.5874F, 0.1948F,
                                      0.2763F, 1.3362F, 0.1971F, 0.9991F};
    const std::vector<float> result = c.read();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK_MESSAGE(std::fabs(result[i] - expected[i]) <= 2e-4, "element ", i, " is ", result[i]);
    }
  }

  DeviceBuffer<> a{std::vector<float>{0.178F,  0.2388F, 0.1507F, 0.149F,  0.4671F, 0.0749F, 0.0233F,
                                      0.8508F, 0.14F,   0.85F,   0.5346F, 0.4268F, 0.8869F, 0.1096F,
                                      0.7395F, 0.8337F, 0.8988F, 0.0331F, 0.5237F, 0.4365F, 0.129F,
                                      0.8415F, 0.412F,  0.8382F, 0.2308F, 0.2783F, 0.688F,  0.5639F,
                                      0.7866F, 0.7133F, 0.9002F, 0.1314F}};
  DeviceBuffer<> b{std::vector<float>{0.613F,  0.8714F, 0.2734F, 0.1876F, 0.992F,  0.0813F, 0.1368F,
                                      0.0769F, 0.6237F, 0.6213F, 0.0611F, 0.8062F, 0.6433F, 0.6694F,
                                      0.0106F, 0.0428F, 0.089F,  0.2948F, 0.0557F, 0.7533F, 0.4321F,
                                      0.3028F, 0.9345F, 0.566F,  0.5646F, 0.2192F, 0.3528F, 0.078F,
                                      0.1936F, 0.9967F, 0.1739F, 0.7742F}};
  DeviceBuffer<> c{std::vector<float>(32, NAN)};
};

TEST_CASE("matmul in f16, bf16 and TF32, plain and transposed") {
  const Handle handle;
  for (const DataType type : {f16, bf16, f32}) {
    for (const Layout& layout : {packed, transposed}) {
      INFO(detail::name_of(type));
      const Tensor a = tensor("a", {3, 64, 96}, type);
      const Tensor b = tensor("b", {3, 96, 128}, type, layout);
      const Tensor c = tensor("c", {3, 64, 128}, type);
      Graph twin(type);
      test::output_like(twin, c, twin.matmul(input_like(twin, a), input_like(twin, b)));
      test::expect_right(graph_of(handle, {MatmulBuilder(a, b, c).build()}), twin,
                         Policy{}.precision(type == f32 ? Precision::tf32 : Precision::exact));
    }
  }
}

TEST_CASE("an exact f32 matmul is true f32 or refused, and never rounded") {
  const Handle handle;
  const Tensor a = tensor("a", {1, 128, 128});
  const Tensor b = tensor("b", a.dims());
  const Tensor c = tensor("c", a.dims());
  const OperationGraph graph = graph_of(handle, {MatmulBuilder(a, b, c).build()});
  if (test::has_ampere(handle)) {
    test::expect_error(ErrorKind::no_route, {"f16", "cudnnkit::compile"},
                       [&] { first_plan(graph); });
    return;
  }
  Graph twin;
  test::output_like(twin, c, twin.matmul(input_like(twin, a), input_like(twin, b)));
  test::expect_right(graph, twin);
}

TEST_CASE_FIXTURE(KnownMatmul, "the known matmul as a grouped 1x1 convolution") {
  const Handle handle;
  const Tensor x = tensor("b", {1, 16, 1, 2});
  const Tensor w = tensor("a", {16, 2, 1, 1});
  const Tensor y = tensor("c", {1, 16, 1, 2});
  const ExecutionPlan plan =
      first_plan(graph_of(handle, {ConvBuilder::forward(x, w, y, Conv{}.groups(8)).build()}));
  const DeviceBuffer<char> workspace(plan.workspace_size());
  execute(handle, VariantPackBuilder(plan)
                      .bind(x, b.data())
                      .bind(w, a.data())
                      .bind(y, c.data())
                      .workspace(workspace.data(), workspace.bytes())
                      .build());
  expect_product();
}

TEST_CASE_FIXTURE(KnownMatmul, "the known matmul in one call, on this card's route and a V100's") {
  Context context;
  const Dims dims{8, 2, 2};
  for (const Policy& policy : {Policy{}, Policy{}.route_for(DeviceProfile::named("v100"))}) {
    c.spoil();
    const Plan plan =
        matmul(context, view(a.data(), dims), view(b.data(), dims), view(c.data(), dims), policy);
    INFO(plan.report().text());

    expect_product();
  }
}

TEST_CASE("a fusion passes virtual tensors on, and takes a number by value") {
  const Tensor a = tensor("a", {1, 64, 64}, f16);
  const Tensor b = tensor("b", {1, 64, 128}, f16, transposed);
  const Tensor c = tensor("c", {1, 64, 128}, f16);
  const Tensor factor = TensorBuilder("factor", f32, {1, 1, 1}).by_value().build();
  const Tensor product = TensorBuilder("product", f32, c.dims()).make_virtual().build();
  Graph twin(f16);
  const Value result = twin.matmul(input_like(twin, a), input_like(twin, b));
  test::output_like(twin, c, twin.mul(result, twin.scalar("factor")));
  test::expect_right(
      graph_of(Handle(), {MatmulBuilder(a, b, product).build(),
                          PointwiseBuilder(PointwiseMode::mul, {product, factor}, c).build()}),
      twin);
}

}  // namespace
}  // namespace cudnnkit::backend
