// Holds the builders against the list of what cuDNN declares.
#include <doctest/doctest.h>

#include <algorithm>
#include <cudnnkit/plan.hpp>
#include <set>

#include "backend/catalogue.hpp"
#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/problems.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/types.hpp"
#include "support/errors.hpp"

namespace cudnnkit::backend {

namespace {

using test::passing;
using test::tensor;
constexpr DataType int32 = DataType::int32;

// Operations that no sample holds, since they have no fallback. Each has the cuDNN that it needs.
std::vector<std::pair<detail::Version, std::function<Operation()>>> engine_only_operations() {
  const Tensor x = tensor("x", {1, 64, 64}, f16);
  const Tensor y = tensor("y", {1, 64, 64}, f16);
  const Tensor small = tensor("small", {1, 8, 4, 4}, f32, channels_last);
  const Tensor large = tensor("large", {1, 8, 8, 8}, f32, channels_last);
  const Tensor narrow = tensor("narrow", {1, 64, 64}, DataType::fp8_e4m3);
  const auto scales = [] { return tensor("scales", {1, 64, 2}, DataType::fp8_e8m0); };
  const Tensor band = tensor("band", {1, 64, 3}, f16);
  return {
      {{}, [=] { return RandomBuilder::uniform(0, 1, y).seed(3).build(); }},
      {{}, [=] { return RandomBuilder::normal(0, 1, y).build(); }},
      {{},
       [=] {
         return SignalBuilder::set(tensor("flag", {1, 1, 1}, DataType::int64), 1, x, y).build();
       }},
      {{}, [=] { return ResampleBuilder::forward(ResampleMode::bilinear, small, large).build(); }},
      {{},
       [=] {
         return ResampleBuilder::backward(ResampleMode::nearest, large, small)
             .indices(tensor("indices", large.dims(), DataType::int8, channels_last))
             .build();
       }},
      {{9, 5, 0},
       [=] {
         return PagedLoadBuilder(
                    tensor("pages", {4, 2, 16, 32}, f16), tensor("table", {1, 1, 2, 1}, int32),
                    tensor("lengths", {1, 1, 1, 1}, int32), passing("y", {1, 2, 32, 32}, f16))
             .build();
       }},
      {{9, 7, 0},
       [=] {
         const Tensor tiles = TensorBuilder("tiles", DataType::fp8_e8m0, {1, 128, 4})
                                  .reordering(Reordering::f8_128x4)
                                  .build();
         return BlockScaleBuilder::quantize(x, {32}, tensor("narrow", x.dims(), DataType::fp8_e4m3),
                                            tiles)
             .build();
       }},
      {{9, 7, 0},
       [=] {
         return BlockScaleBuilder::dequantize(narrow, scales(), {32}, passing("y", x.dims()))
             .build();
       }},
      {{9, 10, 0},
       [=] {
         return BandMatrixBuilder::expand(band, y, {1, 1}, 2).build();
       }},
      {{9, 10, 0},
       [=] {
         return BandMatrixBuilder::contract(x, band, {1, 1}, 2).fill(1).build();
       }},
      {{9, 15, 0},
       [=] {
         return GroupedMatmulBuilder(x, tensor("weights", {2, 64, 64}, f16, transposed),
                                     tensor("starts", {2, 1, 1}, int32), y)
             .build();
       }},
  };
}

TEST_CASE(
    "each operation that only cuDNN computes is finalized, or names the version that it needs") {
  const DeviceProfile v100 = DeviceProfile::named("v100");
  for (const auto& [needs, build] : engine_only_operations()) {
    if (detail::usable_cudnn() < needs) {
      test::expect_error(ErrorKind::broken_installation, {detail::cat("9.", needs.minor)}, build);
      continue;
    }
    const Operation operation = build();
    INFO(detail::name_of(operation.kind().value()));
    if (operation.outputs()[0].residence() == Residence::virtual_tensor) continue;
    const Report report = explain(DeviceProfile::named("p100"), test::graph_of(v100, {operation}));
    test::expect_words(report.failure.value_or(""), {"no fallback", "only"});
  }
}

TEST_CASE("doc/descriptors.md lists every descriptor type of the installed cuDNN") {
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

TEST_CASE("every kind of operation has a builder that cuDNN accepts") {
  std::set<OperationKind> kinds{OperationKind::wgrad, OperationKind::batch_norm_finalize};
  for (const auto& samples :
       {test::norm_samples(), test::attention_samples(), test::other_samples()}) {
    for (const test::Sample& sample : samples) {
      if (detail::usable_cudnn() < sample.needs) continue;
      for (const Operation& operation : sample.build()) kinds.insert(operation.kind().value());
    }
  }
  for (const auto& [needs, build] : engine_only_operations()) {
    if (!(detail::usable_cudnn() < needs)) kinds.insert(build().kind().value());
  }
  // SDPA and the grouped matmul are the newest.
  const bool lacks_newest = detail::usable_cudnn() < detail::Version{9, 17, 0};
  CHECK(kinds.size() + (lacks_newest ? 3 : 0) >= detail::names_of(OperationKind{}).size());
}

TEST_CASE(
    "every data type of the installed cuDNN has a DataType, which makes a tensor or says what "
    "does") {
  std::set<std::string> known;
  for (const DataType type : detail::enumerators<DataType>()) {
    const detail::TypeTraits& traits = detail::traits_of(type);
    known.insert(traits.cudnn_name);
    const auto build = [&] { return tensor("x", {1, 32, 4, 4}, type, channels_last); };
    INFO(detail::name_of(type));
    if (detail::usable_cudnn() < detail::Version{9, traits.since_cudnn_9, 0}) {
      test::expect_error(ErrorKind::broken_installation, {detail::name_of(type), "9."}, build);
    } else if (type == DataType::fast_f32_for_fp8 ||
               (type >= DataType::int8x4 && type <= DataType::int8x32)) {
      test::expect_error(ErrorKind::invalid_problem,
                         {type == DataType::fast_f32_for_fp8 ? "compute_type" : "vectorized"},
                         build);
    } else {
      CHECK(build().type() == type);
    }
  }
  for (const std::string& name : detail::enum_names("cudnnDataType_t"))
    CHECK_MESSAGE(known.count(name) == 1, name);
}

}  // namespace

}  // namespace cudnnkit::backend
