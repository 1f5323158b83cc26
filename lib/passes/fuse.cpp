#include <algorithm>
#include <unordered_map>

#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "passes/passes.hpp"
#include "passes/placement.hpp"
#include "passes/same_elements.hpp"

namespace cudnnkit::detail {
namespace {

// Bounds a kernel's registers and compile time.
constexpr std::size_t max_region_nodes = 128;
constexpr std::size_t max_row_nodes = 32;

// A product that is only copied somewhere can be written there.
void drop_copy(Region& region) {
  if (region.nodes.size() != 2 || !region.is_product()) return;
  Node& head = region.nodes[0];
  const Node& copy = region.nodes[1];
  const DataType type = head.result().type;
  const bool skips_rounding = is_half(type) && type != copy.result().type;
  if (region.stores(head.result()) || !is_plain(copy, PointwiseMode::identity) || skips_rounding ||
      !is_result_type(head.inputs[0].type, copy.result().type)) {
    return;
  }
  head.result() = copy.result();
  region.forwarded.clear();
  region.nodes.pop_back();
}

class Fusion {
 public:
  Fusion(const Nodes& nodes, const PassContext& context)
      : flow_(nodes), crosses_views_(context.optimizes_glue()) {
    for (const Placement& placement : placements_of(nodes, flow_))
      add(nodes[placement.node], placement.joining);
  }

  std::vector<Region> take() {
    for (std::size_t r = 0; r < regions_.size(); ++r) {
      Region& region = regions_[r];
      // A buffer that is updated in place is in memory, whoever reads it next.
      const TensorViews reads = reads_of(region);
      const auto is_read = [&](BufferId buffer) {
        return std::any_of(reads.begin(), reads.end(),
                           [&](const TensorView& read) { return read.buffer == buffer; });
      };
      for (const Node& node : region.nodes) {
        for (const TensorView& output : node.outputs) {
          const auto reader = last_reader_.find(output.buffer);
          if (!is_bound(output.role) && reader != last_reader_.end() && reader->second == r &&
              !is_read(output.buffer)) {
            region.forwarded.push_back(output.buffer);
          }
        }
      }
      drop_copy(region);
    }
    return std::move(regions_);
  }

 private:
  using Index = std::unordered_map<BufferId, std::size_t>;

  // Within one launch, an element can depend only on the element in the same place, or on its row.
  static bool is_in_step(const Region& region, const Node& node) {
    const TensorView& result = node.result();
    for (const Node& earlier : region.nodes) {
      const TensorView& made = earlier.result();
      if (made.buffer == result.buffer && made.dims != result.dims) return false;
      for (const TensorView& input : node.inputs) {
        if (input.buffer != made.buffer) continue;
        if (!same_view(made.dims != input.dims ? without_repeats(input) : input, made))
          return false;
      }
      for (const TensorView& input : earlier.inputs) {
        if (input.buffer == result.buffer &&
            (earlier.family() == Family::product || !same_view(input, result)))
          return false;
      }
    }
    return true;
  }

  // For an elementwise node that is in no kernel group.
  static bool can_join(const Region& region, const Node& node) {
    const Node& head = region.head();
    if (region.nodes.back().op->stores_by_index()) return false;
    const std::optional<RowShape> shape = rows_of(region);
    if (!shape && head.family() != Family::elementwise && !region.is_product()) return false;
    // A lone reduction may yet be rewritten, or go to cuDNN.
    if (shape && region.nodes.size() == 1) return false;
    const Dims& dims = node.result().dims;
    const bool fits =
        shape ? dims == shape->elements || dims == shape->rows : dims == head.result().dims;
    return fits && is_cached(head) == is_cached(node) &&
           region.nodes.size() < (shape ? max_row_nodes : max_region_nodes) &&
           is_in_step(region, node);
  }

  // For a store by index. Those in one region write the parts of one slice.
  static bool can_end(const Region& region, const Node& store) {
    const Node& head = region.head();
    if (!is_pointwise(region) || head.loop_dims() != store.loop_dims() || is_cached(head) ||
        is_cached(store) || has_empty_tensor(store))
      return false;
    for (const Node& earlier : region.nodes) {
      if (earlier.op->stores_by_index()) {
        const TensorView& part = earlier.result();
        const TensorView& own = store.result();
        if (part.buffer != own.buffer || !same_view(earlier.inputs[2], store.inputs[2]) ||
            part.dims != own.dims || part.strides != own.strides || part.offset == own.offset)
          return false;
        continue;
      }
      const auto is_target = [&](const TensorView& view) {
        return view.buffer == store.result().buffer;
      };
      if (std::any_of(earlier.inputs.begin(), earlier.inputs.end(), is_target)) return false;
      for (std::size_t i = 0; i < store.inputs.size(); ++i) {
        if (store.inputs[i].buffer == earlier.result().buffer &&
            (i != 1 || !same_view(store.inputs[i], earlier.result())))
          return false;
      }
    }
    return true;
  }

  static bool is_plain_run(const Region& region) {
    return std::all_of(region.nodes.begin(), region.nodes.end(), [&](const Node& node) {
      return node.family() == Family::elementwise &&
             node.result().dims == region.head().result().dims;
    });
  }

  // An operand that the region makes, but shows another way.
  struct Crossing {
    TensorView made;
    TensorView read;
  };

  std::optional<Crossing> crossing_of(const Region& region, const Node& node) const {
    if (!crosses_views_ || !region.head().op->shares_kernels() || is_cached(region) ||
        is_cached(node))
      return std::nullopt;
    for (const TensorView& input : node.inputs) {
      const std::optional<std::size_t> producer = producer_of(region, region.nodes.size(), input);
      if (!producer) continue;
      const TensorView& made = region.nodes[*producer].result();
      if (is_whole(input) && !same_view(input, made)) return Crossing{made, input};
    }
    return std::nullopt;
  }

