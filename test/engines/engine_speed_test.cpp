#include "engines/engine_speed.hpp"

#include <doctest/doctest.h>

#include "plan/planner.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::detail {
namespace {

// Those of the one convolution that cuDNN would run for the case.
GraphFacts facts_for(const std::string& line, const char* card = "h200") {
  const Case parsed = parse_case(line + " forbid=glue");
  const Route route = plan_route(DeviceProfile::named(card), data_of(parsed.graph), parsed.policy);
  REQUIRE(route.steps.size() == 1);
  return facts_of(route.steps[0].plan.value().config().graph());
}

EngineFacts engine_with(std::vector<cudnnBackendNumericalNote_t> notes,
                        const std::vector<cudnnBackendKnobType_t>& knobs = {}) {
  EngineFacts engine{1, std::move(notes), {}, {}};
  for (const cudnnBackendKnobType_t knob : knobs) engine.knobs.push_back({knob, 0});
  return engine;
}

TEST_CASE("a weight gradient with long sums and few results needs an engine that splits them") {
  const EngineFacts whole =
      engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {CUDNN_KNOB_TYPE_SPECFILT});
  const EngineFacts sliced = engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
                                         {CUDNN_KNOB_TYPE_SPECFILT, CUDNN_KNOB_TYPE_SPLIT_K_SLC});
  const GraphFacts thin = facts_for("wgrad x=128x32x56x56 w=32x32x3x3 dtype=f16 layout=nhwc");
  CHECK(is_poor_fit(thin, whole));
  CHECK_FALSE(is_poor_fit(thin, sliced));
  CHECK_FALSE(
      is_poor_fit(facts_for("wgrad x=8x512x7x7 w=512x512x3x3 dtype=f16 layout=nhwc"), whole));
}

TEST_CASE("groups avoid the engines that launch or copy for each of them") {
  const EngineFacts launches =
      engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {CUDNN_KNOB_TYPE_KBLOCK});
  const std::string wide = "conv x=1x512x28x28 w=512x64x3x3 groups=8 dtype=f16 layout=nhwc";
  CHECK(is_poor_fit(facts_for(wide), launches));
  CHECK_FALSE(is_poor_fit(facts_for(wide, "v100"), launches));

  const EngineFacts copies = engine_with({}, {CUDNN_KNOB_TYPE_IDX_MODE});
  CHECK(is_poor_fit(facts_for("conv x=2x192x56x56 w=192x64x3x3 groups=3"), copies));
  CHECK_FALSE(is_poor_fit(facts_for("conv x=1x192x56x56 w=192x64x3x3 groups=3"), copies));
  CHECK_FALSE(
      is_poor_fit(facts_for("conv x=2x192x56x56 w=192x64x3x3 groups=3 layout=nhwc"), copies));
}

TEST_CASE("irregular groups go to the engines that neither pad them nor launch for each") {
  const EngineFacts pads = engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE});
  const EngineFacts launches =
      engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {CUDNN_KNOB_TYPE_KBLOCK});
  EngineFacts compiles = pads;
  compiles.behavior_notes = {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION};

  const GraphFacts irregular =
      facts_for("conv x=8x896x14x14 w=896x56x3x3 groups=16 dtype=f16 layout=nhwc");
  CHECK(wants_compiled_groups(irregular));
  CHECK(is_poor_fit(irregular, pads));
  CHECK(is_poor_fit(irregular, launches));
  CHECK_FALSE(is_poor_fit(irregular, compiles));

  // No engine that compiles takes a strided data gradient, and two launches are cheaper than
  // copies.
  const GraphFacts strided =
      facts_for("dgrad x=64x80x28x28 w=80x40x3x3 groups=2 stride=2 dtype=f16 layout=nhwc");
  CHECK_FALSE(wants_compiled_groups(strided));
  CHECK(is_poor_fit(strided, pads));
  CHECK_FALSE(is_poor_fit(strided, launches));
  for (const std::string stride : {"2x1", "1x2", "1"}) {
    const GraphFacts facts = facts_for(
        "dgrad x=64x896x4x4 w=896x56x3x3 groups=16 pad=1 dtype=f16 layout=nhwc stride=" + stride);
    CHECK_MESSAGE(facts.work.suits_compiled_groups == (stride == "1"), stride);
  }

  const GraphFacts native =
      facts_for("conv x=8x512x28x28 w=512x32x3x3 groups=16 dtype=f16 layout=nhwc");
  CHECK_FALSE(is_poor_fit(native, pads));
  CHECK(is_poor_fit(native, compiles));
}

