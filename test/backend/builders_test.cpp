#include <set>

#include "backend/problems.hpp"
#include "backend/to_cudnn.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {
namespace {

using test::tensor;

template <class Builder>
void refused(const Builder& builder, std::initializer_list<std::string> words,
             int line = __builtin_LINE()) {
  test::expect_error(
      ErrorKind::invalid_problem, words, [&] { return builder.build(); }, __FILE__, line);
}

OperationGraphBuilder empty_graph() { return OperationGraphBuilder(DeviceProfile::named("a100")); }

Operation relu(const Tensor& x, const Tensor& y) {
  return PointwiseBuilder(PointwiseMode::relu, {x}, y).build();
}

TEST_CASE("a tensor passes its settings to cuDNN") {
  const Tensor x = TensorBuilder("x", bf16, {2, 3, 4, 5}).layout(channels_last).id(7).build();
  const Descriptor& raw = x.descriptor();
  CHECK(Dims(raw.get_all<std::int64_t>(CUDNN_ATTR_TENSOR_STRIDES)) == Dims{60, 1, 15, 3});
  CHECK(raw.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_BFLOAT16);
  CHECK(raw.get<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID) == 7);
  CHECK(tensor("a", {1, 1}).id() != tensor("a", {1, 1}).id());
}

TEST_CASE("tensors that cuDNN cannot take are refused") {
  refused(TensorBuilder("x", f32, {2, 0}), {"x [2,0]", "empty"});
  refused(TensorBuilder("x", f32, {4}), {"rank from 2 to 8", "sizes of 1"});
  refused(TensorBuilder("x", f32, detail::filled(9, 1)), {"not 9"});
  refused(TensorBuilder("x", f32, {2, 3}).strides({1}), {"tensor x", "2 strides"});
  refused(TensorBuilder("x", f32, {2, 3}).alignment(3), {"alignment 3"});
  refused(TensorBuilder("x", f32, {2, 3}).by_value(), {"by value"});
}

TEST_CASE("matmul refusals") {
  const Tensor a = tensor("A", {1, 2, 3});
  const Tensor b = tensor("B", {1, 3, 4});
  const Tensor c = tensor("C", {1, 2, 4});
  CHECK(MatmulBuilder(a, b, c).build().kind() == OperationKind::matmul);
  refused(MatmulBuilder(a, tensor("B", {1, 4, 3}), c), {"A [1,2,3]", "transpose B"});
  refused(MatmulBuilder(a, b, tensor("C", {1, 2, 5})), {"C [1,2,5]", "[1,2,4]"});
  refused(MatmulBuilder(a, tensor("B", {1, 3, 4}, f16), c), {"is f32", "is f16"});
  refused(MatmulBuilder(a, tensor("B", {3, 4}), c), {"rank 2", "[1,3,4]"});
  refused(MatmulBuilder(a, b, tensor("C", {1, 2, 4}, f32, Layout::strided({8, 1, 1}))),
          {"output C", "overlap"});
}

TEST_CASE("convolution refusals") {
  const Tensor x = tensor("x", {1, 1, 8, 8});
  const Tensor w = tensor("w", {2, 1, 3, 3});
  const Tensor y = tensor("y", {1, 2, 6, 6});
  refused(ConvBuilder::forward(tensor("x", {1, 8, 8, 1}), w, y), {"[1,1,8,8] with channels_last"});
  refused(ConvBuilder::dgrad(y, w, x, Conv{}.padding(1)), {"dgrad", "[1,2,8,8]"});
  refused(ConvBuilder::wgrad(x, tensor("y", y.dims(), f16), w), {"wgrad", "one type"});
  const Tensor fused = TensorBuilder("t", f32, y.dims()).make_virtual().build();
  refused(ConvBuilder::forward(x, w, fused).beta(1), {"beta", "virtual"});
}

