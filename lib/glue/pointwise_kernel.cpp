#include <algorithm>

#include "core/limits.hpp"
#include "glue/kernel_writer.hpp"
#include "glue/tiling.hpp"

namespace cudnnkit::detail {
namespace {

// A thread's work is unrolled, so these bound its registers and the time to compile it.
constexpr std::int64_t max_share_bytes = 512;
constexpr std::int64_t max_share_cost = 128;

std::int64_t max_share_of(const Region& region, const std::vector<TensorView>& tensors) {
  std::int64_t cost = 0;
  for (const Node& node : region.nodes) cost += node.op->element_function().cost;
  std::int64_t bytes = 0;
  for (const TensorView& view : tensors) {
    if (in_memory(view.role)) bytes += static_cast<std::int64_t>(size_of(view.type));
  }
  return std::min(max_share_cost / cost, max_share_bytes / bytes);
}

// The template arguments of Share::load and Share::store.
std::string access_text(KernelWriter& writer, const Tiling& tiling, std::size_t tensor,
                        const TensorView& view) {
  const std::int64_t across = std::min(tiling.across, pack_width(tiling.axes, 0, tensor, view));
  const std::int64_t down = std::min(tiling.down, pack_width(tiling.axes, 1, tensor, view));
  return cat("<", writer.strides(tiling.axes, tensor), ", ", down > across ? 1 : 0, ", ",
             std::max(across, down), ">");
}

// Input i of `reads` is held in xi, and the result of operation i in yi.
void write_operations(KernelWriter& writer, const Region& region,
                      const std::vector<TensorView>& reads) {
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    writer.line("Registers<", region.nodes[i].result().type, ", Mine::count> y", i, ";");
  }
  writer.line("#pragma unroll");
  writer.line("for (int i = 0; i < Mine::count; ++i) {");
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    std::vector<std::string> operands;
    for (const TensorView& input : region.nodes[i].inputs) {
      const auto is_input = [&](const TensorView& read) { return same_view(read, input); };
      const auto read = std::find_if(reads.begin(), reads.end(), is_input) - reads.begin();
      const std::optional<std::size_t> producer = producer_of(region, i, input);
      operands.push_back((producer ? cat("y", *producer) : cat("x", read)) + ".at[i]");
    }
    writer.line("  y", i, ".at[i] = ", expression_of(region.nodes[i], operands), ";");
  }
  writer.line("}");
}

}  // namespace

GlueKernel pointwise_kernel(const Region& region, Sizes sizes) {
  const std::vector<TensorView> reads = reads_of(region);
  std::vector<TensorView> tensors = reads;
  for (const Node& node : region.nodes) {
    if (region.stores(node.result())) tensors.push_back(node.result());
  }
  // Scattered stores cost more than scattered loads, so the widest output sets the order.
  std::size_t leader = reads.size();
  for (std::size_t i = leader; i < tensors.size(); ++i) {
    if (size_of(tensors[i].type) > size_of(tensors[leader].type)) leader = i;
  }
  const Tiling tiling = choose_tiling(tensors, leader, max_share_of(region, tensors), sizes);
  const std::int64_t tiles = walk_length(tiling.order);

  KernelWriter writer("pointwise.cu", sizes);
  writer.reach(tiles);
  writer.declare("using Mine = Share<", writer.walk(tiling.axes.size(), tiling.order), ", ",
                 writer.size(tiling.axes[0].size), ", ", writer.size(tiling.axes[1].size), ", ",
                 tiling.across, ", ", tiling.down, ", ", tiling.repeats, ", ", tiling.threads,
                 ">;");
  writer.line("const Mine mine;");
  std::size_t tensor = 0;
  for (; tensor < reads.size(); ++tensor) {
    writer.line("const auto x", tensor, " = mine.load",
                access_text(writer, tiling, tensor, reads[tensor]), "(",
                writer.source(reads[tensor]), ");");
  }
  write_operations(writer, region, reads);
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    if (!region.stores(node.result())) continue;
    writer.line("mine.store", access_text(writer, tiling, tensor++, node.result()), "(",
                writer.target(node.result()), ", y", i, ");");
  }
  return writer.finish(divide_up(tiles, tiling.threads * tiling.repeats), tiling.threads);
}

}  // namespace cudnnkit::detail
