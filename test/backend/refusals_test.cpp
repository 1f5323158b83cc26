// The errors of the builders for norms, attention and the rarer operations.
#include <doctest/doctest.h>

#include "backend/catalogue.hpp"
#include "backend/problems.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {

namespace {

using test::graph_of;
using test::tensor;
constexpr DataType int32 = DataType::int32;

template <class Builder>
void refused(const Builder& builder, std::initializer_list<std::string> words,
             int line = __builtin_LINE()) {
  test::expect_error(
      ErrorKind::invalid_problem, words, [&] { return builder.build(); }, __FILE__, line);
}

TEST_CASE("attention says what does not fit") {
  const test::AttentionTensors t({2, 4, 16, 32}, {2, 2, 24, 32});
  const Tensor lengths = tensor("lengths", {2, 1, 1, 1}, int32);
  const Tensor table = tensor("table", {2, 1, 3, 1}, int32);
  refused(AttentionBuilder::forward(t.q, t.k.transposed(), t.v, t.o), {"looks transposed"});
  refused(AttentionBuilder::forward(t.q, tensor("k", {2, 3, 24, 32}, f16), t.v, t.o),
          {"3 heads", "must divide the 4"});
  refused(AttentionBuilder::forward(t.q, tensor("k", t.k.dims()), t.v, t.o),
          {"f16", "f32", "one type"});
  refused(AttentionBuilder::forward(t.q, t.k, t.v, t.gradients.dk),
          {"should have the sizes [2,4,16,32]"});
  refused(t.forward().window(4), {"Call causal too"});
  refused(t.forward().causal().window(0), {"window", "not 0"});
  refused(t.forward().bias(tensor("bias", {2, 4, 24, 16}, f16)), {"bias", "[2,4,16,24]"});
  refused(t.forward().lengths(lengths, tensor("keys", {2, 1, 1, 1})), {"keys", "int32"});
  refused(t.forward().dropout(1, lengths, lengths), {"less than 1"});
  refused(t.forward().paged(table, table), {"pages need lengths"});
  refused(t.backward().bias_gradient(tensor("dbias", {2, 4, 16, 24}, f16)), {"with a bias"});
}

TEST_CASE("a kernel cache is refused for attention, and for a second pattern") {
  const DeviceProfile card = DeviceProfile::named("a100");
  const KernelCache cache;
  const test::AttentionTensors t({2, 4, 16, 32}, {2, 2, 24, 32});
  refused(OperationGraphBuilder(card).add(t.forward().build()).kernel_cache(cache),
          {"wrong attention", "AttentionBuilder::lengths"});
  test::expect_error(ErrorKind::invalid_use, {"nothing to save"}, [&] { return cache.json(); });
  const OperationGraph first =
      OperationGraphBuilder(card)
          .add(MatmulBuilder(t.q, t.gradients.dq.transposed(), tensor("c", {2, 4, 16, 16}, f16))
                   .build())
          .kernel_cache(cache)
          .build();
  test::expect_error(ErrorKind::invalid_use, {"a cache of its own"}, [&] {
    return OperationGraphBuilder(card)
        .add(test::SmallConv().on(card).operations())
        .kernel_cache(cache)
        .build();
  });
  refused(OperationGraphBuilder(card).add(first.operations()).sm_count(0), {"sm_count", "not 0"});
}

TEST_CASE("a norm says what does not fit") {
  const Tensor x = tensor("x", {4, 6, 5}, f16);
  const Tensor y = tensor("y", {4, 6, 5}, f16);
  const Tensor scale = tensor("scale", {1, 1, 5}, f16);
  const Tensor row = tensor("row", {4, 6, 1});
  const NormBuilder layer = NormBuilder::inference(NormMode::layer, x, y);
  refused(layer, {"which axes", "Give a scale"});
  refused(NormBuilder(layer).scale(tensor("scale", {1, 5}, f16)), {"rank 2", "needs 3"});
  refused(NormBuilder(layer).scale(scale).epsilon(-1), {"epsilon", "-1"});
  refused(NormBuilder(layer).scale(scale).mean(row), {"keeps no statistics"});
  refused(NormBuilder::training(NormMode::layer, x, y).scale(scale),
          {"mean and inverse_variance", "[4,6,1]"});
  refused(NormBuilder::training(NormMode::rms, x, y).scale(scale).mean(row), {"no mean"});
  refused(
      NormBuilder::training(NormMode::rms, x, y).inverse_variance(tensor("row", {4, 6, 1}, f16)),
      {"f16", "Make it f32"});
  refused(NormBuilder::inference(NormMode::group, x, y).groups(4),
          {"6 channels", "4 equal groups"});
  refused(NormBackwardBuilder(NormMode::batch, y, x, row), {"row [4,6,1]", "[4,6,5]"});
}

TEST_CASE("the other builders say what does not fit") {
  const Tensor x = tensor("x", {1, 8, 4, 4});
  const Tensor y = tensor("y", {1, 8, 4, 5});
  refused(ReshapeBuilder(x, y), {"128 elements", "160"});
  refused(ConcatBuilder({x, y}, 1, y), {"x [1,8,4,4]", "y [1,8,4,5]"});
  refused(ConcatBuilder({x}, 1, x).in_place(1), {"count from 0"});
  refused(RandomBuilder::bernoulli(2, y), {"from 0 to 1"});
  refused(RandomBuilder::uniform(2, 1, y), {"minimum"});
  refused(ResampleBuilder::forward(ResampleMode::bilinear, x, y), {"[1,8,8,8]"});
  refused(SignalBuilder::wait(y, 1, x, x), {"the flag"});
  refused(BandMatrixBuilder::expand(x, y, {-1, 0}, 3), {"negative"});
  refused(BlockScaleBuilder::dequantize(x, y, {2}, x), {"[1,8,4,2]"});
  refused(GroupedMatmulBuilder(x, x, x, y), {"rank 4", "needs 3"});
  refused(PoolBuilder::forward(x, x, {PoolMode::average, 1}).indices(x), {"only a max pooling"});
  refused(TensorBuilder("t", f16, x.dims()).ragged(y), {"[2,1,1,1]", "int32 or int64"});
  refused(TensorBuilder("t", f16, x.dims()).make_virtual().in_workspace(), {"two places"});
}

TEST_CASE("with no engine, the error names the architecture that has one") {
  const DeviceProfile v100 = DeviceProfile::named("v100");
  const test::AttentionTensors t({2, 4, 16, 32}, {2, 2, 24, 32});
  const auto no_engine = [&](const test::Operations& operations,
                             std::initializer_list<std::string> words) {
    test::expect_error(ErrorKind::no_route, words,
                       [&] { return first_plan(graph_of(v100, operations)); });
  };
  no_engine(t.forward().build(), {"attention from Ampere", "sm_70", "takes this same graph"});
  const Tensor seed = tensor("seed", {1, 1, 1, 1}, DataType::int64);
  no_engine(t.forward().dropout(0.1, seed, seed).build(), {"Ampere", "differ from cuDNN's"});
  const Tensor a = tensor("a", {1, 32, 32}, DataType::fp8_e4m3);
  no_engine({MatmulBuilder(a, a.transposed(), tensor("c", a.dims())).build()}, {"FP8 from Ada"});
}

TEST_CASE("a Tensor wraps a raw descriptor, and reads what it says") {
  const Tensor made =
      TensorBuilder("made", bf16, {2, 8, 3, 5}).layout(channels_last).alignment(8).id(7).build();
  for (const Tensor& wrapped :
       {Tensor::wrap("x", made.descriptor(), 8), Tensor::wrap("x", made.raw(), 8)}) {
    CHECK(wrapped.name() == "x");
    CHECK(wrapped.type() == bf16);
    CHECK(wrapped.dims() == made.dims());
    CHECK(wrapped.strides() == made.strides());
    CHECK(wrapped.alignment() == 8);
    CHECK(wrapped.id() == 7);
  }
  CHECK(Tensor::wrap("x", test::by_value("s", 3).descriptor()).residence() == Residence::by_value);
  test::expect_error(ErrorKind::invalid_problem, {"MATMUL"},
                     [] { return Tensor::wrap("x", Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)); });
}

TEST_CASE("a plan's JSON is taken only by an equal graph") {
  const DeviceProfile card = DeviceProfile::named("a100");
  const ExecutionPlan plan = first_plan(test::SmallConv().on(card));
  CHECK(plan_from_json(test::SmallConv().on(card), plan.json()).config().engine().index() ==
        plan.config().engine().index());
  const auto refuses = [&](const OperationGraph& graph, const std::string& json, const char* word) {
    test::expect_error(ErrorKind::invalid_use, {word}, [&] { return plan_from_json(graph, json); });
  };
  refuses(test::SmallConv(f16).on(card), plan.json(), "other operations");
  refuses(test::SmallConv().on(DeviceProfile::named("t4")), plan.json(), "sm_80");
  refuses(test::SmallConv().on(card), plan.json().substr(0, 40),
          "not what ExecutionPlan::json gives");
}

}  // namespace

}  // namespace cudnnkit::backend
