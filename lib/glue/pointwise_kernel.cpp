#include <algorithm>
#include <numeric>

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
  const std::int64_t across = std::gcd(tiling.across, pack_width(tiling.axes, 0, tensor, view));
  const std::int64_t down = std::gcd(tiling.down, pack_width(tiling.axes, 1, tensor, view));
  return cat("<", writer.strides(tiling.axes, tensor), ", ", down > across ? 1 : 0, ", ",
             std::max(across, down), ">");
}

std::size_t position_of(const TensorView& view, const TensorViews& views) {
  const auto is_same = [&](const TensorView& other) { return same_view(view, other); };
  return static_cast<std::size_t>(std::find_if(views.begin(), views.end(), is_same) -
                                  views.begin());
}

// Tensor i is held in xi, and the result of operation i in yi.
void write_operations(KernelWriter& writer, const Region& region, const TensorViews& tensors) {
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    writer.line("Registers<", region.nodes[i].result().type, ", Mine::count> y", i, ";");
  }
  writer.line("#pragma unroll");
  writer.line("for (int i = 0; i < Mine::count; ++i) {");
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    if (node.family() == Family::product) {
      writer.line("  y", i, ".at[i] = convert<", node.result().type, ">(product.at[i]);");
      continue;
    }
    std::vector<std::string> operands;
    for (const TensorView& input : node.inputs) {
      const std::optional<std::size_t> producer = producer_of(region, i, input);
      operands.push_back((producer ? cat("y", *producer) : cat("x", position_of(input, tensors))) +
                         ".at[i]");
    }
    writer.line("  y", i, ".at[i] = ", expression_of(node, operands), ";");
  }
  writer.line("}");
}

}  // namespace

ElementwiseTensors elementwise_tensors(const Region& region) {
  TensorViews all;
  for (std::size_t i = region.is_product() ? 1 : 0; i < region.nodes.size(); ++i) {
    for (const TensorView& input : region.nodes[i].inputs) {
      if (!producer_of(region, i, input) && position_of(input, all) == all.size())
        all.push_back(input);
    }
  }
  const std::size_t reads = all.size();
  for (const Node& node : region.nodes) {
    if (region.stores(node.result())) all.push_back(node.result());
  }
  return {std::move(all), reads};
}

void begin_tiles(KernelWriter& writer, const Tiling& tiling) {
  writer.reach(walk_length(tiling.order));
  writer.declare("using Mine = Share<", writer.walk(tiling.axes.size(), tiling.order), ", ",
                 writer.size(tiling.axes[0].size), ", ", writer.size(tiling.axes[1].size), ", ",
                 tiling.across, ", ", tiling.down, ", ", tiling.repeats, ", ", tiling.threads,
                 tiling.edge == Tiling::Edge::ragged ? ", Edge::ragged>;" : ">;");
  writer.line("const Mine mine;");
}

void return_unless_nan(KernelWriter& writer, const ElementwiseTensors& tensors,
                       const Tiling& tiling) {
  const TensorView& result = tensors.all.back();
  const std::string access = access_text(writer, tiling, tensors.all.size() - 1, result);
  writer.line("if (!has_nan(mine.load", access, "(", writer.source(result), "))) return;");
}

GlueKernel finish_tiles(KernelWriter& writer, const Region& region,
                        const ElementwiseTensors& tensors, const Tiling& tiling) {
  std::size_t tensor = 0;
  for (; tensor < tensors.reads; ++tensor) {
    const TensorView& view = tensors.all[tensor];
    writer.line("const auto x", tensor, " = mine.load", access_text(writer, tiling, tensor, view),
                "(", writer.source(view), ");");
  }
  write_operations(writer, region, tensors.all);
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    if (!region.stores(node.result())) continue;
    writer.line("mine.store", access_text(writer, tiling, tensor++, node.result()), "(",
                writer.target(node.result()), ", y", i, ");");
  }
  return writer.finish(divide_up(walk_length(tiling.order), tiling.threads * tiling.repeats),
                       tiling.threads);
}

GlueKernel pointwise_kernel(const Region& region, Sizes sizes) {
  const ElementwiseTensors tensors = elementwise_tensors(region);
  const TensorViews& all = tensors.all;
  // Scattered stores cost more than scattered loads, so the widest output sets the order.
  std::size_t leader = tensors.reads;
  for (std::size_t i = leader; i < all.size(); ++i) {
    if (size_of(all[i].type) > size_of(all[leader].type)) leader = i;
  }
  const Tiling tiling = choose_tiling(all, leader, max_share_of(region, all), sizes);
  KernelWriter writer("pointwise.cu", sizes);
  begin_tiles(writer, tiling);
  return finish_tiles(writer, region, tensors, tiling);
}

}  // namespace cudnnkit::detail
