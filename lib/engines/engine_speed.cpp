#include "engines/engine_speed.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

// Families of engines are known by their knobs and notes, since their numbers change.

double time_by(Method method, const GraphFacts& graph) {
  return product_time(graph.work, method, graph.card);
}

// Whether it is the engine for a data gradient that adds each tap's result to its pixel atomically.
bool scatters(const EngineFacts& engine) {
  return engine.has(CUDNN_KNOB_TYPE_USE_TEX) && engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
}

// Some engines for a weight gradient give each sum to one block, so long sums leave the card idle.
// They have twins with a knob that cuts the sums into slices.
bool leaves_card_idle(const GraphFacts& graph, const EngineFacts& engine) {
  return graph.leader == OperationKind::wgrad && engine.has(CUDNN_KNOB_TYPE_SPECFILT) &&
         !engine.has(CUDNN_KNOB_TYPE_SPLIT_K_SLC) &&
         unsplit_wgrad_time(graph.work) > 2 * time_by(method_of(graph, engine), graph);
}

// These engines work on one dense NCHW tensor at a time, which a group is only in a single image.
bool copies_each_group(const GraphFacts& graph, const EngineFacts& engine) {
  return graph.groups > 1 && engine.has(CUDNN_KNOB_TYPE_IDX_MODE) &&
         !engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) &&
         (graph.work.images > 1 || !graph.needs_rearranging);
}

Method tensor_core_method(const GraphFacts& graph, const EngineFacts& engine) {
  if (graph.groups == 1 || before_ampere(graph.card)) return Method::tensor_cores;
  if (engine.compiles_at_run_time()) return Method::compiled_groups;
  if (engine.has(CUDNN_KNOB_TYPE_KBLOCK)) return Method::group_by_group;
  return graph.work.has_irregular_groups ? Method::padded_groups : Method::tensor_cores;
}

bool may_use_tensor_cores(const GraphFacts& graph) {
  return graph.operand_type == f32 ? graph.allows_tf32
                                   : has_tensor_cores(graph.card, graph.operand_type);
}

bool mishandles_groups(const GraphFacts& graph, const EngineFacts& engine) {
  if (graph.groups == 1) return false;
  if (engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
      (graph.work.has_irregular_groups && may_use_tensor_cores(graph))) {
    return time_by(method_of(graph, engine), graph) >
           1.2 * time_by(fastest_on_tensor_cores(graph.work, graph.card), graph);
  }
  // The copies of an NCHW batch run at a small part of the bandwidth.
  return copies_each_group(graph, engine) && graph.needs_rearranging;
}

// An FFT of a small filter pays only over many images, and not over single rows.
bool transforms_too_little(const GraphFacts& graph, const EngineFacts& engine) {
  return engine.has(CUDNN_NUMERICAL_NOTE_FFT) && graph.work.fft_tiles == 0 &&
         (graph.work.images < 8 || graph.is_one_row);
}

// On few channels, an FFT's tiles are nearly as empty as those of any other engine.
bool loses_to_scatter(const GraphFacts& graph, const EngineFacts& engine) {
  return method_of(graph, engine) == Method::fft && graph.work.suits_scatter &&
         time_by(Method::fft, graph) > 1.5 * time_by(Method::scatter, graph);
}

// Of the two older engines for a data gradient, one adds atomically, which is slow for many taps
// of many channels. The deterministic one is seldom fast, and tens of times slower on long rows.
bool is_slow_dgrad(const GraphFacts& graph, const EngineFacts& engine) {
  if (graph.leader != OperationKind::dgrad || !engine.has(CUDNN_KNOB_TYPE_USE_TEX)) return false;
  if (!scatters(engine)) return true;
  if (method_of(graph, engine) != Method::scatter || graph.stepping == Stepping::strided)
    return false;
  // The other engines are slower still only where they must copy the groups of an NCHW batch.
  if (graph.groups > 1) return !graph.needs_rearranging || graph.work.images == 1;
  return time_by(Method::scatter, graph) > 1.6 * time_by(Method::tiles, graph);
}

}  // namespace

