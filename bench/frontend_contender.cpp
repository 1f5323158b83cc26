// cudnn-frontend as a baseline: heuristics A, then the fallback list, and the first plan to build.
#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>

#include "contender.hpp"
#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "ops/all.hpp"

namespace cudnnkit::bench {
namespace {

namespace fe = cudnn_frontend;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

void require(fe::error_t status, ErrorKind kind = ErrorKind::no_route) {
  if (status.is_bad()) detail::fail(kind, "cudnn-frontend: ", status.get_message().substr(0, 200));
}

std::vector<std::int64_t> list(const Dims& dims) { return {dims.begin(), dims.end()}; }

fe::DataType_t type_of(DataType type) {
  if (type == f16) return fe::DataType_t::HALF;
  if (type == bf16) return fe::DataType_t::BFLOAT16;
  return type == f32 ? fe::DataType_t::FLOAT : fe::DataType_t::DOUBLE;
}

fe::PointwiseMode_t mode_of(PointwiseMode mode) {
  switch (mode) {
    case PointwiseMode::identity:
      return fe::PointwiseMode_t::IDENTITY;
    case PointwiseMode::add:
      return fe::PointwiseMode_t::ADD;
    case PointwiseMode::mul:
      return fe::PointwiseMode_t::MUL;
    case PointwiseMode::relu:
      return fe::PointwiseMode_t::RELU_FWD;
    case PointwiseMode::gelu:
      return fe::PointwiseMode_t::GELU_FWD;
    case PointwiseMode::sigmoid:
      return fe::PointwiseMode_t::SIGMOID_FWD;
    case PointwiseMode::tanh:
      return fe::PointwiseMode_t::TANH_FWD;
    default:
      detail::fail(ErrorKind::no_route, "this baseline does not cover the pointwise mode");
  }
}

template <class Attributes>
Attributes with_geometry(const Conv& conv) {
  Attributes attributes;
  attributes.set_pre_padding(list(conv.padding()))
      .set_post_padding(list(conv.post_padding()))
      .set_stride(list(conv.stride()))
      .set_dilation(list(conv.dilation()));
  if (conv.mode() == ConvMode::convolution) {
    attributes.set_convolution_mode(fe::ConvolutionMode_t::CONVOLUTION);
  }
  return attributes;
}

Node add_operation(fe::graph::Graph& graph, const detail::Operator& op,
                   const std::vector<Node>& in) {
  namespace g = fe::graph;
  const auto geometry = [&] { return dynamic_cast<const detail::Convolution&>(op).geometry; };
  switch (op.kind().value()) {
    case OperationKind::matmul:
      return graph.matmul(in[0], in[1], g::Matmul_attributes());
    case OperationKind::conv:
      return graph.conv_fprop(in[0], in[1], with_geometry<g::Conv_fprop_attributes>(geometry()));
    case OperationKind::dgrad:
      return graph.conv_dgrad(in[0], in[1], with_geometry<g::Conv_dgrad_attributes>(geometry()));
    case OperationKind::wgrad:
      return graph.conv_wgrad(in[1], in[0], with_geometry<g::Conv_wgrad_attributes>(geometry()));
    default:
      break;
  }
  const auto mode = g::Pointwise_attributes().set_mode(
      mode_of(dynamic_cast<const detail::Elementwise&>(op).function.mode()));
  return in.size() == 1 ? graph.pointwise(in[0], mode) : graph.pointwise(in[0], in[1], mode);
}

// A stored tensor's id is its node plus 1.
void describe(fe::graph::Tensor_attributes& attributes, const PlainTensor& tensor) {
  attributes.set_name(tensor.name)
      .set_data_type(type_of(tensor.type))
      .set_dim(list(tensor.dims))
      .set_stride(list(tensor.strides));
  if (tensor.node) attributes.set_is_virtual(false).set_uid(*tensor.node + 1);
}

std::shared_ptr<fe::graph::Graph> graph_of(const Problem& problem) {
  const auto graph = std::make_shared<fe::graph::Graph>();
  graph->set_compute_data_type(type_of(problem.result().type == f64 ? f64 : f32));
  std::vector<Node> nodes(problem.tensors.size());
  for (const PlainOperation& operation : problem.operations) {
    std::vector<Node> inputs;
    for (const std::size_t input : operation.inputs) {
      if (!nodes[input]) {
        fe::graph::Tensor_attributes attributes;
        describe(attributes, problem.tensors[input]);
        nodes[input] = graph->tensor(attributes);
      }
      inputs.push_back(nodes[input]);
    }
    nodes[operation.output] = add_operation(*graph, *operation.op, inputs);
    describe(*nodes[operation.output], problem.tensors[operation.output]);
  }
  return graph;
}

}  // namespace

Contender frontend(Arena& arena) {
  const Problem& problem = arena.problem();
  const cudnnHandle_t handle = arena.handle.raw();
  const auto graph = graph_of(problem);
  require(graph->validate());
  require(graph->build_operation_graph(handle));
  require(graph->create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
  if (detail::is_product(problem.head().op->kind()) && problem.operand(0).type == f32 &&
      arena.given.policy.precision() != Precision::tf32) {
    graph->deselect_numeric_notes({fe::NumericalNote_t::TENSOR_CORE});
  }
  require(graph->check_support(handle));
  require(graph->build_plans(handle));
  const auto workspace = device_memory(graph->get_workspace_size());

  const auto bind = [=, &problem](const Pointers& pointers, const Scalars&) -> Run {
    std::unordered_map<std::int64_t, void*> by_id;
    for (const PlainTensor& tensor : problem.tensors) {
      if (tensor.node) by_id[*tensor.node + 1] = pointers[*tensor.node];
    }
    return [=]() mutable {
      require(graph->execute(handle, by_id, workspace.get()), ErrorKind::library_call);
    };
  };
  return {bind, detail::cat("cudnn-frontend ", CUDNN_FRONTEND_MAJOR_VERSION, ".",
                            CUDNN_FRONTEND_MINOR_VERSION)};
}

}  // namespace cudnnkit::bench
