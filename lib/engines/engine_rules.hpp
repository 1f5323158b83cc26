#pragma once

#include <cudnnkit/backend/engine.hpp>
#include <cudnnkit/policy.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/operation_state.hpp"
#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "driver/versions.hpp"
#include "engines/roofline.hpp"

// Which engines a graph may use.
namespace cudnnkit::detail {

// What decides whether cuBLASLt splits the depth of a matmul among blocks.
struct MatmulExtent {
  std::int64_t results = 0;
  std::int64_t depth = 0;
  bool whole_rows = true;  // Every row of every matrix starts and ends on 16 bytes.
};

// Whether the rows of a matrix or a batch of them start and end on 16 bytes.
bool has_whole_rows(DataType type, const Dims& dims, const Dims& strides);

struct AttentionFacts {
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t most_batch = 0;  // The larger of the counts of samples and of heads.
  std::int64_t head_size = 0;
  AttentionTraits traits;
  bool shares_keys = false;  // Several heads of the queries have one head of the keys.
  bool is_one_operation = false;
  bool has_lengths = false;
  bool mixes_types = false;      // A result has a wider type than the queries.
  bool adds_atomically = false;  // The gradient of the queries is summed in f32 memory.
};

// What the rules need to know of an operation graph.
struct GraphFacts {
  OperationKind leader = OperationKind::pointwise;
  std::size_t operations = 1;
  DataType operand_type = f32;
  DataType result_type = f32;  // Of what a product stores, after any operations fused with it.
  std::vector<cudnnPointwiseMode_t> modes;
  std::size_t spatial_rank = 0;
  Work work;  // Of a product.
  ComputeCapability card;
  bool from_profile = false;
  bool allows_tf32 = false;  // The graph does not say, so a search sets it from its policy.
  std::int64_t groups = 1;
  std::int64_t widest_filter = 0;  // Along any spatial axis.

  std::int64_t filter_terms = 0;  // The elements of one filter: its channels times its taps.
  std::int64_t terms = 0;         // Of the sum behind one result of a product or a pooling.
  MatmulExtent matmul;  // For a convolution, that of the matmul which it is if its filter is 1x1.
  std::int64_t images = 0;  // Of a pooling.
  std::int64_t plane = 0;   // A pooling's results in one channel of one image.

  // What some engines accept and then get wrong.
  bool unequal_padding = false;
  bool flipped = false;                // A true convolution.
  bool stride_outruns_filter = false;  // Along some axis.
  bool stride_shares_factor = false;   // With the dilation, along some axis.
  bool strided = false;                // A convolution steps over pixels along some axis.
  bool blends = false;                 // A convolution's beta is not 0.
  bool takes_extreme = false;          // It is a max pooling, or a min or max reduction.
  bool fuses_an_operand = false;       // Some pointwise operation reads a tensor in memory.
  bool clips_gradient = false;         // It has the gradient of a ReLU with an upper clip.
  bool product_comes_last = false;     // As the x of a gradient, or the condition of a select.
  bool batched_addend = false;     // What is combined with a matmul's result varies over the batch.
  bool scattered_result = false;   // A matmul's stored result is neither row- nor column-major.
  bool odd_result_type = false;    // Neither that of the operands, nor f32 for 16-bit ones.
  bool scales_only = false;        // A convolution's alpha is not 1, and its beta is 0.
  bool low_alignment = false;      // Some tensor in memory is aligned to less than 16 bytes.
  bool shared_operand = false;     // A matmul operand's batch of 1 is broadcast.
  bool needs_rearranging = false;  // The channels are not innermost, in whole 16-byte rows.
  bool odd_broadcast = false;      // A broadcast or a reduction is not to one value a channel.
  bool lacks_forward_data = false;  // A pooling gradient is not given the forward x and y.

  bool overrides_sizes = false;          // A matmul takes M, N or K from a tensor.
  bool gathers_tokens = false;           // A grouped matmul reads its tokens through a list.
  std::optional<DataType> grouped_type;  // Of the operands of a grouped matmul.

  std::size_t products = 0;
  std::set<OperationKind> kinds;    // Of all its operations.
  std::set<DataType> stored_types;  // Of all its tensors in memory.
  std::optional<cudnnBackendNormMode_t> norm;
  bool scattered_norm = false;     // A norm's tensors do not all lie as x does, in contiguous rows.
  bool lacks_affine = false;       // A norm has no scale, or no bias.
  bool selects_by_number = false;  // The condition of a select may be neither 0 nor 1.
  bool infers = false;             // A norm is in its inference phase.
  bool sums_narrowly = false;      // A product's compute type was set below f32.
  AttentionFacts attention;

  bool has(OperationKind kind) const { return kinds.count(kind) > 0; }
  bool has(cudnnPointwiseMode_t mode) const;
};
GraphFacts facts_of(const backend::OperationGraph& graph);
// For a graph that `attention_kind` recognises.
void add_attention_facts(GraphFacts& facts, const std::vector<backend::Operation>& operations);
// The results that a convolution adds its product to.
std::vector<backend::Tensor> blended_tensors(const std::vector<backend::Operation>& operations);

inline bool is_attention(OperationKind kind) {
  return kind == OperationKind::attention || kind == OperationKind::attention_backward;
}
// What cuDNN is known to ask of such a graph and does not get here, as advice; empty if nothing.
std::optional<std::string> requirement_of(const GraphFacts& graph);

struct EngineFacts {
  std::int64_t index = 0;
  std::vector<cudnnBackendNumericalNote_t> numerical_notes;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes;
  std::vector<backend::KnobChoice> knobs;

