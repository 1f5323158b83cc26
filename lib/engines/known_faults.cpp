// Engines known to fail. The only place that may key on an engine's number; doc/engines.md gives
// the source of each rule.
#include <algorithm>
#include <atomic>

#include "core/conv_roles.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {
namespace {

struct Suspect {
  const GraphFacts& graph;
  const EngineFacts& engine;

  bool is(OperationKind kind, std::int64_t index) const {
    return graph.leader == kind && graph.operations == 1 && engine.index == index;
  }
  bool is_fused_conv(std::int64_t index) const {
    return graph.leader == OperationKind::conv && graph.operations > 1 && engine.index == index;
  }
  // The cuBLASLt-backed engine. In 9.14 it has no note of any kind.
  bool is_library_matmul() const {
    return graph.leader == OperationKind::matmul && !engine.compiles_at_run_time();
  }
  // These take only 1x1 filters, and round as cuBLASLt does.
  bool is_library_1x1() const {
    return graph.widest_filter == 1 &&
           (is(OperationKind::conv, 58) || is(OperationKind::dgrad, 63) ||
            is(OperationKind::wgrad, 62));
  }
  bool is_channel_norm() const {
    return graph.norm == CUDNN_BATCH_NORM || graph.norm == CUDNN_INSTANCE_NORM;
  }
  bool stores_16_bits() const { return is_half(graph.result_type); }
  bool is_pooling() const {
    return graph.leader == OperationKind::pool || graph.leader == OperationKind::pool_backward;
  }
  // Knobs go by number, as the reports give them.
  bool knob(int type, std::int64_t value) const {
    return engine.has({static_cast<cudnnBackendKnobType_t>(type), value});
  }
};

// From Hopper on, two tensor-core engines divide by zero when asked whether they take such a graph.
bool has_sparse_phases(const GraphFacts& graph) {
  return graph.leader == OperationKind::dgrad && graph.stride_shares_factor &&
         sm_number(graph.card) >= 90;
}

struct Fault {
  Version from;
  Version before;
  const char* symptom;
  bool (*applies)(const Suspect&);
};

constexpr Version always{0, 0, 0};
constexpr Version unfixed{1000, 0, 0};
constexpr Version sparse_phases_fixed{9, 19, 0};
constexpr auto conv = OperationKind::conv;
// Along the second and third axes of a launch.
constexpr std::int64_t most_grid_blocks = 65535;

constexpr Fault faults[] = {
    {always, unfixed, "fails at launch on pointers aligned to less than 16 bytes",
     [](const Suspect& s) { return s.is_library_matmul() && s.graph.low_alignment; }},
    {always, unfixed, "may fail on pointers aligned to less than 16 bytes",
     [](const Suspect& s) {
       const bool fused = is_conv(s.graph.leader) && s.graph.operations > 1;
       return s.graph.low_alignment && (fused || s.graph.leader == OperationKind::wgrad) &&
              !is_catch_all(s.graph, s.engine);
     }},
    {always, unfixed, "may make illegal accesses when it gathers tokens",
     [](const Suspect& s) { return s.graph.gathers_tokens; }},
    {always, unfixed, "gives wrong sums of block-scaled operands before Blackwell",
     [](const Suspect& s) {
       return s.graph.has(OperationKind::dequantize) && sm_number(s.graph.card) < 100;
     }},
    {always, unfixed, "reads past an operand whose batch is broadcast",
     [](const Suspect& s) { return s.is_library_matmul() && s.graph.shared_operand; }},
    {always, unfixed, "stores a fused result in the wrong type",
     [](const Suspect& s) { return s.is_library_matmul() && s.graph.odd_result_type; }},
    {always, unfixed, "gives wrong sums with an addend that varies over the batch",
     [](const Suspect& s) { return s.is_library_matmul() && s.graph.batched_addend; }},
    {always, unfixed, "misplaces a fused result that is neither row- nor column-major",
     [](const Suspect& s) { return s.graph.scattered_result; }},
    {always, unfixed, "approximates gelu, to no better than 16-bit accuracy",
     [](const Suspect& s) {
       return s.is_library_matmul() && s.graph.has(CUDNN_POINTWISE_GELU_FWD) &&
              !is_half(s.graph.operand_type);
     }},
    {always, unfixed, "may ignore unequal padding",
     [](const Suspect& s) {
       const bool checks_padding = s.graph.leader == conv && !s.engine.compiles_at_run_time() &&
                                   !s.engine.has(CUDNN_NUMERICAL_NOTE_FFT) &&
                                   !s.engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD);
       return s.graph.unequal_padding && !checks_padding && !is_catch_all(s.graph, s.engine);
     }},
    {always, unfixed, "may keep NaNs from the old output if alpha is not 1 and beta is 0",
     [](const Suspect& s) { return s.graph.scales_only && !is_catch_all(s.graph, s.engine); }},
    {always, unfixed, "is sound only on aligned channels_last data, in whole 16-byte rows",
     [](const Suspect& s) {
       return is_conv(s.graph.leader) && s.engine.compiles_at_run_time() &&
              s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) &&
              (s.graph.needs_rearranging || s.graph.low_alignment);
     }},
    {always, unfixed,
     "is sound only on aligned data with channels innermost, in whole 16-byte rows",
     [](const Suspect& s) {
       return !is_product(s.graph.leader) && s.engine.compiles_at_run_time() &&
              s.graph.needs_rearranging;
     }},
    {always, unfixed, "broadcasts or reduces soundly only with one value for each channel",
     [](const Suspect& s) { return s.graph.odd_broadcast && s.engine.compiles_at_run_time(); }},
    {always, unfixed, "fails on 1-D pooling; give the tensors a height of 1",
     [](const Suspect& s) { return s.is_pooling() && s.graph.spatial_rank == 1; }},
    {always, unfixed, "may write past the end of a 16-bit result",
     [](const Suspect& s) {
       const bool seen_sound = s.graph.result_type == f16 && s.graph.takes_extreme;
       return s.is_pooling() && s.engine.compiles_at_run_time() && s.stores_16_bits() &&
              !seen_sound;
     }},
    {always, unfixed, "fails at launch without the forward x and y",
     [](const Suspect& s) {
       return s.graph.lacks_forward_data && !s.engine.compiles_at_run_time();
     }},
    {always, unfixed, "may not flip the filter of a true convolution",
     [](const Suspect& s) { return s.graph.flipped && s.engine.compiles_at_run_time(); }},
    {always, unfixed,
     "may leave gaps in a true convolution's gradient if the stride exceeds the filter",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::dgrad && s.graph.flipped &&
              s.graph.stride_outruns_filter && s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
     }},
    {always, sparse_phases_fixed, "may crash if a stride and a dilation share a factor",
     [](const Suspect& s) {
       return has_sparse_phases(s.graph) && s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
     }},
    {always, unfixed, "gives NaN for the tanh of a large number",
     [](const Suspect& s) {
       return is_conv(s.graph.leader) && s.graph.has(CUDNN_POINTWISE_TANH_FWD) &&
              !s.engine.compiles_at_run_time();
     }},
    {always, unfixed, "can run out of memory at launch on a large filter",
     [](const Suspect& s) {
       return s.is_fused_conv(8) && s.engine.compiles_at_run_time() && s.graph.filter_terms > 256;
     }},
    {always, unfixed, "loses accuracy on a filter wider than 3",
     [](const Suspect& s) {
       return is_unnoted_winograd(s.graph, s.engine) && s.graph.widest_filter > 3;
     }},
    {always, unfixed, "misreads the other operands if the product is the last",
     [](const Suspect& s) {
       return is_conv(s.graph.leader) && s.graph.product_comes_last &&
              s.engine.compiles_at_run_time();
     }},
    {always, unfixed, "counts wrongly for index after a product",
     [](const Suspect& s) {
       return is_product(s.graph.leader) && s.graph.has(CUDNN_POINTWISE_GEN_INDEX);
     }},
    {always, unfixed, "may leave results of so large an image unwritten",
     [](const Suspect& s) {
       // Its grid wraps at 65,536 blocks, and a block has fewer results the larger the window is.
       const auto work = static_cast<double>(s.graph.plane) * static_cast<double>(s.graph.terms);
       return s.is_pooling() && !s.engine.compiles_at_run_time() &&
              (s.graph.plane > 1 << 22 || (s.graph.plane > 65535 && work > 0x1p29));
     }},
    {always, unfixed, "may fail at launch on more than 65,535 images",
     [](const Suspect& s) {
       return s.is_pooling() && !s.engine.compiles_at_run_time() &&
              s.graph.images > most_pooled_images;
     }},
    {always, unfixed, "stores booleans eight to a byte, where DataType::boolean has one to a byte",
     [](const Suspect& s) { return s.graph.stored_types.count(DataType::boolean) > 0; }},
    {always, unfixed, "gives wrong int32 sums of an int8 convolution",
     [](const Suspect& s) {
       return is_conv(s.graph.leader) && s.graph.result_type == DataType::int32 &&
              !s.engine.compiles_at_run_time();
     }},
    {always, unfixed, "sums in int32, which so many terms can overflow",
     [](const Suspect& s) {
       return is_product(s.graph.leader) && is_integer(s.graph.operand_type) &&
              s.graph.terms > longest_int8_run;
     }},
    {always, unfixed, "may fail at launch on more than 65,535 groups",
     [](const Suspect& s) {
       return s.graph.groups > most_grid_blocks && !is_catch_all(s.graph, s.engine);
     }},
    {always, unfixed, "may read a condition that is neither 0 nor 1 as false",
     [](const Suspect& s) { return s.graph.selects_by_number; }},
    {always, unfixed, "misreads a norm whose tensors do not all lie in the order of x",
     [](const Suspect& s) { return s.graph.scattered_norm; }},
    {always, unfixed, "fails at launch on a batch or instance norm that lacks a scale or a bias",
     [](const Suspect& s) { return s.is_channel_norm() && s.graph.lacks_affine; }},
    {always, unfixed, "may fail at launch on more than 65,535 samples or heads",
     [](const Suspect& s) { return s.graph.attention.most_batch > most_grid_blocks; }},
    {always, unfixed, "may be wrong for one query with a causal mask and grouped heads",
     [](const Suspect& s) {
       const AttentionFacts& attention = s.graph.attention;
       return attention.queries == 1 && attention.traits.is_causal && attention.shares_keys;
     }},
    {always, unfixed,
     "gives NaN gradients for very negative scores if the keys are an odd multiple of 64 and have "
     "no lengths",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention_backward &&
              ends_in_half_a_tile(s.graph.attention.keys) && !s.graph.attention.has_lengths;
     }},
    {{9, 11, 0},
     {9, 13, 0},
     "known to give wrong gradients for large heads on Hopper",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention_backward && s.graph.card.major == 9 &&
              s.graph.attention.head_size > 128;
     }},
    {{9, 19, 0},
     {9, 23, 1},
     "known to fail on a block-scaled matmul on sm_120",
     [](const Suspect& s) {
       return s.graph.card.major == 12 && s.graph.leader == OperationKind::matmul &&
              (s.graph.has(OperationKind::dequantize) || s.graph.has(OperationKind::quantize));
     }},
    {always, unfixed, "writes only one part of a concat",
     [](const Suspect& s) { return s.graph.has(OperationKind::concat); }},
    {always, unfixed,
     "leaves half of a result unwritten if its type is wider than that of the queries",
     [](const Suspect& s) { return s.graph.attention.mixes_types; }},
    {always, unfixed, "may give NaN for a sample that has no keys",
     [](const Suspect& s) {
       return s.is(OperationKind::attention, 9) && s.graph.attention.has_lengths;
     }},
    {always, unfixed, "makes illegal accesses unless the data has 16 bits",
     [](const Suspect& s) {
       return s.graph.attention.is_one_operation && bits_of(s.graph.operand_type) > 16;
     }},
    {always, unfixed,
     "may leave heads unwritten if there is one query, unless the data has 16 bits",
     [](const Suspect& s) {
       return s.graph.attention.queries == 1 && bits_of(s.graph.operand_type) > 16;
     }},
    {always, unfixed, "ignores a matmul's overrides outside attention",
     [](const Suspect& s) { return s.graph.overrides_sizes && !is_attention(s.graph.leader); }},
    {always, unfixed,
     "may leave the result unwritten if a product is fused with a pooling or another product",
     [](const Suspect& s) {
       return is_product(s.graph.leader) &&
              (s.graph.has(OperationKind::pool) || s.graph.products > 1);
     }},
    {{9, 10, 0},
     {9, 10, 2},
     "known to give wrong attention in this version",
     [](const Suspect& s) { return is_attention(s.graph.leader); }},
    {always,
     {9, 16, 0},
     "may give NaN gradients unless the keys are a multiple of 128, or have lengths",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention_backward &&
              s.graph.attention.keys % 128 != 0 && !s.graph.attention.has_lengths;
     }},
    {always,
     {9, 6, 0},
     "needs its sums of dq cleared before each launch",
     [](const Suspect& s) { return s.graph.attention.adds_atomically; }},
    {always, unfixed, "known to fail on one query and one key",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention_backward &&
              s.graph.attention.queries == 1 && s.graph.attention.keys == 1;
     }},
    {{9, 8, 0},
     {9, 15, 0},
     "known to give wrong 3-D results",
     [](const Suspect& s) { return s.is(conv, 23) && s.graph.spatial_rank == 3; }},
    {always, unfixed, "known to give wrong 3-D results",
     [](const Suspect& s) { return s.is(OperationKind::dgrad, 23) && s.graph.spatial_rank == 3; }},
    {{9, 10, 2},
     {9, 15, 1},
     "may be the broken 3-D TF32 kernel of this version",
     [](const Suspect& s) {
       return s.graph.spatial_rank == 3 && s.graph.operand_type == f32 &&
              s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
     }},
    {{9, 23, 1},
     {9, 24, 0},
     "known to vary from run to run on sm_86",
     [](const Suspect& s) { return s.is(conv, 5) && sm_number(s.graph.card) == 86; }},
    {always, unfixed, "known to make illegal accesses on sm_120",
     [](const Suspect& s) {
       return is_conv(s.graph.leader) && s.graph.card.major == 12 &&
              (s.is(s.graph.leader, 58) || s.is(s.graph.leader, 63));
     }},
    {always, unfixed, "can make an illegal access if it loads through textures",
     [](const Suspect& s) {
       return s.is(OperationKind::wgrad, 1) && s.engine.has({CUDNN_KNOB_TYPE_USE_TEX, 1});
     }},
    {always, unfixed, "known to fail with these knobs",
     [](const Suspect& s) {
       return s.is(conv, 42) && s.knob(4, 3) && s.knob(6, 0) && s.knob(7, 0) &&
              ((s.knob(2, 2) && s.knob(5, 0)) || (s.knob(2, 1) && s.knob(5, 1)));
     }},

};