TEST_CASE("a true-f32 convolution wants tiles that suit the number of its results") {
  const auto with_tile = [](std::int64_t size) {
    EngineFacts engine = engine_with({}, {CUDNN_KNOB_TYPE_IDX_MODE});
    engine.knobs.push_back({CUDNN_KNOB_TYPE_TILE_SIZE, size});
    return engine;
  };
  const GraphFacts few = facts_for("conv x=32x256x20x20 w=128x256x3x3 stride=2");
  CHECK(has_unfit_tile(few, with_tile(4)));
  CHECK_FALSE(has_unfit_tile(few, with_tile(12)));
  const GraphFacts many = facts_for("conv x=32x256x80x80 w=128x256x3x3 stride=2");
  CHECK_FALSE(has_unfit_tile(many, with_tile(4)));
  CHECK(has_unfit_tile(many, with_tile(12)));
}

TEST_CASE("the estimate knows which engines copy each group, and which walk a whole image") {
  const EngineFacts copies = engine_with({}, {CUDNN_KNOB_TYPE_IDX_MODE});
  const std::string grouped = "conv x=1x192x56x56 w=192x64x3x3 groups=3";
  CHECK(method_of(facts_for(grouped), copies) == Method::tiles);
  CHECK(method_of(facts_for(grouped + " layout=nhwc"), copies) == Method::staged_tiles);

  const GraphFacts wgrad = facts_for("wgrad x=1x32x112x112 w=32x32x3x3");
  const auto time_with = [&](const EngineFacts& engine) {
    return product_time(wgrad.work, method_of(wgrad, engine), wgrad.card);
  };
  CHECK(time_with(engine_with({})) >
        4 * time_with(engine_with({CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC})));
}

TEST_CASE("an FFT of a small filter needs many images of more than one row") {
  const EngineFacts fft = engine_with({CUDNN_NUMERICAL_NOTE_FFT});
  CHECK(is_poor_fit(facts_for("conv x=128x85x100 w=64x85x3"), fft));
  CHECK(is_poor_fit(facts_for("dgrad x=1x16x80x80 w=85x16x3x3"), fft));
  CHECK_FALSE(is_poor_fit(facts_for("conv x=128x54x14x14 w=96x54x3x3"), fft));
}

TEST_CASE("a data gradient of few channels scatters rather than take an FFT") {
  const EngineFacts fft = engine_with({CUDNN_NUMERICAL_NOTE_FFT});
  CHECK(is_poor_fit(facts_for("dgrad x=8x4x224x224 w=128x4x5x5 pad=2"), fft));
  CHECK_FALSE(is_poor_fit(facts_for("dgrad x=128x64x27x27 w=192x64x5x5 pad=2"), fft));
}

TEST_CASE("a data gradient scatters only where its atomic additions are few") {
  const EngineFacts scatters =
      engine_with({CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, {CUDNN_KNOB_TYPE_USE_TEX});
  CHECK(is_poor_fit(facts_for("dgrad x=64x192x56x56 w=16x192x3x3 pad=1"), scatters));
  CHECK_FALSE(is_poor_fit(facts_for("dgrad x=8x3x96x96 w=384x3x3x3 pad=1"), scatters));
}

TEST_CASE("a grouped data gradient scatters only for a stride or an NCHW batch") {
  const EngineFacts scatters =
      engine_with({CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, {CUDNN_KNOB_TYPE_USE_TEX});
  const auto is_poor = [&](const std::string& rest) {
    return is_poor_fit(facts_for("dgrad w=256x32x3x3 pad=1 groups=8 " + rest), scatters);
  };
  CHECK(is_poor("x=32x256x56x56 layout=nhwc"));
  CHECK(is_poor("x=1x256x56x56"));
  CHECK_FALSE(is_poor("x=32x256x56x56 layout=nhwc stride=2"));
  CHECK_FALSE(is_poor("x=32x256x7x7"));
}

TEST_CASE("a strided 16-bit data gradient wants tensor cores, however few its channels") {
  const GraphFacts patches = facts_for("dgrad x=2x3x224x224 w=96x3x14x14 stride=14 dtype=f16");
  CHECK(wastes_tensor_cores(patches, engine_with({})));
  CHECK_FALSE(wastes_tensor_cores(patches, engine_with({CUDNN_NUMERICAL_NOTE_TENSOR_CORE})));
}

}  // namespace
}  // namespace cudnnkit::detail
