#include "engines/engine_rules.hpp"

#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

constexpr ComputeCapability volta{7, 0};
constexpr ComputeCapability hopper{9, 0};

GraphFacts lone(OperationKind kind, DataType type = f32, ComputeCapability card = hopper) {
  GraphFacts graph;
  graph.leader = kind;
  graph.operand_type = type;
  graph.spatial_rank = kind == OperationKind::matmul ? 0 : 2;
  graph.card = card;
  return graph;
}

EngineFacts numbered(std::int64_t index) { return {index, {}, {}, {}}; }
EngineFacts noted(cudnnBackendNumericalNote_t note) { return {1, {note}, {}, {}}; }

std::string reason(const GraphFacts& graph, const EngineFacts& engine, const Policy& policy = {}) {
  return objection(graph, engine, policy).value_or("none");
}

TEST_CASE("f32 is true f32 unless TF32 is asked for") {
  const GraphFacts conv = lone(OperationKind::conv);
  const EngineFacts tensor_core = noted(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  test::expect_words(reason(conv, tensor_core), {"TF32"});
  test::expect_words(reason(conv, tensor_core, Policy{}.precision(Precision::tf32x3)), {"TF32"});
  CHECK(reason(conv, tensor_core, Policy{}.precision(Precision::tf32)) == "none");
  CHECK(reason(conv, numbered(1)) == "none");
  CHECK(reason(lone(OperationKind::conv, f16), tensor_core) == "none");
  CHECK(reason(lone(OperationKind::pointwise), tensor_core) == "none");
}

TEST_CASE("an f32 matmul engine with no note is not trusted on a card that has TF32") {
  test::expect_words(reason(lone(OperationKind::matmul), numbered(1)), {"TF32"});
  CHECK(reason(lone(OperationKind::matmul, f32, volta), numbered(1)) == "none");
}

TEST_CASE("engines that lose accuracy in other ways are refused under any precision") {
  const Policy tf32 = Policy{}.precision(Precision::tf32);
  for (const auto note :
       {CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION,
        CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13}) {
    CHECK(reason(lone(OperationKind::conv), noted(note), tf32) != "none");
  }
  CHECK(reason(lone(OperationKind::conv, f16), noted(CUDNN_NUMERICAL_NOTE_FFT)) != "none");

  GraphFacts wgrad = lone(OperationKind::wgrad);
  const Policy allowing = Policy{}.allow(EngineNote::winograd);
  wgrad.widest_filter = 3;
  CHECK(reason(wgrad, noted(CUDNN_NUMERICAL_NOTE_WINOGRAD)) != "none");
  CHECK(reason(wgrad, noted(CUDNN_NUMERICAL_NOTE_WINOGRAD), allowing) == "none");
  wgrad.widest_filter = 5;
  CHECK(reason(wgrad, noted(CUDNN_NUMERICAL_NOTE_WINOGRAD), allowing) != "none");
}

TEST_CASE("determinism, run-time compilation, bans and pins") {
  const GraphFacts conv = lone(OperationKind::conv);
  const EngineFacts varying = noted(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  const EngineFacts compiling{1, {}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, {}};
  CHECK(reason(conv, varying) == "none");
  CHECK(reason(conv, compiling) == "none");
  test::expect_words(reason(conv, varying, Policy{}.determinism(Determinism::required)),
                     {"nondeterministic"});
  test::expect_words(reason(conv, compiling, Policy{}.forbid(Feature::runtime_compilation)),
                     {"run-time compilation"});
  test::expect_words(reason(conv, numbered(1), Policy{}.ban({OperationKind::conv, 1})), {"banned"});
  test::expect_words(reason(conv, numbered(1), Policy{}.pin({OperationKind::conv, 2})), {"pins"});
  CHECK(reason(conv, numbered(1),
               Policy{}.ban({OperationKind::dgrad, 1}).pin({OperationKind::wgrad, 2})) == "none");
}

TEST_CASE("a known fault holds only for its versions, engine and kind of problem") {
  GraphFacts conv = lone(OperationKind::conv);
  CHECK_FALSE(known_fault(conv, numbered(23), {9, 10, 2}));
  conv.spatial_rank = 3;
  CHECK_FALSE(known_fault(conv, numbered(23), {9, 7, 1}));
  CHECK(known_fault(conv, numbered(23), {9, 8, 0}));
  CHECK(known_fault(conv, numbered(23), {9, 14, 9}));
  CHECK_FALSE(known_fault(conv, numbered(23), {9, 15, 0}));
  CHECK_FALSE(known_fault(conv, numbered(22), {9, 10, 2}));
  conv.operations = 3;
  CHECK_FALSE(known_fault(conv, numbered(23), {9, 10, 2}));
}

TEST_CASE("engines that take a problem and get it wrong are kept from it") {
  constexpr Version cudnn{9, 14, 0};
  EngineFacts compiled = noted(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  compiled.behavior_notes = {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION};
  for (bool GraphFacts::*hazard : {&GraphFacts::low_alignment, &GraphFacts::shared_operand}) {
    GraphFacts matmul = lone(OperationKind::matmul, f16);
    CHECK_FALSE(known_fault(matmul, numbered(0), cudnn));
    matmul.*hazard = true;
    CHECK(known_fault(matmul, numbered(0), cudnn));
    CHECK_FALSE(known_fault(matmul, compiled, cudnn));
  }

  GraphFacts conv = lone(OperationKind::conv, f16);
  CHECK_FALSE(known_fault(conv, compiled, cudnn));
  conv.needs_rearranging = true;
  CHECK(known_fault(conv, compiled, cudnn));
  conv.unequal_padding = true;
  CHECK_FALSE(known_fault(conv, numbered(34), cudnn));
  CHECK(known_fault(conv, noted(CUDNN_NUMERICAL_NOTE_FFT), cudnn));
  conv.leader = OperationKind::wgrad;
  CHECK(known_fault(conv, numbered(20), cudnn));
}

TEST_CASE("experts in f32, gathered tokens and block scales are kept from Hopper's engines") {
  GraphFacts experts = lone(OperationKind::grouped_matmul);
  experts.grouped_type = f32;
  test::expect_words(reason(experts, numbered(7)), {"TF32"});
  experts.grouped_type = f16;
  CHECK(reason(experts, numbered(7)) == "none");
  experts.gathers_tokens = true;
  test::expect_words(reason(experts, numbered(7)), {"gathers"});

  GraphFacts scaled = lone(OperationKind::matmul, f16);
  scaled.kinds = {OperationKind::dequantize, OperationKind::matmul};
  test::expect_words(reason(scaled, numbered(7)), {"Blackwell"});
  scaled.card = {10, 0};
  CHECK(reason(scaled, numbered(7)) == "none");
}

TEST_CASE("the SDPA engine that fails on an empty sample is kept from lengths") {
  GraphFacts sdpa = lone(OperationKind::attention, f16);
  sdpa.attention.queries = sdpa.attention.keys = sdpa.attention.head_size = 64;
  CHECK_FALSE(known_fault(sdpa, numbered(9), {9, 19, 0}));
  sdpa.attention.has_lengths = true;
  CHECK(known_fault(sdpa, numbered(9), {9, 19, 0}));
  CHECK_FALSE(known_fault(sdpa, numbered(8), {9, 19, 0}));
}

TEST_CASE("low alignment keeps fusions and weight gradients from the fast engines") {
  constexpr Version cudnn{9, 19, 0};
  GraphFacts graph = lone(OperationKind::conv);
  graph.low_alignment = true;
  CHECK_FALSE(known_fault(graph, numbered(10), cudnn));
  graph.operations = 2;
  CHECK(known_fault(graph, numbered(10), cudnn));
  graph.leader = OperationKind::wgrad;
  graph.operations = 1;
  CHECK(known_fault(graph, numbered(67), cudnn));
}

TEST_CASE("a known fault may depend on the card or the knobs") {
  constexpr Version cudnn{9, 19, 0};
  CHECK(known_fault(lone(OperationKind::conv, f16, {12, 0}), numbered(58), cudnn));
  CHECK_FALSE(known_fault(lone(OperationKind::conv, f16), numbered(58), cudnn));

  EngineFacts engine = numbered(42);
  for (const auto& [type, value] : {std::pair{2, 2}, {4, 3}, {5, 0}, {6, 0}, {7, 0}}) {
    engine.knobs.push_back({static_cast<cudnnBackendKnobType_t>(type), value});
  }
  CHECK(known_fault(lone(OperationKind::conv), engine, cudnn));
  engine.knobs.front().value = 0;
  CHECK_FALSE(known_fault(lone(OperationKind::conv), engine, cudnn));

  EngineFacts textured = numbered(1);
  textured.knobs = {{CUDNN_KNOB_TYPE_USE_TEX, 1}};
  CHECK(known_fault(lone(OperationKind::wgrad), textured, cudnn));
  textured.knobs.front().value = 0;
  CHECK_FALSE(known_fault(lone(OperationKind::wgrad), textured, cudnn));
}

TEST_CASE("a policy refuses engines by their notes, and by the notes that they should have") {
  const Policy policy = Policy{}.refuse(EngineNote::fft).refuse(EngineNote::winograd);
  const GraphFacts conv = lone(OperationKind::conv);
  test::expect_words(reason(conv, noted(CUDNN_NUMERICAL_NOTE_FFT), policy), {"refuses fft"});
  test::expect_words(reason(conv, noted(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4), policy),
                     {"winograd"});
  test::expect_words(reason(lone(OperationKind::wgrad), numbered(17), policy), {"winograd"});
  CHECK(reason(conv, numbered(17), policy) == "none");
  CHECK(reason(lone(OperationKind::matmul, f16), numbered(0),
               Policy{}.refuse(EngineNote::tensor_core)) != "none");
}

TEST_CASE("the precompiled pooling engine is kept from huge images and huge batches") {
  const auto fault = [](std::int64_t images, std::int64_t plane, std::int64_t window) {
    GraphFacts pool = lone(OperationKind::pool);
    pool.images = images;
    pool.plane = plane;
    pool.terms = window;
    return known_fault(pool, numbered(1), {9, 19, 0}).has_value();
  };
  CHECK(fault(1, 32 * 320001, 3 * 257));
  CHECK(fault(65536, 256, 2));
  CHECK_FALSE(fault(65535, 1024 * 1024, 9));
}

TEST_CASE("cuBLASLt is trusted with a 16-bit result unless it may split the depth") {
  const auto deviates = [](const MatmulExtent& extent, ComputeCapability card,
                           DataType result = bf16) {
    GraphFacts matmul = lone(OperationKind::matmul, bf16, card);
    matmul.result_type = result;
    matmul.matmul = extent;
    return known_deviation(matmul, numbered(0)).has_value();
  };
  CHECK(deviates({71 * 82, 4096, false}, hopper));
  CHECK(deviates({1222 * 813, 15, false}, hopper));
  CHECK_FALSE(deviates({71 * 82, 4096, false}, hopper, f32));
  CHECK_FALSE(deviates({64 * 64, 4096, true}, hopper));
  CHECK(deviates({64 * 64, 4096, true}, volta));
  CHECK_FALSE(deviates({4096 * 4096, 4096, true}, volta));
}

}  // namespace
}  // namespace cudnnkit::detail