struct Deviation {
  const char* symptom;
  bool (*applies)(const Suspect&);
};

constexpr auto wgrad = OperationKind::wgrad;

constexpr Deviation deviations[] = {
    {"may round partial sums to 16 bits",
     [](const Suspect& s) {
       if (!s.stores_16_bits()) return false;
       if (s.is_library_matmul() || s.is_library_1x1())
         return may_round_partial_sums(s.graph.matmul, s.graph.card);
       return s.is(wgrad, 47) || s.is(wgrad, 61) || s.is(OperationKind::dgrad, 2);
     }},
    {"may round the product to 16 bits before it adds the old output",
     [](const Suspect& s) {
       // Others blend in a second kernel, which also changes the layout or adds up partial sums.
       const bool direct =
           s.graph.leader == wgrad ? s.is(wgrad, 33) || s.is(wgrad, 49) : !s.graph.strided;
       const bool one_kernel = direct && s.graph.groups == 1 && !s.graph.needs_rearranging &&
                               !s.graph.low_alignment &&
                               s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
       return s.graph.blends && s.stores_16_bits() && !one_kernel &&
              !is_catch_all(s.graph, s.engine);
     }},
    {"loses accuracy in its Winograd transform",
     [](const Suspect& s) {
       return is_unnoted_winograd(s.graph, s.engine) &&
              (s.stores_16_bits() || s.graph.terms > longest_f32_run / 4);
     }},
    {"loses accuracy on so long a sum",
     [](const Suspect& s) {
       if (s.graph.operand_type != f32 || s.engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
           !is_conv(s.graph.leader)) {
         return false;
       }
       // The other weight-gradient engines add in pieces, and the catch-all in few of them.
       if (s.graph.leader != wgrad || s.is(wgrad, 67)) return s.graph.terms > longest_f32_run;
       return is_catch_all(s.graph, s.engine) && s.graph.terms > longest_f32_run * 128;
     }},
    {"computes gelu by the tanh approximation",
     [](const Suspect& s) {
       return s.is_library_matmul() && s.graph.has(CUDNN_POINTWISE_GELU_FWD);
     }},
    {"gives the other operand of min or max in place of a NaN",
     [](const Suspect& s) {
       return s.graph.has(CUDNN_POINTWISE_MIN) || s.graph.has(CUDNN_POINTWISE_MAX);
     }},
    {"gives 0 for the ReLU of a NaN",
     [](const Suspect& s) {
       const bool in_tf32 = s.is_fused_conv(39) && s.graph.operand_type == f32;
       return s.graph.has(CUDNN_POINTWISE_RELU_FWD) &&
              (s.is_fused_conv(0) || s.is_fused_conv(11) || in_tf32);
     }},
    {"gives 0 in place of minus infinity",
     [](const Suspect& s) {
       return is_half(s.graph.operand_type) && !s.graph.has(CUDNN_POINTWISE_RELU_FWD) &&
              (s.is(conv, 47) || s.is_fused_conv(32));
     }},
    {"spreads a NaN to neighbouring pixels that do not depend on it",
     [](const Suspect& s) {
       // These fill out the filter with zeros, so that every phase of the stride has the same taps.
       constexpr std::int64_t engines[] = {40, 43, 56, 57, 58};
       const auto is_it = [&](std::int64_t index) { return s.is(OperationKind::dgrad, index); };
       return s.graph.strided && std::any_of(std::begin(engines), std::end(engines), is_it);
     }},
    {"gives the largest finite number in place of an infinity, and may pass over a NaN",
     [](const Suspect& s) { return s.graph.takes_extreme && !is_attention(s.graph.leader); }},
    {"magnifies the rounding error of the mean, so that a constant row does not give 0",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::norm && s.graph.norm != CUDNN_RMS_NORM &&
              !s.is_channel_norm();
     }},
    {"gives 0 for a query whose biases are all near the lowest finite number",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention &&
              s.graph.attention.traits.bias.value_or(f16) != f16;
     }},
    {"gives wrong gradients for a query whose biases are all very negative",
     [](const Suspect& s) {
       return s.graph.leader == OperationKind::attention_backward && s.graph.attention.traits.bias;
     }},
    {"loses the accuracy of a sine, a cosine or a tangent as its argument grows",
     [](const Suspect& s) {
       return s.graph.has(CUDNN_POINTWISE_SIN) || s.graph.has(CUDNN_POINTWISE_COS) ||
              s.graph.has(CUDNN_POINTWISE_TAN);
     }},
    {"lets a NaN gradient through a ReLU where that is clipped",
     [](const Suspect& s) { return s.graph.clips_gradient; }},
    {"may give NaN for a whole power of a negative number",
     [](const Suspect& s) {
       return is_product(s.graph.leader) && s.graph.has(CUDNN_POINTWISE_POW);
     }},
};

