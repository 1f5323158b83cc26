#include "plan/to_backend.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "ops/subgraph.hpp"
#include "plan/route.hpp"
#include "plan/tidy_strides.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;

// The axis orders that cuDNN knows for this kind of region, the one that its tensors suit first.
std::vector<Dims> orders_for(const Region& region, std::size_t rank) {
  const Dims plain = iota(rank);
  if (needs_engine(region.head().family())) return {plain};
  const Dims twos = filled(rank, 2);
  if (region.kind() == OperationKind::matmul)
    return {plain, memory_order(transposed.strides(twos))};
  const Dims last = memory_order(channels_last.strides(twos));
  const Node& head = region.head();
  if (!is_conv(region.kind())) return {plain, last};
  const ConvRoles roles = conv_roles(region.kind().value());
  int votes = 0;
  for (const std::size_t i : {roles.x, roles.y}) {
    const TensorView& view = i < 2 ? head.inputs[i] : region.result();
    const bool channels_fastest = view.dims[1] == 1 || view.strides[1] == 1;
    votes += channels_fastest ? (has_layout(view, packed) ? 0 : 1) : -1;
  }
  const bool prefer_last = votes > 0 || (votes == 0 && suits_tensor_cores(head));
  return prefer_last ? std::vector{last, plain} : std::vector{plain, last};
}

class Translation {
 public:
  Translation(const Region& region, const Buffers& buffers)
      : region_(region),
        buffers_(buffers),
        // cuDNN's engines want rank 3 at least, but the fast ones for norms want rank 2.
        rank_(std::max<std::size_t>(region.head().outputs[0].dims.size(),
                                    region.head().family() == Family::normalization ? 2 : 3)),
        orders_(orders_for(region, rank_)),
        next_output_id_(
            static_cast<std::int64_t>(tensors_of(region).size() - writes_of(region).size()) + 1) {}

  Operations operations(std::size_t i) {
    const Node& node = region_.nodes[i];
    std::vector<Tensor> inputs;
    for (std::size_t k = 0; k < node.op->cudnn_input_count(node); ++k) {
      const auto producer = producer_of(region_, i, node.inputs[k]);
      inputs.push_back(producer ? results_[*producer]
                                : tensor(without_repeats(node.inputs[k]), next_input_id_++));
    }
    std::vector<Tensor> outputs;
    for (const TensorView& output : node.outputs) {
      outputs.push_back(region_.stores(output) ? tensor(output, next_output_id_++)
                                               : intermediate(output));
    }
    results_.push_back(outputs.front());
    return node.op->to_cudnn_pattern(inputs, outputs);
  }

 private:
  backend::TensorBuilder describe(TensorView view) const {
    while (view.dims.size() < rank_) view = reshaped(view, inserted(view.dims, 0, 1)).value();
    return backend::TensorBuilder(buffers_[view.buffer].name, view.type, view.dims)
        .strides(tidy_strides(view, orders_))
        .alignment(alignment_of(view));
  }

  Tensor tensor(const TensorView& view, std::int64_t id) const {
    backend::TensorBuilder builder = describe(view).id(id);
    return (in_memory(view.role) ? builder : builder.by_value()).build();
  }

  // It has no memory, but engines want it described in the layout of the final output.
  Tensor intermediate(TensorView view) {
    view.strides = region_.result().strides;
    view.offset = 0;
    return describe(view).id(next_virtual_id_++).make_virtual().build();
  }

  const Region& region_;
  const Buffers& buffers_;
  std::size_t rank_;
  std::vector<Dims> orders_;
  std::int64_t next_input_id_ = 1;
  std::int64_t next_output_id_;
  std::int64_t next_virtual_id_ = 1000;
  std::vector<Tensor> results_;
};

}  // namespace

std::vector<TensorView> tensors_of(const Region& region) {
  if (const auto* subgraph = region.head().as<Subgraph>())
    return subgraph->bound_views(region.head());
  std::vector<TensorView> tensors;
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    for (std::size_t k = 0; k < region.nodes[i].op->cudnn_input_count(region.nodes[i]); ++k) {
      if (!producer_of(region, i, region.nodes[i].inputs[k]))
        tensors.push_back(region.nodes[i].inputs[k]);
    }
  }
  for (const TensorView& output : writes_of(region)) tensors.push_back(output);
  return tensors;
}

backend::OperationGraph cudnn_graph_of(const backend::Target& target, const Region& region,
                                       const Buffers& buffers) {
  if (const auto* subgraph = region.head().as<Subgraph>()) {
    GraphRecipe recipe = subgraph->body->recipe;
    // A plan outlives the call that made it, and may be for another card than the cache's kernels.
    recipe.options.kernel_cache.reset();
    return graph_for(target, recipe);
  }
  Translation translation(region, buffers);
  backend::OperationGraphBuilder graph(target);
  for (std::size_t i = 0; i < region.nodes.size(); ++i) graph.add(translation.operations(i));
  return graph.build();
}

}  // namespace cudnnkit::detail
