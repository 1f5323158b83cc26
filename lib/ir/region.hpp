#pragma once

#include "ir/node.hpp"

namespace cudnnkit::detail {

// Nodes that are meant for one launch. `verify` says what may be in one.
//
// An input in the buffer of an earlier node's result is that very result, rounded to its type, and
// perhaps broadcast. A stored result may be the memory of another input, element for element; such
// inputs are read first.
struct Region {
  Nodes nodes;
  // The results that go only to later nodes of the region, and never to memory.
  std::vector<BufferId> forwarded{};

  const Node& head() const { return nodes.front(); }
  std::optional<OperationKind> kind() const { return head().kind(); }
  bool is_product() const { return head().family() == Family::product; }
  // The result of the last node.
  const TensorView& result() const { return nodes.back().result(); }
  bool stores(const TensorView& output) const;
};

// The two sizes in a region that works on rows: those of the data, and those with 1 along the rows.
struct RowShape {
  Dims elements;
  Dims rows;
};

// Empty unless the region has a reduction, or elementwise nodes of two sizes.
std::optional<RowShape> rows_of(const Region& region);

// Whether it is elementwise nodes of one size, and then perhaps stores by index.
bool is_pointwise(const Region& region);

// Why the region is malformed, if it is. It is one node; or pointwise; or a product and then
// elementwise nodes of its sizes; or elementwise nodes and reductions that all fit one RowShape.
// Every view lies in one of `buffers`.
Refusal verify(const Region& region, const Buffers& buffers);

// Whether its results come from constants alone.
inline bool is_cached(const Region& region) { return is_cached(region.nodes.back()); }

// Whether it is a product with nothing after it.
inline bool is_unfused(const Region& region) {
  return region.nodes.size() == 1 && region.is_product();
}

// Whether a node before the last rounds its result to a type narrower than its arithmetic.
bool rounds_on_the_way(const Region& region);

// The position of the node before number `reader` that makes this input, if one does.
std::optional<std::size_t> producer_of(const Region& region, std::size_t reader,
                                       const TensorView& input);
// What the region reads from outside itself, and what it stores. Each view appears once.
TensorViews reads_of(const Region& region);
TensorViews writes_of(const Region& region);

// "conv + add + relu".
std::string title_of(const Region& region);
// "matmul of a f32[2,3], b f32[3,4]".
std::string subject_of(const Region& region, const Buffers& buffers);
// Equal for regions that differ only in which buffers they use.
std::string key_of(const Region& region);

}  // namespace cudnnkit::detail
