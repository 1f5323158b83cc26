#include "plan/estimate.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "engines/engine_speed.hpp"
#include "ops/conv.hpp"
#include "ops/unfold.hpp"
#include "ops/wgrad_parts.hpp"

namespace cudnnkit::detail {
namespace {

double bytes_moved(const Region& region) {
  double bytes = 0;
  // A repair usually only looks at the result.
  const TensorViews reads =
      isolation_of(region) == Isolation::repair ? TensorViews{} : reads_of(region);
  for (const TensorViews& views : {reads, writes_of(region)}) {
    for (const TensorView& view : views) {
      if (!in_memory(view.role)) continue;
      bytes += static_cast<double>(element_count(without_repeats(view).dims)) *
               static_cast<double>(bits_of(view.type)) / 8;
    }
  }
  return bytes;
}

Stepping stepping_of(const Node& head) {
  const auto* const conv = head.as<Convolution>();
  const bool is_strided = conv != nullptr && element_count(conv->geometry.stride()) > 1;
  return is_strided ? Stepping::strided : Stepping::every_pixel;
}

// Empty if the region multiplies nothing.
std::optional<Workload> work_of(const Region& region) {
  const Node& head = region.head();
  const bool is_partial = head.as<WgradParts>() != nullptr;
  if ((!region.is_product() && !is_partial) || isolation_of(region) == Isolation::repair)
    return std::nullopt;
  const TensorView result = is_partial ? first_part(region.result()) : region.result();
  Workload work = workload_of(head.kind().value_or(OperationKind::wgrad), head.inputs[0].type,
                              {{{head.inputs[0].dims, head.inputs[0].strides},
                                {head.inputs[1].dims, head.inputs[1].strides},
                                {result.dims, result.strides}}},
                              stepping_of(head));
  work.bytes = bytes_moved(region);
  return work;
}

// Of cuDNN's precompiled matmul, which calls cuBLASLt. Only it would round f32 to TF32.
Method library_method(const Node& matmul) {
  const bool in_tf32 = matmul.inputs[0].type == f32 && suits_tensor_cores(matmul);
  return in_tf32 ? Method::tensor_cores : Method::cublas;
}

// Of a matmul, or of a product that cuDNN does not run.
Method method_of(const Step& step) {
  if (!step.plan) return step.cublas ? Method::cublas : Method::direct;
  return facts_of(step.plan->config()).compiles_at_run_time() ? Method::tensor_cores
                                                              : library_method(step.region.head());
}

// cuDNN's fused convolutions of data that they must rearrange are older kernels. Before Ampere, so
// are those in groups.
double fusion_slowdown(const Workload& work, Method method, ComputeCapability card) {
  if (work.groups > 1 && method == Method::tensor_cores && before_ampere(card)) return 3;
  return work.unaligned_bytes > 0 ? 1.7 : method == Method::padded_groups ? 1.35 : 1;
}

double conv_engine_time(const Region& region, const backend::EngineConfig& config,
                        const Workload& work, ComputeCapability card) {
  const GraphFacts graph = facts_of(config.graph());
  const EngineFacts engine = facts_of(config);
  const Method method = method_of(graph, engine);
  const double fusion = is_unfused(region) ? 1 : fusion_slowdown(work, method, card);
  const double tile = has_unfit_tile(graph, engine) ? 1.7 : 1;
  return fusion * tile * product_time(work, method, card);
}

// Unfold writes the channels of a pixel together, so it reads many planes an element at a time.
double glue_slowdown(const Node& head) {
  constexpr std::int64_t many_planes = 16;
  if (head.as<Unfold>() == nullptr) return 1;
  const TensorView& image = head.inputs[0];
  return image.dims[1] >= many_planes && image.strides[1] != 1 ? 2.5 : 1;
}

}  // namespace

double estimated_time(const Step& step, ComputeCapability card) {
  if (step.frequency == Frequency::once) return 0;
  const std::optional<Workload> work = work_of(step.region);
  if (!work) return copy_time(glue_slowdown(step.region.head()) * bytes_moved(step.region), card);
  if (step.plan && work->kind != OperationKind::matmul)
    return conv_engine_time(step.region, step.plan->config(), *work, card);
  return product_time(*work, method_of(step), card);
}

double estimated_time(const std::vector<Step>& steps, ComputeCapability card) {
  double total = 0;
  for (const Step& step : steps) total += estimated_time(step, card);
  return total;
}

bool is_worth_comparing(const Node& node) {
  constexpr std::int64_t many_elements = 1 << 17;
  if (node.family() != Family::product) return false;
  // As a convolution, a batch of any size takes a launch for each matrix.
  const auto is_batch = [](const TensorView& view) { return without_repeats(view).dims[0] > 1; };
  if (node.kind() == OperationKind::matmul && is_batch(node.inputs[0]) && is_batch(node.inputs[1]))
    return true;
  return is_large(node) ||
         std::max({element_count(node.inputs[0].dims), element_count(node.inputs[1].dims),
                   element_count(node.result().dims)}) > many_elements;
}

std::optional<Method> preferred_transform(const Region& region, ComputeCapability card) {
  if (!is_unfused(region) || suits_tensor_cores(region.head())) return std::nullopt;
  const Workload work = work_of(region).value();
  const auto share = [&](Method method) {
    return product_time(work, method, card) / product_time(work, Method::tiles, card);
  };
  // Winograd's workspace is over twice the size of the tensors.
  constexpr double most_bytes = 256 << 20;
  // With fewer pixels, transforming the filters is most of the work.
  constexpr double fewest_pixels = 4096;
  if (work.suits_winograd && work.rows >= fewest_pixels && work.bytes <= most_bytes &&
      share(Method::winograd) < 0.75)
    return Method::winograd;
  // An FFT spreads a NaN or a rounding error much further, so it must gain more.
  if (work.fft_tiles > 0 && work.multiply_adds() > large_multiply_adds &&
      spectra_bytes(work) <= 2 * most_bytes && share(Method::fft) < 0.5)
    return Method::fft;
  return std::nullopt;
}

double least_time(const Region& region, ComputeCapability card) {
  if (is_cached(region)) return 0;
  const std::optional<Workload> work = work_of(region);
  if (!work) return copy_time(bytes_moved(region), card);
  return least_product_time(*work, region.head().precision, card);
}

double least_engine_time(const Region& region, ComputeCapability card) {
  const std::optional<Workload> work = work_of(region);
  if (!work || is_cached(region)) return least_time(region, card);
  const bool tensor_cores = suits_tensor_cores(region.head());
  if (work->kind == OperationKind::matmul)
    return product_time(*work, library_method(region.head()), card);
  const auto time = [&](Method method) { return product_time(*work, method, card); };
  return std::min({time(tensor_cores ? fastest_on_tensor_cores(*work, card) : Method::tiles),
                   time(preferred_transform(region, card).value_or(Method::tiles)),
                   time(work->suits_depthwise_engine ? Method::depthwise : Method::tiles),
                   time(work->suits_scatter ? Method::scatter : Method::tiles),
                   time(Method::catch_all)});
}

}  // namespace cudnnkit::detail
