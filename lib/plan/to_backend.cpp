#include "plan/to_backend.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "graph/refs.hpp"
#include "plan/route.hpp"
#include "rewrite/staging.hpp"
#include "rewrite/tidy_strides.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;

// How many of an operation's inputs cuDNN takes: an average's gradient needs no x.
std::size_t inputs_taken(const Op& op) {
  return op.what.kind == OperationKind::pool_backward ? 1 : op.inputs.size();
}

// The axis orders that cuDNN knows for this kind of task, the one that its tensors suit first.
std::vector<Dims> orders_for(const Task& task, std::size_t rank) {
  const Dims plain = iota(rank);
  const Dims twos = filled(rank, 2);
  if (task.kind() == OperationKind::matmul) return {plain, memory_order(transposed.strides(twos))};
  const Dims last = memory_order(channels_last.strides(twos));
  const Op& head = task.head();
  if (!is_conv(task.kind())) return {plain, last};
  const ConvRoles roles = conv_roles(task.kind());
  int votes = 0;
  for (const std::size_t i : {roles.x, roles.y}) {
    const Ref& ref = i < 2 ? head.inputs[i] : task.ops.back().output;
    const bool channels_fastest = ref.dims[1] == 1 || ref.strides[1] == 1;
    votes += channels_fastest ? (has_layout(ref, packed) ? 0 : 1) : -1;
  }
  const bool prefer_last = votes > 0 || (votes == 0 && suits_tensor_cores(head));
  return prefer_last ? std::vector{last, plain} : std::vector{plain, last};
}

class Translation {
 public:
  Translation(const Task& task, const Buffers& buffers)
      : task_(task),
        buffers_(buffers),
        // cuDNN's engines want rank 3 at least.
        rank_(std::max<std::size_t>(task.head().output.dims.size(), 3)),
        orders_(orders_for(task, rank_)),
        next_output_id_(
            static_cast<std::int64_t>(tensors_of(task).size() - writes_of(task).size()) + 1) {}

  backend::Operation operation(std::size_t i) {
    const Op& op = task_.ops[i];
    std::vector<Tensor> inputs;
    for (std::size_t k = 0; k < inputs_taken(op); ++k) {
      const auto producer = producer_of(task_, i, op.inputs[k]);
      inputs.push_back(producer ? results_[*producer]
                                : tensor(without_repeats(op.inputs[k]), next_input_id_++));
    }
    results_.push_back(op.keep == Keep::stored ? tensor(op.output, next_output_id_++)
                                               : intermediate(op.output));
    return build(op, std::move(inputs), results_.back());
  }

 private:
  backend::TensorBuilder describe(Ref ref) const {
    while (ref.dims.size() < rank_) ref = reshaped(ref, inserted(ref.dims, 0, 1)).value();
    return backend::TensorBuilder(buffers_[ref.buffer].name, ref.type, ref.dims)
        .strides(tidy_strides(ref, orders_))
        .alignment(alignment_of(ref));
  }

  Tensor tensor(const Ref& ref, std::int64_t id) const {
    backend::TensorBuilder builder = describe(ref).id(id);
    return (in_memory(ref.role) ? builder : builder.by_value()).build();
  }

  // It has no memory, but engines want it described in the layout of the final output.
  Tensor intermediate(Ref ref) {
    ref.strides = task_.ops.back().output.strides;
    ref.offset = 0;
    return describe(ref).id(next_virtual_id_++).make_virtual().build();
  }

  static backend::Operation build(const Op& op, std::vector<Tensor> in, const Tensor& out) {
    using backend::ConvBuilder;
    const auto blended = [&](ConvBuilder builder) {
      return builder.alpha(op.alpha).beta(op.beta).build();
    };
    switch (op.what.kind) {
      case OperationKind::matmul:
        return backend::MatmulBuilder(in[0], in[1], out).build();
      case OperationKind::conv:
        return blended(ConvBuilder::forward(in[0], in[1], out, op.what.conv));
      case OperationKind::dgrad:
        return blended(ConvBuilder::dgrad(in[0], in[1], out, op.what.conv));
      case OperationKind::wgrad:
        return blended(ConvBuilder::wgrad(in[0], in[1], out, op.what.conv));
      case OperationKind::reduce:
        return backend::ReduceBuilder(op.what.reduce, in[0], out).build();
      case OperationKind::pool:
        return backend::PoolBuilder::forward(in[0], out, op.what.pool).build();
      case OperationKind::pool_backward:
        return backend::PoolBuilder::backward(in[0], out, op.what.pool).build();
      case OperationKind::pointwise:
        break;
    }
    // Engines expect the running result first.
    const auto weight = [&](const Tensor& tensor) {
      if (tensor.residence() == backend::Residence::virtual_tensor) return 2;
      return tensor.residence() == backend::Residence::device && tensor.dims() == out.dims() ? 1
                                                                                             : 0;
    };
    if (commutes(op.what.pointwise.mode()) && weight(in[1]) > weight(in[0]))
      std::swap(in[0], in[1]);
    return backend::PointwiseBuilder(op.what.pointwise, std::move(in), out).build();
  }

  const Task& task_;
  const Buffers& buffers_;
  std::size_t rank_;
  std::vector<Dims> orders_;
  std::int64_t next_input_id_ = 1;
  std::int64_t next_output_id_;
  std::int64_t next_virtual_id_ = 1000;
  std::vector<Tensor> results_;
};

}  // namespace

std::vector<Ref> tensors_of(const Task& task) {
  std::vector<Ref> tensors;
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    for (std::size_t k = 0; k < inputs_taken(task.ops[i]); ++k) {
      if (!producer_of(task, i, task.ops[i].inputs[k])) tensors.push_back(task.ops[i].inputs[k]);
    }
  }
  for (const Ref& output : writes_of(task)) tensors.push_back(output);
  return tensors;
}

backend::OperationGraph cudnn_graph_of(const backend::Target& target, const Task& task,
                                       const Buffers& buffers) {
  Translation translation(task, buffers);
  backend::OperationGraphBuilder graph(target);
  for (std::size_t i = 0; i < task.ops.size(); ++i) graph.add(translation.operation(i));
  return graph.build();
}

}  // namespace cudnnkit::detail