std::atomic<int> ignorers{0};

}  // namespace

KnownFaultsIgnored::KnownFaultsIgnored() { ++ignorers; }
KnownFaultsIgnored::~KnownFaultsIgnored() { --ignorers; }

std::optional<std::string> known_fault(const GraphFacts& graph, const EngineFacts& engine,
                                       Version cudnn) {
  if (ignorers > 0) return std::nullopt;
  for (const Fault& fault : faults) {
    if (!(cudnn < fault.from) && cudnn < fault.before && fault.applies({graph, engine})) {
      return fault.symptom;
    }
  }
  return std::nullopt;
}

std::optional<std::string> known_deviation(const GraphFacts& graph, const EngineFacts& engine) {
  for (const Deviation& deviation : deviations) {
    if (deviation.applies({graph, engine})) return deviation.symptom;
  }
  return std::nullopt;
}

// Its kernels for odd rows were seen to split any depth past one tensor-core step. With whole rows,
// those made for Hopper keep their partial sums in f32. For other cards it is assumed that only a
// deep product is split, and only if it has too few tiles to fill the card.
bool may_round_partial_sums(const MatmulExtent& matmul, ComputeCapability card) {
  if (!matmul.whole_rows) return matmul.depth > 8;
  const bool keeps_f32 = card.major == 9 || card.major == 10;
  return !keeps_f32 && matmul.depth >= 512 && matmul.results / 256 <= matmul.depth;
}

