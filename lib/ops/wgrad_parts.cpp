#include "ops/wgrad_parts.hpp"

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "ops/conv_kernel.hpp"
#include "ops/image_kernel.hpp"

namespace cudnnkit::detail {
namespace {

// How the work is dealt to threads; see wgrad_parts.cu.
struct Division {
  ConvTile tile;
  std::int64_t lines = 1;
  std::int64_t team = 1;
  WalkDigits taps;  // The threads of one part.
  WalkDigits tiles;
};

// The sizes of an image or a filter, with three spatial axes.
Dims with_depth(Dims dims) {
  while (dims.size() < image_rank) dims = inserted(dims, 2, 1);
  return dims;
}

Division divide(const DirectConv& conv, const ConvTile& tile) {
  constexpr std::int64_t most_sums = 80;
  const Dims w = with_depth(conv.filter);
  const Dims dy = with_depth(conv.result.dims);
  Division division{tile,
                    w[3] * conv.run() * tile.down <= most_sums ? w[3] : 1,
                    conv.runs_along_channels() ? 1 : 32,
                    {},
                    {}};
  const WalkDigit filters{0, w[0] / tile.down, tile.down};
  const WalkDigit lines{3, w[3] / division.lines, division.lines};
  const WalkDigit runs{image_rank + 1, divide_up(w[4], conv.run()), conv.run()};
  division.taps = conv.runs_along_channels()
                      ? WalkDigits{filters, {1, w[1]}, runs, lines, {2, w[2]}}
                      : WalkDigits{{4, division.team}, runs, lines, {2, w[2]}, {1, w[1]}, filters};
  division.tiles = {
      {4, divide_up(dy[4], tile.across), tile.across}, {3, dy[3]}, {2, dy[2]}, {0, dy[0]}};
  return division;
}

// Where neighbouring threads take neighbouring filters, the filters are the fastest axis, so that
// the stores coalesce.
Dims strides_of_parts(const DirectConv& conv, const Dims& dims) {
  if (!conv.runs_along_channels()) return packed.strides(dims);
  Dims order = inserted(sublist(iota(dims.size()), 3, dims.size()), 0, 0);
  order.push_back(2);
  order.push_back(1);
  return strides_in_order(dims, order);
}

}  // namespace

void WgradParts::fields(FieldVisitor& field) { geometry_fields(field("tile", tile), geometry); }

TensorView first_part(const TensorView& parts) {
  return reshaped(sliced(parts, 0, 0, 1), sublist(parts.dims, 1, parts.dims.size())).value();
}

Node wgrad_parts_node(const Node& wgrad, Sizes sizes, Buffers& buffers) {
  constexpr std::int64_t wanted_threads = 1 << 17;
  // Longer sums lose accuracy.
  constexpr std::int64_t most_terms = 1 << 14;
  const auto op = std::make_shared<WgradParts>();
  op->geometry = wgrad.get<Convolution>().geometry;
  const Dims& filter = wgrad.result().dims;
  const DirectConv conv{OperationKind::wgrad, op->geometry, wgrad.inputs[0], wgrad.inputs[1],
                        filter};
  const Division division = divide(conv, conv_tile(conv, sizes));
  op->tile = division.tile.across;

  // With shorter runs, adding up a team's sums and writing them would cost as much as making them.
  const std::int64_t fewest_terms = division.team > 1 ? 48 : 24;
  const std::int64_t terms = walk_length(division.tiles) * op->tile / division.team;
  const std::int64_t count =
      std::max({std::min(wanted_threads / walk_length(division.taps), terms / fewest_terms),
                divide_up(terms, most_terms), std::int64_t{2}});
  const Dims dims = inserted(filter, 0, count);
  return {op,
          wgrad.inputs,
          {new_temporary(buffers, buffers[wgrad.result().buffer].name + " parts",
                         compute_type(conv.source.type), dims, strides_of_parts(conv, dims))}};
}

GlueKernel WgradParts::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const TensorView& parts = node.result();
  const TensorView filter = first_part(parts);
  const DirectConv conv{OperationKind::wgrad, geometry, node.inputs[0], node.inputs[1],
                        filter.dims};
  const Division division = divide(conv, {tile, conv_tile(conv, sizes).down});
  WalkDigits order = division.taps;
  order.push_back({image_rank, parts.dims[0]});
  LoopAxes layout = image_axes(filter);
  layout.push_back({parts.dims[0], {parts.strides[0]}});
  const std::int64_t tiles = walk_length(division.tiles);

  KernelWriter writer("wgrad_parts.cu", sizes);
  writer.reach(std::max(walk_length(order), tiles + parts.dims[0]));
  // One statement each, so that the places in the size table have one order.
  std::vector<std::string> types{conv_arguments(writer, conv, parts.type, division.tile)};
  types.push_back(cat(division.lines, ", ", division.team));
  types.push_back(writer.walk(image_rank + 2, order));
  types.push_back(writer.walk(image_rank, division.tiles));
  types.push_back(cat(writer.size(divide_up(tiles, parts.dims[0]))));
  types.push_back(cat(writer.size(conv.result.dims[conv.filter.size() - 1])));
  types.push_back(source_row(writer, conv, parts.type, division.tile, sizes));
  types.push_back(result_row(writer, conv, parts.type, division.tile, sizes));
  types.push_back(writer.strides(layout, 0));
  types.push_back(cat(std::gcd(pack_width(layout, 0, 0, parts), division.tile.down)));
  const std::vector<std::string> arguments{writer.source(conv.source), writer.source(conv.result),
                                           writer.target(parts)};
  writer.line("wgrad_parts<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(walk_length(order), conv_threads), conv_threads,
                       RegisterUse::freely);
}

}  // namespace cudnnkit::detail
