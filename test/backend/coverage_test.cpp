// Holds the builders against the list of what cuDNN declares.
#include <doctest/doctest.h>

#include <algorithm>
#include <cudnnkit/plan.hpp>
#include <set>

#include "backend/catalogue.hpp"
#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "backend/operation_state.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/types.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {

namespace {

using test::tensor;

TEST_CASE(
    "what the loaded cuDNN has is finalized, and what it lacks names the version that it needs") {
  const DeviceProfile t4 = DeviceProfile::named("t4");
  for (const test::Sample& sample : test::newer_samples()) {
    INFO(sample.name);
    const OperationGraph graph = test::graph_of(t4, sample.build());
    if (detail::cudnn_version() < sample.needs) {
      const std::string needs = detail::cat("needs cuDNN 9.", sample.needs.minor);
      test::expect_error(ErrorKind::broken_installation, {needs}, [&] { return graph.raw(); });
      test::expect_error(ErrorKind::no_route, {needs, "cudnnkit::compile takes"},
                         [&] { return first_plan(graph); });
    } else {
      for (const Operation& operation : graph.operations()) {
        CHECK(operation.raw() != nullptr);
        CHECK(detail::state_of(operation)->declined == "");
      }
    }
  }
}

TEST_CASE("what has no fallback says why") {
  const DeviceProfile p100 = DeviceProfile::named("p100");
  const Tensor x = tensor("x", {1, 64, 64}, f16);
  const Tensor y = tensor("y", x.dims(), f16);
  const auto expect = [&](const Operation& operation, const std::string& why) {
    test::expect_words(explain(p100, test::graph_of(p100, {operation})).failure.value_or(""),
                       {"no fallback", why});
  };
  const auto negated = [&](const Tensor& input) {
    return PointwiseBuilder(PointwiseMode::neg, {input}, y).build();
  };
  expect(SignalBuilder::set(tensor("flag", {1, 1, 1}, DataType::int64), 1, x, y).build(),
         "only by cuDNN");
  expect(negated(TensorBuilder("x", f16, x.dims()).reordering(Reordering::f16x16).build()),
         "not documented");
  expect(negated(tensor("x", x.dims(), DataType::bit)), "the type bit");
  const Tensor split_bytes = tensor("x", x.dims(), DataType::int4, Layout::strided({8192, 65, 1}));
  test::expect_error(ErrorKind::invalid_problem, {"even strides"},
                     [&] { return explain(p100, test::graph_of(p100, {negated(split_bytes)})); });
  expect(BandMatrixBuilder::contract(x, tensor("y", {1, 64, 5}, f16), {1, 1}, 2).build(),
         "lower + upper + 1");
}

TEST_CASE("doc/descriptors.md lists every descriptor type that is known") {
  const std::string page =
      detail::read_text_file(CUDNNKIT_TEST_DIR "/../doc/descriptors.md", 1 << 20);
  const std::vector<std::string> names = detail::enum_names("cudnnBackendDescriptorType_t");
  CHECK(names.size() >= 30);
  for (const std::string& name : names) {
    const std::size_t begin = std::string("CUDNN_BACKEND_").size();
    const std::string middle = name.substr(begin, name.rfind("_DESCRIPTOR") - begin);
    CHECK_MESSAGE(page.find("`" + middle + "`") != std::string::npos, name);
  }
}

TEST_CASE("every descriptor of an operation has a kind, and every kind a builder") {
  // Other tests build these.
  std::set<OperationKind> kinds{OperationKind::wgrad,  OperationKind::batch_norm_finalize,
                                OperationKind::signal, OperationKind::grouped_matmul,
                                OperationKind::pool,   OperationKind::pool_backward};
  for (const auto& samples : {test::norm_samples(), test::attention_samples(),
                              test::other_samples(), test::newer_samples()}) {
    for (const test::Sample& sample : samples) {
      for (const Operation& operation : detail::with_producers(sample.build()))
        kinds.insert(operation.kind().value());
    }
  }
  CHECK(kinds.size() == detail::names_of(OperationKind{}).size());
  const std::vector<std::string> names = detail::enum_names("cudnnBackendDescriptorType_t");
  const auto is_operation = [](const std::string& name) {
    return name.rfind("CUDNN_BACKEND_OPERATION_", 0) == 0;
  };
  CHECK(static_cast<std::size_t>(std::count_if(names.begin(), names.end(), is_operation)) ==
        kinds.size());
}

TEST_CASE(
    "every data type of the installed cuDNN has a DataType, which makes a tensor or says what "
    "does") {
  std::set<std::string> known{"CUDNN_DATA_BYTE_BOOLEAN"};  // Tensor::wrap takes it for a boolean.
  for (const DataType type : detail::enumerators<DataType>()) {
    const detail::TypeTraits& traits = detail::traits_of(type);
    known.insert(traits.cudnn_name);
    const auto build = [&] { return tensor("x", {1, 32, 4, 4}, type, channels_last); };
    INFO(detail::name_of(type));
    if (type == DataType::fast_f32_for_fp8 ||
        (type >= DataType::int8x4 && type <= DataType::int8x32)) {
      test::expect_error(ErrorKind::invalid_problem,
                         {type == DataType::fast_f32_for_fp8 ? "compute_type" : "vectorized"},
                         build);
    } else {
      CHECK(build().type() == type);
      if (detail::cudnn_version() < detail::Version{9, traits.since_cudnn_9, 0})
        test::expect_error(ErrorKind::broken_installation, {detail::name_of(type), "9."},
                           [&] { return build().raw(); });
    }
  }
  for (const std::string& name : detail::enum_names("cudnnDataType_t"))
    CHECK_MESSAGE(known.count(name) == 1, name);
}

}  // namespace

}  // namespace cudnnkit::backend
