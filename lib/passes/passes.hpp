#pragma once

#include <set>
#include <vector>

#include "graph/graph_data.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// Whether the passes that only make a graph faster run. Without them it may need less memory.
enum class Optimization { on, off };

struct Effort {
  Optimization optimization = Optimization::on;
  Caching caching = Caching::allowed;
  // The numbers of the subgraphs that are to run as their decompositions.
  std::set<std::int64_t> decomposed{};
  // Each value of `Node::composite`, once for each of its lowerings that is passed over.
  std::multiset<BufferId> expanded{};
};

// What the passes know besides the graph.
struct PassContext {
  const Policy& policy;
  ComputeCapability card;
  DataType graph_type;
  DataType number_type;  // Of the values that come from scalars and literals alone.
  Optimization optimization;

  bool optimizes() const { return optimization == Optimization::on; }
  // For a change that counts on glue to run the result.
  bool optimizes_glue() const { return optimizes() && allows_glue(policy); }
  bool is_narrow() const { return policy.intermediates() == Intermediates::narrow; }
};

// A graph as the launches that it would like, in order.
struct FusedGraph {
  Buffers buffers;
  std::vector<Region> regions;
};

// Runs the passes below, in the order in which they are declared.
FusedGraph run_passes(const GraphData& graph, const Policy& policy, ComputeCapability card,
                      const Effort& effort = {});

// Puts one node in place of the decomposition of each graph of the builders, but for those named.
void keep_whole(Ir& ir, const std::vector<HeldGraph>& held,
                const std::set<std::int64_t>& decomposed);

// Removes the nodes that no output or update depends on.
void prune(Ir& ir);

// Keeps one of each set of nodes that compute the same from the same operands.
void share_repeats(Ir& ir);

// Turns the constant scales and shifts that follow a product, such as an inference batch norm, into
// scaled weights and one bias. It changes the rounding, and so is for Intermediates::narrow.
void fold_scales(Ir& ir, const PassContext& context, const std::set<BufferId>& unfolded);

// Gives each result the type that it is held in, and casts the operands of products.
void assign_types(Ir& ir, const PassContext& context);

// Makes one matmul of those that multiply one value by constant weights, with their biases. Those
// whose first result is in `apart` share the weights' memory but not the launch, so plans that
// choose differently can use one copy.
void merge_matmuls(Ir& ir, const std::multiset<BufferId>& apart);

// Has the pointwise work on both sides of a concat or a slice done part by part, so that it fuses.
void split_pointwise(Ir& ir);

// Gives each result its strides and its buffer, and lowers each node to ones on strided memory.
void assign_layouts(Ir& ir, const PassContext& context, const std::multiset<BufferId>& expanded);

// Has each matmul by quantized weights read their codes, or expand them a piece at a time, so that
// no wider copy of them is kept.
void keep_weights_packed(Ir& ir, const PassContext& context);

// Has the kernel for a few rows also do the gated activation after its matmul, as in SwiGLU.
void join_gates(Ir& ir, const PassContext& context);

// Gives the results that depend on constants alone the role `cached`, and moves their nodes first.
void fold_constants(Ir& ir);

// Groups the nodes into regions.
std::vector<Region> fuse(const Nodes& nodes, const PassContext& context);

// Stores each intermediate that passes between regions in the narrowest type that it may have.
void narrow_stores(FusedGraph& graph);

// The type in which a product multiplies operands of these origins, before `assign_types`. Empty if
// they come from numbers alone.
std::optional<DataType> operand_type_of(const Node& product, const Buffers& buffers,
                                        const PassContext& context);

}  // namespace cudnnkit::detail