  bool has(cudnnBackendNumericalNote_t note) const;
  bool has(cudnnBackendBehaviorNote_t note) const;
  bool has(cudnnBackendKnobType_t type) const;
  bool has(const backend::KnobChoice& choice) const;
  bool compiles_at_run_time() const { return has(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION); }
};
// With no knobs chosen.
EngineFacts facts_of(const backend::Engine& engine);
EngineFacts facts_of(const backend::EngineConfig& config);
// The same, and it names the config by its engine and knobs, for errors, the log and the debugger.
// No other thread may have the config yet.
EngineFacts identify(const backend::EngineConfig& config);

// The direct convolution that takes any problem, 25 to 90 times slower than the rest on large ones.
bool is_catch_all(const GraphFacts& graph, const EngineFacts& engine);

// What kind of kernel the engine is, if the graph is a product.
Kernel kernel_of(const GraphFacts& graph, const EngineFacts& engine);

// Whether the type has 16 bits, and the card's tensor cores multiply it.
bool tensor_cores_take(ComputeCapability card, DataType type);
// Whether the loaded cuDNN has tensor-core engines for 16-bit operands of this type on the card.
// One that has dropped a card still plans for its profile, with other engines.
bool has_tensor_cores(ComputeCapability card, DataType type);

// Why the engine may not run the graph; empty if it may. Workspace is known only from a plan.
std::optional<std::string> objection(const GraphFacts& graph, const EngineFacts& engine,
                                     const Policy& policy);
// The same, with the less exact engines refused too unless the policy asks for them.
std::optional<std::string> strict_objection(const GraphFacts& graph, const EngineFacts& engine,
                                            const Policy& policy);
// Whether the engine is known to be less exact or to spread a NaN, so that it was chosen knowingly.
bool has_known_risk(const GraphFacts& graph, const EngineFacts& engine);

// Whether the policy allows the less exact engines, or pins an engine for this operation.
bool asks_for_inexact(const Policy& policy, OperationKind operation);
// The part of `objection` which comes from the list of engines known to fail.
std::optional<std::string> known_fault(const GraphFacts& graph, const EngineFacts& engine,
                                       Version cudnn);
// While one lives, no thread is told of a known fault. Tests use it to leave them to the
// self-check.
class KnownFaultsIgnored {
 public:
  KnownFaultsIgnored();
  KnownFaultsIgnored(const KnownFaultsIgnored&) = delete;
  KnownFaultsIgnored& operator=(const KnownFaultsIgnored&) = delete;
  ~KnownFaultsIgnored();
};
// How an engine that may be used strays from what doc/precision.md promises; empty if it does not.
// Under the default policy it is never taken.
std::optional<std::string> known_deviation(const GraphFacts& graph, const EngineFacts& engine);

// Whether cuBLASLt may add up partial sums in the 16-bit type of the result.
bool may_round_partial_sums(const MatmulExtent& matmul, ComputeCapability card);
// The most terms that f32 can add one after another and stay within 2e-5, if they have one sign.
inline constexpr std::int64_t longest_f32_run = std::int64_t{1} << 17;
// Unless it is given lengths, cuDNN's attention gradient then leaves the rest of the tile unmasked.
inline bool ends_in_half_a_tile(std::int64_t keys) { return keys % 128 == 64; }

// From Hopper on, a kernel that cuDNN compiles may start before the one before it has ended. It
// waits for that before it reads a product's operands, but not before it reads those that are fused
// with the product.
inline bool reads_too_early(const GraphFacts& graph, const EngineFacts& engine) {
  return graph.card.major >= 9 && is_product(graph.leader) && graph.fuses_an_operand &&
         engine.compiles_at_run_time();
}
// The most images that the precompiled pooling engine is sure to launch.
inline constexpr std::int64_t most_pooled_images = 65535;

// The most terms of an int8 product whose sum is sure to fit the int32 that engines keep it in.
inline constexpr std::int64_t longest_int8_run = longest_f32_run - 1;

bool calls_cublas(const GraphFacts& graph, const EngineFacts& engine);
// For engines that lack the note that would tell them apart.
bool is_unnoted_winograd(const GraphFacts& graph, const EngineFacts& engine);
bool is_depthwise_engine(const GraphFacts& graph, const EngineFacts& engine);

// Whether any setting within a knob's range may be tried, and not only those the heuristics give.
bool knob_ranges_hold(const GraphFacts& graph);
// Where the settings that may be tried end, which can be below the knob's maximum.
std::int64_t highest_safe_value(const backend::Knob& knob);
// Why cuDNN's heuristics may not even be asked about the graph; empty if they may.
std::optional<std::string> heuristics_fault(const GraphFacts& graph, Version cudnn);

}  // namespace cudnnkit::detail
