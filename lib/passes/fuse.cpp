#include <algorithm>
#include <unordered_map>

#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {
namespace {

// Bounds a kernel's registers and compile time.
constexpr std::size_t max_region_nodes = 128;

bool runs_once(const Node& node) { return node.outputs[0].role == Role::cached; }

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
    for (const Node& node : nodes) add(node);
  }

  std::vector<Region> take() {
    for (std::size_t r = 0; r < regions_.size(); ++r) {
      Region& region = regions_[r];
      for (const Node& node : region.nodes) {
        for (const TensorView& output : node.outputs) {
          const auto reader = last_reader_.find(output.buffer);
          if (!is_bound(output.role) && reader != last_reader_.end() && reader->second == r) {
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

  bool can_join(const Region& region, const Node& node) const {
    const Node& head = region.head();
    if (head.family() != Family::elementwise && !region.is_product()) return false;
    if (head.result().dims != node.result().dims || runs_once(head) != runs_once(node) ||
        region.nodes.size() >= max_region_nodes) {
      return false;
    }
    // Within one launch, an element can depend only on the element in the same place.
    for (const Node& earlier : region.nodes) {
      for (const TensorView& input : node.inputs) {
        if (input.buffer == earlier.result().buffer && !same_view(input, earlier.result()))
          return false;
      }
      for (const TensorView& input : earlier.inputs) {
        if (input.buffer != node.result().buffer) continue;
        if (earlier.family() != Family::elementwise || !same_view(input, node.result()))
          return false;
      }
    }
    return true;
  }

  std::optional<std::size_t> region_for(const Node& node) const {
    if (node.family() != Family::elementwise) return std::nullopt;
    // It must follow whatever makes its inputs, and whatever reads what it overwrites.
    std::optional<std::size_t> earliest;
    bool sole_reader = false;
    for (const TensorView& input : node.inputs) {
      const auto writer = writer_.find(input.buffer);
      if (writer == writer_.end() || writer->second < earliest) continue;
      earliest = writer->second;
      sole_reader = reads_.at(input.buffer) == 1;
    }
    const auto reader = last_reader_.find(node.result().buffer);
    if (reader != last_reader_.end() && reader->second > earliest) {
      earliest = reader->second;
      sole_reader = false;
    }
    // Work that is done once stays in small kernels, which like layers then share.
    if (earliest && (sole_reader || runs_once(node)) && can_join(regions_[*earliest], node))
      return earliest;
    if (runs_once(node)) return std::nullopt;

    // Else the latest region of its sizes, unless that would spoil a finished product's fusion.
    const auto latest = latest_.find(sizes_key(node));
    if (latest == latest_.end() || latest->second < earliest) return std::nullopt;
    const std::size_t r = latest->second;
    const bool related = r == earliest || r + 1 == regions_.size() || !regions_[r].is_product();
    return related && can_join(regions_[r], node) ? std::optional(r) : std::nullopt;
  }

  static std::string sizes_key(const Node& node) { return Key().add(node.outputs[0].dims).bytes(); }

  void add(const Node& node) {
    const std::size_t r = region_for(node).value_or(regions_.size());
    if (r == regions_.size()) {
      regions_.emplace_back();
      latest_[sizes_key(node)] = r;
    }
    regions_[r].nodes.push_back(node);
    for (const TensorView& output : node.outputs) writer_[output.buffer] = r;
    for (const TensorView& input : node.inputs) {
      last_reader_[input.buffer] = std::max(last_reader_[input.buffer], r);
    }
  }

  std::vector<Region> regions_;
  Index reads_;
  Index writer_;
  Index last_reader_;
  std::unordered_map<std::string, std::size_t> latest_;
};

}  // namespace

std::vector<Region> fuse(const Nodes& nodes) { return Fusion(nodes).take(); }

}  // namespace cudnnkit::detail