TEST_CASE("of the 24 packed orders of a filter, only the two that cuDNN reads are taken") {
  const Tensor x = tensor("x", {1, 3, 8, 8});
  const Tensor y = tensor("y", {1, 2, 5, 4});
  const Dims dims{2, 3, 4, 5};
  Dims order = detail::iota(4);
  do {
    const Tensor w = tensor("w", dims, f32, Layout::strided(detail::strides_in_order(dims, order)));
    for (const ConvBuilder& builder : {ConvBuilder::forward(x, w, y), ConvBuilder::dgrad(y, w, x),
                                       ConvBuilder::wgrad(x, y, w)}) {
      if (order == Dims{0, 1, 2, 3} || order == Dims{0, 2, 3, 1}) {
        CHECK(builder.build().raw() != nullptr);
      } else {
        refused(builder, {"filter w", "misread", "channels_last", "repack"});
      }
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_CASE("each pointwise mode becomes a different one of cuDNN's") {
  const std::size_t count = detail::names_of(PointwiseMode{}).size();
  std::set<cudnnPointwiseMode_t> modes;
  for (std::size_t i = 0; i < count; ++i) {
    const auto mode = static_cast<PointwiseMode>(i);
    std::vector<Tensor> operands;
    while (operands.size() < detail::operand_count(mode))
      operands.push_back(tensor("x", {2, 8, 8}));
    const Operation operation =
        PointwiseBuilder(Pointwise(mode).axis(mode == PointwiseMode::index ? 1 : 0), operands,
                         tensor("y", {2, 8, 8}))
            .build();
    // The catalogue has the mode that only a newer cuDNN knows.
    if (mode != PointwiseMode::floor_mod) CHECK(operation.raw() != nullptr);
    modes.insert(detail::to_cudnn(mode));
  }
  CHECK(modes.size() == count);
}

TEST_CASE("pointwise refusals") {
  const Tensor x = tensor("x", {2, 3, 4});
  const Tensor y = tensor("y", {2, 3, 4});
  constexpr auto add = PointwiseMode::add;
  refused(PointwiseBuilder(add, {x}, y), {"takes 2"});
  refused(PointwiseBuilder(add, {x, tensor("v", {3, 4})}, y), {"v [3,4]", "rank 2"});
  refused(PointwiseBuilder(add, {x, tensor("v", {1, 2, 1})}, y), {"do not broadcast"});
  refused(PointwiseBuilder(add, {tensor("v", {1, 3, 1}), x}, y), {"first operand, v"});
  refused(PointwiseBuilder(add, {x, x}, tensor("y", {2, 3, 5})), {"y [2,3,5]", "[2,3,4]"});
  refused(PointwiseBuilder(PointwiseMode::neg, {tensor("x", {1, 1})},
                           TensorBuilder("y", f32, {1, 1}).by_value().build()),
          {"output y", "by value"});
}

TEST_CASE("reduction and pooling") {
  const Tensor x = tensor("x", {1, 8, 4, 4});
  const Tensor y = tensor("y", {1, 8, 2, 2});
  const Pool max{PoolMode::max, 2};
  CHECK(ReduceBuilder(ReduceMode::sum, x, tensor("y", {1, 8, 1, 1})).build().kind() ==
        OperationKind::reduce);
  CHECK(PoolBuilder::forward(x, y, max).build().kind() == OperationKind::pool);
  CHECK(PoolBuilder::backward(y, x, {PoolMode::average, 2}).build().kind() ==
        OperationKind::pool_backward);
  refused(ReduceBuilder(ReduceMode::sum, x, y), {"y [1,8,2,2]", "size 1 on each reduced axis"});

  refused(PoolBuilder::forward(x, y, {PoolMode::max, 4}), {"[1,8,1,1]"});
  refused(PoolBuilder::backward(y, x, max), {"forward x and y"});
  refused(PoolBuilder::backward(y, y, y, x, max), {"should have the sizes [1,8,4,4]"});
}

TEST_CASE("an operation graph orders its operations, and binds all but virtual tensors") {
  const Tensor x = tensor("x", {2, 8, 8});
  const Tensor t = TensorBuilder("t", f32, x.dims()).make_virtual().build();
  const Tensor y = tensor("y", x.dims());
  const OperationGraph graph = empty_graph().add(relu(t, y)).add(relu(x, t)).build();
  CHECK(graph.operations().front().inputs()[0].name() == "x");
  CHECK(graph.bound_tensors().size() == 2);

  refused(empty_graph(), {"no operations"});
  refused(empty_graph().add(relu(t, y)), {"t [2,8,8]", "no operation produces"});
  refused(empty_graph().add(relu(x, t)), {"no operation reads"});
  refused(empty_graph().add(relu(x, y)).add(relu(x, y)), {"two operations write y"});
  refused(empty_graph().add(relu(x, y)).add(relu(y, x)), {"cycle"});
  refused(empty_graph().add(relu(x, TensorBuilder("twin", f32, x.dims()).id(x.id()).build())),
          {"x [2,8,8] and twin", "share the id"});
}

TEST_CASE("engines and their knobs") {
  const OperationGraph graph = test::SmallConv().on(DeviceProfile::named("a100"));
  refused(EngineBuilder(graph, -1), {"no engine -1"});
  refused(EngineBuilder(graph, graph.engine_count()), {"numbered from 0"});
  CHECK_FALSE(HeuristicsBuilder(graph).mode(HeuristicMode::fallback).build().configs().empty());

  for (const EngineConfig& listed : HeuristicsBuilder(graph).build().configs()) {
    const Engine engine = EngineBuilder(graph, listed.engine().index()).build();
    CHECK(engine.numerical_notes() == listed.engine().numerical_notes());
    if (engine.knobs().empty()) continue;
    const Knob knob = engine.knobs().front();
    refused(EngineConfigBuilder(engine).knob(knob.type, knob.maximum + 1), {"goes from"});
    refused(EngineConfigBuilder(engine).knob(CUDNN_KNOB_TYPE_COUNTS, 0), {"has no knob"});
    EngineConfigBuilder copy(engine);
    for (const KnobChoice& choice : listed.knob_choices()) copy.knob(choice.type, choice.value);
    CHECK(ExecutionPlanBuilder(copy.build()).build().workspace_size() ==
          ExecutionPlanBuilder(listed).build().workspace_size());
    return;
  }
  FAIL("no engine has a knob");
}

TEST_CASE("an index along the first axis, which cuDNN gets wrong, is refused") {
  const Tensor x = TensorBuilder("x", f32, {8, 16, 32}).build();
  const Tensor y = TensorBuilder("y", f32, {8, 16, 32}).build();
  test::expect_error(ErrorKind::invalid_problem, {"axis 0", "y [8,16,32]"},
                     [&] { return PointwiseBuilder(PointwiseMode::index, {x}, y).build(); });
}

}  // namespace
}  // namespace cudnnkit::backend
