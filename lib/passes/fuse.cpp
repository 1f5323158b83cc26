#include <algorithm>
#include <unordered_map>

#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "passes/gates.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {
namespace {

// Bounds a kernel's registers and compile time.
constexpr std::size_t max_region_nodes = 128;
constexpr std::size_t max_row_nodes = 32;
// A long row is read several times, and these are then repeated.
constexpr std::size_t max_prologue_nodes = 4;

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
  explicit Fusion(const Nodes& nodes) {
    for (const Node& node : nodes) {
      for (const TensorView& input : node.inputs) ++reads_[input.buffer];
    }
    const Gates gates = gates_of(nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (gates.is_postponed[i]) continue;
      for (const std::size_t step : gates.activations[i]) add(nodes[step], Joining::latest);
      add(nodes[i], Joining::producer);
    }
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
  // The region that an elementwise node tries first.
  enum class Joining { producer, latest };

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
      earliest = {writer->second, reads_.at(input.buffer) == 1};
    }
    for (const Index* users : {&last_reader_, &writer_}) {
      const auto user = users->find(node.result().buffer);
      if (user != users->end() && user->second > earliest.region) earliest = {user->second, false};
    }
    return earliest;
  }

  // A group starts a region, or extends the last if that is only a few elementwise nodes that feed
  // it.
  std::optional<std::size_t> region_in_group(const Node& node) const {
    const std::optional<std::size_t> earliest = earliest_for(node).region;
    const auto known = groups_.find(node.kernel_group);
    if (known == groups_.end() && (!earliest || *earliest + 1 != regions_.size()))
      return std::nullopt;
    const std::size_t r = known != groups_.end() ? known->second : *earliest;
    const Region& region = regions_[r];
    if (known == groups_.end()) {
      const auto is_plain_step = [&](const Node& each) {
        return each.family() == Family::elementwise && each.kernel_group == 0 &&
               each.result().dims == node.inputs[0].dims;
      };
      if (region.nodes.size() > max_prologue_nodes ||
          !std::all_of(region.nodes.begin(), region.nodes.end(), is_plain_step))
        return std::nullopt;
    }
    const bool joins =
        r >= earliest && is_cached(region.head()) == is_cached(node) && is_in_step(region, node);
    return joins ? std::optional(r) : std::nullopt;
  }

  std::optional<std::size_t> region_for(const Node& node, Joining joining) const {
    if (node.kernel_group != 0) return region_in_group(node);
    if (node.family() != Family::elementwise) return std::nullopt;
    const auto [earliest, sole_reader] = earliest_for(node);
    // Work that is done once stays in small kernels, which like layers then share.
    const bool follows = (sole_reader && joining == Joining::producer) || is_cached(node);
    if (earliest && follows && can_join(regions_[*earliest], node)) return earliest;
    if (is_cached(node)) return std::nullopt;

    // Else the latest region of its sizes, unless that would spoil a finished product's fusion.
    const auto latest = latest_.find(sizes_key(node));
    if (latest == latest_.end() || latest->second < earliest) return std::nullopt;
    const std::size_t r = latest->second;
    const bool related = r == earliest || r + 1 == regions_.size() || !regions_[r].is_product();
    return related && can_join(regions_[r], node) ? std::optional(r) : std::nullopt;
  }

  static std::string sizes_key(const Node& node) { return Key().add(node.outputs[0].dims).bytes(); }

  void add(const Node& node, Joining joining) {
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

  std::vector<Region> regions_;
  Index reads_;
  Index writer_;
  Index last_reader_;
  Index groups_;
  std::unordered_map<std::string, std::size_t> latest_;
};

}  // namespace

std::vector<Region> fuse(const Nodes& nodes) { return Fusion(nodes).take(); }

}  // namespace cudnnkit::detail
