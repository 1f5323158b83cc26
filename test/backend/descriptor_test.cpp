#include "backend/problems.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {
namespace {

using test::expect_error;
using test::tensor;

Descriptor unfinished_tensor() {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, "my tensor")
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_DATA_HALF)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, std::vector<int>{2, 3, 4})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, 'x')
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 16U);
}

TEST_CASE("attributes read back as they were set, whatever the width of an integer") {
  const Descriptor x = unfinished_tensor()
                           .set(CUDNN_ATTR_TENSOR_STRIDES, Dims{12, 4, 1})
                           .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true)
                           .finalize();
  CHECK(x.type() == CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  CHECK(x.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_HALF);
  CHECK(x.get<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID) == 'x');
  CHECK(x.get<bool>(CUDNN_ATTR_TENSOR_IS_VIRTUAL));
  CHECK(Dims(x.get_all<std::int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS)) == Dims{2, 3, 4});
  CHECK(Dims(x.get_all<std::int64_t>(CUDNN_ATTR_TENSOR_STRIDES)) == Dims{12, 4, 1});
}

TEST_CASE("arrays of descriptors are set and read") {
  const OperationGraph graph = test::SmallConv().on(DeviceProfile::named("a100"));
  const auto configs = HeuristicsBuilder(graph).build().descriptor().get_descriptors(
      CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  REQUIRE(configs.size() > 1);
  for (const Descriptor& config : configs) {
    const auto engine =
        config.get_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    const auto choices = config.get_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                                CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
    REQUIRE(engine.size() == 1);
    if (choices.size() < 2) continue;
    const Descriptor copy = Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
                                .set(CUDNN_ATTR_ENGINECFG_ENGINE, engine[0])
                                .set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, choices)
                                .finalize();
    CHECK(copy.get_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                               CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
              .size() == choices.size());
    return;
  }
  FAIL("no config has two knobs");
}

TEST_CASE("a descriptor keeps alive those set on it, and releases them with itself") {
  test::CallLog log;
  {
    const Operation matmul =
        MatmulBuilder(tensor("a", {1, 2, 3}), tensor("b", {1, 3, 4}), tensor("c", {1, 2, 4}))
            .build();
    CHECK(log.count("CreateDescriptor") == 5);
    CHECK(log.count("DestroyDescriptor") == 0);
  }
  CHECK(log.leaks() == "");
}

TEST_CASE("a failure names the object, the attribute, the values and cuDNN's status") {
  constexpr auto kind = ErrorKind::library_call;
  expect_error(kind,
               {"my tensor", "CUDNN_ATTR_TENSOR_UNIQUE_ID = 1.5", "CUDNN_TYPE_DOUBLE",
                "CUDNN_STATUS_BAD_PARAM"},
               [] { unfinished_tensor().set(CUDNN_ATTR_TENSOR_UNIQUE_ID, 1.5); });
  expect_error(kind,
               {"my tensor", "finalizing", "CUDNN_DATA_HALF",
                "CUDNN_ATTR_TENSOR_DIMENSIONS = [2, 3, 4]", "cuDNN says"},
               [] { unfinished_tensor().finalize(); });
  expect_error(kind, {"my tensor", "getting CUDNN_ATTR_TENSOR_UNIQUE_ID"},
               [] { unfinished_tensor().get<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID); });
  expect_error(kind, {"CUDNN_BACKEND_TENSOR_DESCRIPTOR", "no attribute set"},
               [] { Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR).finalize(); });
  expect_error(ErrorKind::invalid_problem, {"CUDNN_ATTR_TENSOR_STRIDES", "null"}, [] {
    unfinished_tensor().set_raw(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 3, nullptr);
  });
}

TEST_CASE("what declining engines said does not turn up in a later error") {
  const auto message = [] {
    return expect_error(ErrorKind::library_call, {"getting"}, [] {
      tensor("x", {2, 2}).descriptor().get<bool>(CUDNN_ATTR_MATMUL_COMP_TYPE);
    });
  };
  const std::string first = message();
  static_cast<void>(HeuristicsBuilder(test::SmallConv().on(DeviceProfile::named("v100"))).build());
  CHECK(message() == first);
}

TEST_CASE("device properties give back their profile") {
  const DeviceProfile v100 = DeviceProfile::named("v100");
  const Target target = DevicePropertiesBuilder(v100).build();
  CHECK(target.device_name() == v100.device_name());
  CHECK(target.compute_capability().major == 7);
  CHECK_FALSE(target.handle());
}

TEST_CASE("a null handle cannot be borrowed") {
  expect_error(ErrorKind::invalid_use, {"null", "cudnnCreate"}, [] { Handle::borrow(nullptr); });
}

}  // namespace
}  // namespace cudnnkit::backend
