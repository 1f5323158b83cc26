#include <algorithm>
#include <numeric>

#include "core/limits.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "glue/tiling.hpp"

namespace cudnnkit::detail {
namespace {

// A thread's work is unrolled, so these bound its registers and the time to compile it.
constexpr std::int64_t max_share_bytes = 512;
constexpr std::int64_t max_share_cost = 128;

std::int64_t max_share_of(const Region& region, const std::vector<TensorView>& tensors) {
  std::int64_t cost = 0;
  for (const Node& node : region.nodes)
    cost += node.op->stores_by_index() ? 1 : node.op->element_function().cost;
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

// The registers that hold an input of node `reader`: xi for tensor i, and yi for the result of node
// i.
std::string registers_of(const Region& region, std::size_t reader, const TensorView& input,
                         const TensorViews& tensors) {
  const std::optional<std::size_t> producer = producer_of(region, reader, input);
  return producer ? cat("y", *producer) : cat("x", position_of(input, tensors));
}

// Those that are loaded element by element.
TensorViews operands_of(const Node& node) {
  if (!node.op->stores_by_index()) return node.inputs;
  const IndexedStore store = node.op->indexed_store(node);
  TensorViews operands{node.inputs[1], store.indices, store.steps};
  if (store.pages) operands.push_back(store.pages->rows);
  return operands;
}

void write_operations(KernelWriter& writer, const Region& region, const TensorViews& tensors) {
  std::size_t count = 0;
  for (; count < region.nodes.size() && !region.nodes[count].op->stores_by_index(); ++count)
    writer.line("Registers<", region.nodes[count].result().type, ", Mine::count> y", count, ";");
  writer.line("#pragma unroll");
  writer.line("for (int i = 0; i < Mine::count; ++i) {");
  for (std::size_t i = 0; i < count; ++i) {
    const Node& node = region.nodes[i];
    if (node.family() == Family::product) {
      writer.line("  y", i, ".at[i] = convert<", node.result().type, ">(product.at[i]);");
      continue;
    }
    std::vector<std::string> operands;
    for (const TensorView& input : node.inputs)
      operands.push_back(registers_of(region, i, input, tensors) + ".at[i]");
    writer.line("  y", i, ".at[i] = ", expression_of(node, operands), ";");
  }
  writer.line("}");
}

// The last argument of Share::store.
std::string shift_of(KernelWriter& writer, const IndexedStore& store, const TensorViews& tensors,
                     const std::string& report) {
  const auto element = [&](const TensorView& view) {
    return cat("x", position_of(view, tensors), ".at[i]");
  };
  const auto sizes = [&](std::initializer_list<std::int64_t> values) {
    std::vector<std::string> codes;
    for (const std::int64_t value : values) codes.push_back(cat(writer.size(value)));
    return join(codes);
  };
  std::string call = cat("Slices<OutOfRange::", store.out_of_range, ", ",
                         sizes({store.run, store.size, store.stride}), ">::");
  std::vector<std::string> arguments{element(store.indices), element(store.steps)};
  if (const std::optional<IndexedStore::Pages>& pages = store.pages) {
    call += cat("paged_offset<",
                sizes({pages->count, pages->size, pages->stride, pages->table.strides[1]}), ">");
    arguments.push_back(cat(writer.source(pages->table), " + ", element(pages->rows)));
  } else {
    call += "offset";
  }
  return cat("[&](int i) { return ", call, "(", join(arguments), ", ", report, "); }");
}

std::int64_t blocks_of(const Tiling& tiling) {
  return divide_up(walk_length(tiling.order), tiling.threads * tiling.repeats);
}

Tiling tiling_of(const Region& region, const ElementwiseTensors& tensors, Sizes sizes) {
  const TensorViews& all = tensors.all;
  // Scattered stores cost more than scattered loads, so the widest output sets the order.
  std::size_t leader = tensors.reads;
  for (std::size_t i = leader; i < all.size(); ++i) {
    if (size_of(all[i].type) > size_of(all[leader].type)) leader = i;
  }
  // The rows of positions and masks are as long as a sequence or a batch, so packs would suit only
  // some sizes.
  const auto is_data = [](const TensorView& view) {
    return in_memory(view.role) && !is_wide_integer(view.type) && view.type != DataType::boolean;
  };
  const bool goes_singly =
      sizes == Sizes::changing &&
      std::none_of(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(tensors.reads), is_data);
  return choose_tiling(all, leader, goes_singly ? 1 : max_share_of(region, all), sizes);
}

}  // namespace

ElementwiseTensors elementwise_tensors(const Region& region) {
  TensorViews all;
  for (std::size_t i = region.is_product() ? 1 : 0; i < region.nodes.size(); ++i) {
    for (const TensorView& input : operands_of(region.nodes[i])) {
      if (!producer_of(region, i, input) && position_of(input, all) == all.size())
        all.push_back(input);
    }
  }
  const std::size_t reads = all.size();
  for (const Node& node : region.nodes) {
    if (region.stores(node.result()))
      all.push_back(node.op->stores_by_index() ? node.op->indexed_store(node).target
                                               : node.result());
  }
  return {std::move(all), reads};
}

void begin_tiles(KernelWriter& writer, const Tiling& tiling, const std::string& block) {
  writer.reach(walk_length(tiling.order));
  writer.line("using Mine = Share<", writer.walk(tiling.axes.size(), tiling.order), ", ",
              writer.size(tiling.axes[0].size), ", ", writer.size(tiling.axes[1].size), ", ",
              tiling.across, ", ", tiling.down, ", ", tiling.repeats, ", ", tiling.threads,
              tiling.edge == Tiling::Edge::ragged ? ", Edge::ragged>;" : ">;");
  writer.line("const Mine mine(", block, ");");
}

void return_unless_nan(KernelWriter& writer, const ElementwiseTensors& tensors,
                       const Tiling& tiling) {
  const TensorView& result = tensors.all.back();
  const std::string access = access_text(writer, tiling, tensors.all.size() - 1, result);
  writer.line("if (!has_nan(mine.load", access, "(", writer.source(result), "))) return;");
}

void write_tiles(KernelWriter& writer, const Region& region, const ElementwiseTensors& tensors,
                 const Tiling& tiling) {
  std::size_t tensor = 0;
  for (; tensor < tensors.reads; ++tensor) {
    const TensorView& view = tensors.all[tensor];
    writer.line("const auto x", tensor, " = mine.load", access_text(writer, tiling, tensor, view),
                "(", writer.source(view), ");");
  }
  write_operations(writer, region, tensors.all);
  const std::string report = region.nodes.back().op->stores_by_index() ? writer.index_report() : "";
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    const Node& node = region.nodes[i];
    if (!region.stores(node.result())) continue;
    const std::string access = access_text(writer, tiling, tensor, tensors.all[tensor]);
    ++tensor;
    const std::string values =
        node.op->stores_by_index()
            ? cat(registers_of(region, i, node.inputs[1], tensors.all), ", ",
                  shift_of(writer, node.op->indexed_store(node), tensors.all, report))
            : cat("y", i);
    writer.line("mine.store", access, "(", writer.target(node.result()), ", ", values, ");");
  }
}

GlueKernel finish_tiles(KernelWriter& writer, const Region& region,
                        const ElementwiseTensors& tensors, const Tiling& tiling) {
  write_tiles(writer, region, tensors, tiling);
  return writer.finish(blocks_of(tiling), tiling.threads);
}

GlueKernel pointwise_kernel(const std::vector<const Region*>& regions, Sizes sizes) {
  KernelWriter writer("pointwise.cu", sizes);
  std::optional<std::int64_t> threads;
  std::int64_t blocks = 0;
  writer.line("Index block = blockIdx.x;");
  for (const Region* region : regions) {
    const ElementwiseTensors tensors = elementwise_tensors(*region);
    Tiling tiling = tiling_of(*region, tensors, sizes);
    threads = tiling.threads = threads.value_or(tiling.threads);
    blocks += blocks_of(tiling);
    const bool is_last = region == regions.back();
    const std::string own_blocks =
        is_last ? "" : cat("value_of<", writer.size(blocks_of(tiling)), ">()");
    if (!is_last) writer.line("if (block < ", own_blocks, ") {");
    begin_tiles(writer, tiling, "block");
    write_tiles(writer, *region, tensors, tiling);
    if (!is_last) writer.line("return;\n  }\n  block -= ", own_blocks, ";");
  }
  return writer.finish(blocks, threads.value());
}

}  // namespace cudnnkit::detail