Method method_of(const GraphFacts& graph, const EngineFacts& engine) {
  if (engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) return tensor_core_method(graph, engine);
  if (engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) && graph.work.suits_winograd)
    return Method::winograd;
  if (engine.has(CUDNN_NUMERICAL_NOTE_FFT) && graph.work.fft_tiles > 0) return Method::fft;
  if (is_depthwise_engine(graph, engine) && graph.work.suits_depthwise_engine)
    return Method::depthwise;
  if (graph.work.suits_scatter && scatters(engine)) return Method::scatter;
  // The others that compile at run time also have a thread for each result, in one launch.
  if (is_catch_all(graph, engine) || engine.compiles_at_run_time()) return Method::catch_all;
  if (copies_each_group(graph, engine)) return Method::staged_tiles;
  const bool sums_in_order = graph.leader == OperationKind::wgrad && graph.groups == 1 &&
                             !engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  return sums_in_order ? Method::by_image : Method::tiles;
}

std::optional<std::string> slowness(const GraphFacts& graph, const EngineFacts& engine) {
  if (!is_conv(graph.leader) || graph.work.multiply_adds() <= large_multiply_adds)
    return std::nullopt;
  const Method method = method_of(graph, engine);
  if (method == Method::catch_all && time_by(method, graph) > time_by(Method::tiles, graph)) {
    return is_catch_all(graph, engine) ? "the catch-all engine, too slow at this size"
                                       : "compiles a direct kernel, too slow at this size";
  }
  const bool goes_by_group =
      method == Method::tiles || method == Method::staged_tiles || method == Method::scatter;
  if (goes_by_group && graph.groups > 1 &&
      time_by(Method::tiles, graph) > 4 * time_by(Method::catch_all, graph))
    return "takes a launch for each group";
  if (graph.operations == 1 || engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
      !has_tensor_cores(graph.card, graph.operand_type))
    return std::nullopt;
  return "fuses without tensor cores, which at this size is slower than a second kernel";
}

bool wastes_tensor_cores(const GraphFacts& graph, const EngineFacts& engine) {
  // With fewer channels in a group, cuDNN has special engines that the estimate does not know.
  constexpr double fewest_channels = 16;
  const Workload& work = graph.work;
  if (!is_conv(graph.leader) || work.multiply_adds() <= large_multiply_adds ||
      !has_tensor_cores(graph.card, graph.operand_type) ||
      engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE))
    return false;
  // Unless it scatters, another engine goes over every tap of each pixel, though a stride skips
  // most.
  if (graph.leader == OperationKind::dgrad && graph.stepping == Stepping::strided &&
      graph.groups == 1 && !scatters(engine))
    return true;
  return std::min(work.inputs, work.outputs) >= fewest_channels &&
         time_by(method_of(graph, engine), graph) > 4 * time_by(Method::tensor_cores, graph);
}

bool has_unfit_tile(const GraphFacts& graph, const EngineFacts& engine) {
  constexpr std::int64_t large_tile = 4;
  constexpr std::int64_t small_tile = 12;
  if (graph.leader != OperationKind::conv || graph.groups > 1 || graph.operand_type != f32 ||
      before_ampere(graph.card) || !engine.has(CUDNN_KNOB_TYPE_IDX_MODE) ||
      engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE))
    return false;
  const Workload& work = graph.work;
  const double results = work.rows * work.outputs;
  if (engine.has({CUDNN_KNOB_TYPE_TILE_SIZE, large_tile}))
    return results < 1e6 || work.outputs <= 32;
  return engine.has({CUDNN_KNOB_TYPE_TILE_SIZE, small_tile}) && results > 2e6 &&
         work.outputs >= 64 && graph.terms >= 1024;
}

bool is_poor_fit(const GraphFacts& graph, const EngineFacts& engine) {
  return is_conv(graph.leader) && !before_ampere(graph.card) &&
         (leaves_card_idle(graph, engine) || mishandles_groups(graph, engine) ||
          transforms_too_little(graph, engine) || is_slow_dgrad(graph, engine) ||
          loses_to_scatter(graph, engine));
}

bool wants_compiled_groups(const GraphFacts& graph) {
  return is_conv(graph.leader) && may_use_tensor_cores(graph) &&
         graph.work.multiply_adds() > large_multiply_adds &&
         fastest_on_tensor_cores(graph.work, graph.card) == Method::compiled_groups;
}

bool prefers_precompiled(const GraphFacts& graph) {
  // Run-time compilation is slow before Ampere, and needless for a fusion that comes precompiled.
  if (before_ampere(graph.card)) return true;
  if (graph.leader != OperationKind::matmul)
    return is_conv(graph.leader) && graph.operations > 1 && !wants_compiled_groups(graph);
  return is_deep_matmul(graph.work);
}

}  // namespace cudnnkit::detail