bool calls_cublas(const GraphFacts& graph, const EngineFacts& engine) {
  const Suspect suspect{graph, engine};
  return suspect.is_library_matmul() || suspect.is_library_1x1();
}

bool is_unnoted_winograd(const GraphFacts& graph, const EngineFacts& engine) {
  return Suspect{graph, engine}.is(wgrad, 17);
}

bool is_depthwise_engine(const GraphFacts& graph, const EngineFacts& engine) {
  return Suspect{graph, engine}.is(wgrad, 16) && engine.compiles_at_run_time();
}

// Some f64 engines report more tile sizes than they have kernels for, and crash on the rest.
bool knob_ranges_hold(const GraphFacts& graph) { return graph.operand_type != f64; }

// A weight gradient can fault if it loads through textures, which no heuristic asks for.
std::int64_t highest_safe_value(const backend::Knob& knob) {
  return knob.type == CUDNN_KNOB_TYPE_USE_TEX ? knob.minimum : knob.maximum;
}

std::optional<std::string> heuristics_fault(const GraphFacts& graph, Version cudnn) {
  if (graph.leader == OperationKind::matmul && graph.from_profile && sm_number(graph.card) >= 90 &&
      graph.terms >= 1024 && cudnn < Version{9, 19, 0}) {
    return "before cuDNN 9.19, the heuristics can crash on a deep matmul for a Hopper profile";
  }
  if (is_conv(graph.leader) && graph.from_profile && graph.card.major >= 10 &&
      cudnn < Version{9, 19, 0}) {
    return "before cuDNN 9.19, the heuristics can crash on a convolution for a Blackwell profile";
  }
  if (graph.has(OperationKind::concat)) return "the heuristics can crash on a graph with a concat";
  if (!has_sparse_phases(graph) || !(cudnn < sparse_phases_fixed)) return std::nullopt;
  return "before cuDNN 9.19, the heuristics can crash on a dgrad whose stride and dilation share a "
         "factor";
}

}  // namespace cudnnkit::detail