  // Whether the region can take the node, as `takes` judges. Across a reshape or a transpose, one
  // of the two is first given the loops of the other.
  template <class Takes>
  bool fit(Region& region, Node& node, const Takes& takes) const {
    if (takes(region, node)) return true;
    const std::optional<Crossing> crossing = crossing_of(region, node);
    if (!crossing) return false;
    const auto shown = node.kernel_group == 0 && node.family() == Family::elementwise
                           ? looping_as({node}, crossing->read, crossing->made)
                           : std::nullopt;
    if (shown && takes(region, shown->front())) return node = shown->front(), true;
    const auto nodes = is_plain_run(region)
                           ? looping_as(region.nodes, crossing->made, crossing->read)
                           : std::nullopt;
    if (!nodes || !takes(Region{*nodes}, node)) return false;
    region.nodes = *nodes;
    return true;
  }

  // The first region that a node could be in. It must follow whatever makes its inputs, and
  // whatever reads or writes what it overwrites.
  struct Earliest {
    std::optional<std::size_t> region;
    bool as_sole_reader = false;  // Of something that this region makes.
  };

  Earliest earliest_for(const Node& node) const {
    Earliest earliest;
    for (const TensorView& input : node.inputs) {
      const auto writer = writer_.find(input.buffer);
      if (writer == writer_.end() || writer->second < earliest.region) continue;
      earliest = {writer->second, flow_.reader_of(input) != nullptr};
    }
    for (const Index* users : {&last_reader_, &writer_}) {
      const auto user = users->find(node.result().buffer);
      if (user != users->end() && user->second > earliest.region) earliest = {user->second, false};
    }
    return earliest;
  }

  // A group starts a region, or extends the last if that is only a few elementwise nodes that feed
  // it.
  std::optional<std::size_t> region_in_group(Node& node) {
    const std::optional<std::size_t> earliest = earliest_for(node).region;
    const auto fits = [](const Region& region, const Node& each) {
      return is_cached(region.head()) == is_cached(each) && is_in_step(region, each);
    };
    if (const auto known = groups_.find(node.kernel_group); known != groups_.end()) {
      const std::size_t r = known->second;
      return r >= earliest && fits(regions_[r], node) ? std::optional(r) : std::nullopt;
    }
    const auto is_prologue = [&](const Region& region, const Node& first) {
      const auto is_free = [](const Node& each) { return each.kernel_group == 0; };
      return region.nodes.size() <= max_prologue_nodes && is_plain_run(region) &&
             std::all_of(region.nodes.begin(), region.nodes.end(), is_free) &&
             region.head().result().dims == first.inputs[0].dims && fits(region, first);
    };
    return earliest && *earliest + 1 == regions_.size() &&
                   fit(regions_[*earliest], node, is_prologue)
               ? earliest
               : std::nullopt;
  }

  std::optional<std::size_t> region_for(Node& node, Joining joining) {
    if (node.kernel_group != 0) return region_in_group(node);
    const bool is_store = node.op->stores_by_index();
    if (node.family() != Family::elementwise && !is_store) return std::nullopt;
    const auto [earliest, sole_reader] = earliest_for(node);
    if (is_store)
      return earliest && fit(regions_[*earliest], node, can_end) ? earliest : std::nullopt;
    const auto joins = [&](std::size_t r) {
      return !(joining == Joining::no_product && regions_[r].is_product()) &&
             fit(regions_[r], node, can_join);
    };
    // What the user keeps is stored anyway, so it loses nothing by being made early. Work that is
    // done once stays in small kernels, which like layers then share.
    const bool follows =
        (sole_reader && joining != Joining::latest) || is_cached(node) ||
        (earliest && is_bound(node.result().role) && !regions_[*earliest].is_product());
    if (earliest && follows && joins(*earliest)) return earliest;
    if (is_cached(node)) return std::nullopt;

    // Else the latest region of its sizes, unless that would spoil a finished product's fusion.
    const auto latest = latest_.find(sizes_key(node));
    if (latest == latest_.end() || latest->second < earliest)
      return earliest && crossing_of(regions_[*earliest], node) && joins(*earliest) ? earliest
                                                                                    : std::nullopt;
    const std::size_t r = latest->second;
    const bool related = r == earliest || r + 1 == regions_.size() || !regions_[r].is_product();
    return related && joins(r) ? std::optional(r) : std::nullopt;
  }

  static std::string sizes_key(const Node& node) { return Key().add(node.outputs[0].dims).bytes(); }

  void add(Node node, Joining joining) {
    const std::size_t r = region_for(node, joining).value_or(regions_.size());
    if (r == regions_.size()) regions_.emplace_back();
    if (regions_[r].nodes.empty() || node.kernel_group != 0) latest_[sizes_key(node)] = r;
    groups_[node.kernel_group] = r;
    regions_[r].nodes.push_back(node);
    for (const TensorView& output : node.outputs)
      writer_[output.buffer] = std::max(writer_[output.buffer], r);
    for (const TensorView& input : node.inputs) {
      last_reader_[input.buffer] = std::max(last_reader_[input.buffer], r);
    }
  }

  Dataflow flow_;
  bool crosses_views_;
  std::vector<Region> regions_;
  Index writer_;
  Index last_reader_;
  Index groups_;
  std::unordered_map<std::string, std::size_t> latest_;
};

}  // namespace

std::vector<Region> fuse(const Nodes& nodes, const PassContext& context) {
  return Fusion(nodes, context).take();
}

}  // namespace cudnnkit::detail
