// Graph, and the operators of its values.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/unique_ptr.h>

#include <unordered_map>

#include "bind.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "graph/graph_data.hpp"
#include "tensors.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::python {
namespace {

// By id. It is never destroyed, since Python may free a graph after the static objects.
std::unordered_map<std::uint64_t, Graph*>& living_graphs() {
  static auto& graphs = *new std::unordered_map<std::uint64_t, Graph*>;
  return graphs;
}

using Operand = std::variant<Value, Number>;

Value literal(Graph& graph, const Number& number) {
  return std::visit([&](auto exact) { return graph.literal(exact); }, number);
}

Value value_of(Graph& graph, const Operand& operand) {
  const auto* const value = std::get_if<Value>(&operand);
  return value != nullptr ? *value : literal(graph, std::get<Number>(operand));
}

Value pointwise(ListedGraph& graph, const Pointwise& op, const Operand& a,
                const std::optional<Operand>& b, const std::optional<Operand>& c) {
  if (c && !b) detail::fail(ErrorKind::invalid_problem, "pointwise: c is given, but b is not.");
  const Value first = value_of(graph, a);
  if (!b) return graph.pointwise(op, first);
  const Value second = value_of(graph, *b);
  return c ? graph.pointwise(op, first, second, value_of(graph, *c))
           : graph.pointwise(op, first, second);
}

void bind_operators(Class<Value>& value) {
  using Mode = PointwiseMode;
  const auto forward = [&](const std::string& name, Mode mode) {
    const auto apply = [mode](const Value& a, const Operand& b) {
      Graph& graph = ListedGraph::of(a);
      return graph.pointwise(mode, a, value_of(graph, b));
    };
    value.def(("__" + name + "__").c_str(), apply, nb::is_operator());
  };
  for (const auto& [name, mode] : {std::pair{"add", Mode::add},
                                   {"sub", Mode::sub},
                                   {"mul", Mode::mul},
                                   {"truediv", Mode::div},
                                   {"mod", Mode::floor_mod},
                                   {"pow", Mode::pow}}) {
    forward(name, mode);
    const auto reflected = [mode = mode](const Value& b, const Number& a) {
      Graph& graph = ListedGraph::of(b);
      return graph.pointwise(mode, literal(graph, a), b);
    };
    value.def(detail::cat("__r", name, "__").c_str(), reflected, nb::is_operator());
  }
  // Values can still be the keys of bindings: they hash by address, so a dict never compares two.
  forward("eq", Mode::equal);
  forward("ne", Mode::not_equal);
  forward("lt", Mode::less);
  forward("le", Mode::less_equal);
  forward("gt", Mode::greater);
  forward("ge", Mode::greater_equal);
  value.def("__neg__", [](const Value& x) { return ListedGraph::of(x).pointwise(Mode::neg, x); })
      .def("__abs__", [](const Value& x) { return ListedGraph::of(x).pointwise(Mode::abs, x); })
      .def(
          "__matmul__",
          [](const Value& a, const Value& b) { return ListedGraph::of(a).matmul(a, b); },
          nb::is_operator())
      .def("__bool__", [](const Value& x) -> bool {
        detail::fail(ErrorKind::invalid_use, x.name(),
                     " has no truth value before it runs. Use PointwiseMode.select.");
      });
}

void bind_tensors(Class<ListedGraph>& graph) {
  const auto storage = "storage"_a.sig("Storage()") = Storage();
  using Declare = Value (Graph::*)(const std::string&, const Dims&, const Storage&);
  for (const auto& [name, declare] :
       {std::pair<const char*, Declare>{"input", &Graph::input}, {"constant", &Graph::constant}}) {
    const auto alike = [declare = declare](ListedGraph& self, const std::string& tensor,
                                           nb::handle like) {
      const ReadOnlyArray array = array_of(like, tensor);
      return (self.*declare)(tensor, dims_of(array), storage_of(array));
    };
    graph.def(name, declare, "name"_a, "dims"_a, storage);
    graph.type().def(name, alike, "name"_a, nb::kw_only(), "like"_a,
                     "With the sizes, type, strides and alignment of a tensor.");
  }
  using Builders = const backend::Tensor&;
  graph.def("input", nb::overload_cast<Builders>(&Graph::input), "tensor"_a)
      .def("constant", nb::overload_cast<Builders>(&Graph::constant), "tensor"_a)
      .def("apply", &Graph::apply, "graph"_a, "inputs"_a = nb::tuple(), "outputs"_a = nb::tuple());
  graph.def("layer", &Graph::layer, "name"_a)
      .def("scalar", &Graph::scalar, "name"_a)
      .def(
          "literal", [](ListedGraph& self, const Number& value) { return literal(self, value); },
          "value"_a)
      .def("output", &Graph::output, "name"_a, "value"_a, storage)
      .def("update", &Graph::update, "input"_a, "value"_a)
      .def("accumulate", &Graph::accumulate, "input"_a, "value"_a, "alpha"_a, "beta"_a);
}

void bind_products(Class<ListedGraph>& graph) {
  const auto conv = "conv"_a.sig("Conv()") = Conv();
  const auto options = "options"_a.sig("Attention()") = Attention();
  graph.def("matmul", &Graph::matmul, "a"_a, "b"_a)
      .def("grouped_matmul", &Graph::grouped_matmul, "tokens"_a, "weights"_a, "starts"_a)
      .def("grouped_matmul_backward", &Graph::grouped_matmul_backward, "dy"_a, "tokens"_a,
           "starts"_a)
      .def("conv", &Graph::conv, "x"_a, "w"_a, conv)
      .def("dgrad", &Graph::dgrad, "dy"_a, "w"_a, "x_dims"_a, conv)
      .def("wgrad", &Graph::wgrad, "x"_a, "dy"_a, "w_dims"_a, conv)
      .def("conv_transpose", &Graph::conv_transpose, "x"_a, "w"_a, conv, "output_padding"_a = 0)
      .def("attention", &Graph::attention, "q"_a, "k"_a, "v"_a, options)
      .def("attention_backward", &Graph::attention_backward, "d_o"_a, "q"_a, "k"_a, "v"_a,
           "forward"_a, options)
      .def("sinks_backward", &Graph::sinks_backward, "d_o"_a, "forward"_a, "sinks"_a);
}

void bind_elementwise(Class<ListedGraph>& graph) {
  const auto none = nb::none();
  for (const auto& [name, mode] : {std::pair{"add", PointwiseMode::add},
                                   {"sub", PointwiseMode::sub},
                                   {"mul", PointwiseMode::mul},
                                   {"div", PointwiseMode::div}}) {
    const auto apply = [mode = mode](ListedGraph& self, const Operand& a, const Operand& b) {
      return pointwise(self, mode, a, b, std::nullopt);
    };
    graph.def(name, apply, "a"_a, "b"_a);
  }
  graph.def("pointwise", pointwise, "op"_a, "a"_a, "b"_a = none, "c"_a = none)
      .def("relu", &Graph::relu, "x"_a)
      .def("gelu", &Graph::gelu, "x"_a)
      .def("sigmoid", &Graph::sigmoid, "x"_a)
      .def("tanh", &Graph::tanh, "x"_a)
      .def("silu", &Graph::silu, "x"_a)
      .def("hardswish", &Graph::hardswish, "x"_a)
      .def("bias", &Graph::bias, "x"_a, "vector"_a, "axis"_a = none)
      .def("scale", &Graph::scale, "x"_a, "vector"_a, "axis"_a = none)
      .def("cast", &Graph::cast, "x"_a, "type"_a)
      .def("dequantize", &Graph::dequantize, "codes"_a, "scales"_a, "block"_a,
           "zero_points"_a = none)
      .def("quantize", &Graph::quantize, "x"_a, "block"_a, "type"_a, "scale_type"_a)
      .def("rope", &Graph::rope, "x"_a, "cosines"_a, "sines"_a, "pairs"_a = RopePairs::halves)
      .def("dropout", &Graph::dropout, "x"_a, "probability"_a, "seed"_a);
}

void bind_reductions(Class<ListedGraph>& graph) {
  using nb::overload_cast;
  const auto affine = "affine"_a.sig("Norm.Affine()") = Norm::Affine();
  const auto epsilon = "epsilon"_a = Norm(NormMode::layer).epsilon();
  graph
      .def("reduce", overload_cast<ReduceMode, const Value&, const Dims&>(&Graph::reduce), "mode"_a,
           "x"_a, "axes"_a)
      .def("reduce", overload_cast<ReduceMode, const Value&>(&Graph::reduce), "mode"_a, "x"_a)
      .def("argmax", &Graph::argmax, "x"_a, "axis"_a)
      .def("argmin", &Graph::argmin, "x"_a, "axis"_a)
      .def("pool", &Graph::pool, "x"_a, "pool"_a)
      .def("pool_backward", &Graph::pool_backward, "dy"_a, "x"_a, "pool"_a)
      .def("max_pool_indices", &Graph::max_pool_indices, "x"_a, "pool"_a)
      .def("resize", overload_cast<const Value&, const Dims&, const Resize&>(&Graph::resize), "x"_a,
           "sizes"_a, "resize"_a)
      .def("resize", overload_cast<const Value&, const Resize&>(&Graph::resize), "x"_a, "resize"_a)
      .def("norm", &Graph::norm, "x"_a, "norm"_a, affine)
      .def("layer_norm", &Graph::layer_norm, "x"_a, "scale"_a, "bias"_a, epsilon)
      .def("rms_norm", &Graph::rms_norm, "x"_a, "scale"_a, epsilon)
      .def("batch_norm", &Graph::batch_norm, "x"_a, "running"_a, affine, epsilon)
      .def("batch_norm_training", &Graph::batch_norm_training, "x"_a, "running"_a, affine, epsilon)
      .def("norm_backward", &Graph::norm_backward, "dy"_a, "x"_a, "norm"_a, "statistics"_a,
           "scale"_a = nb::none())
      .def("softmax", &Graph::softmax, "x"_a, "axis"_a)
      .def("log_softmax", &Graph::log_softmax, "x"_a, "axis"_a)
      .def("softmax_backward", &Graph::softmax_backward, "dy"_a, "y"_a, "axis"_a)
      .def("log_softmax_backward", &Graph::log_softmax_backward, "dy"_a, "y"_a, "axis"_a);
}

void bind_movement(Class<ListedGraph>& graph) {
  using nb::overload_cast;
  using In = const Value&;
  const auto out_of_range = "out_of_range"_a = OutOfRange::error;
  graph.def("reshape", &Graph::reshape, "x"_a, "sizes"_a)
      .def("transpose", overload_cast<In>(&Graph::transpose), "x"_a)
      .def("transpose", overload_cast<In, const Dims&>(&Graph::transpose), "x"_a, "order"_a)
      .def("slice", &Graph::slice, "x"_a, "axis"_a, "begin"_a, "end"_a, "step"_a = 1)
      .def("split", &Graph::split, "x"_a, "axis"_a, "sizes"_a)
      .def("expand", &Graph::expand, "x"_a, "sizes"_a)
      .def("concat", &Graph::concat, "parts"_a, "axis"_a)
      .def("pad", &Graph::pad, "x"_a, "before"_a, "after"_a, "value"_a = 0.0)
      .def("gather", &Graph::gather, "x"_a, "indices"_a, "axis"_a = 0, out_of_range)
      .def("gather_backward", &Graph::gather_backward, "dy"_a, "indices"_a, "x_dims"_a,
           "axis"_a = 0, out_of_range)
      .def("write_slice", overload_cast<In, In, std::int64_t, In, OutOfRange>(&Graph::write_slice),
           "x"_a, "slice"_a, "axis"_a, "position"_a, out_of_range)
      .def("write_slice",
           overload_cast<In, In, std::int64_t, In, In, OutOfRange>(&Graph::write_slice), "pages"_a,
           "slice"_a, "axis"_a, "position"_a, "page_table"_a, out_of_range);
}

}  // namespace

ListedGraph::ListedGraph(Graph graph) : Graph(std::move(graph)) {
  living_graphs()[detail::data_of(*this).id] = this;
}

ListedGraph::~ListedGraph() { living_graphs().erase(detail::Access::data(*this)->id); }

Graph& ListedGraph::of(const Value& value) {
  const auto found = living_graphs().find(detail::Access::graph(value));
  if (found == living_graphs().end())
    detail::fail(ErrorKind::invalid_use, "the graph of ", value.name(), " no longer exists.");
  return *found->second;
}

void bind_value(nb::module_& module) {
  Class<Value> value(module, "Value");
  value.property("dims", [](const Value& self) { return self.dims(); })
      .property("type", &Value::type)
      .property("name", &Value::name)
      .def("__repr__", [](const Value& self) {
        return detail::cat("<", self.name(), " ", self.type(), self.dims(), ">");
      });
  bind_operators(value);
}

void bind_graph(nb::module_& module) {
  Class<Quantized>(module, "Quantized")
      .field("codes", &Quantized::codes)
      .field("scales", &Quantized::scales);
  Class<ListedGraph> graph(module, "Graph");
  graph.type().def(nb::init<DataType>(), "type"_a = f32, doc("Graph.Graph"));
  bind_tensors(graph);
  bind_products(graph);
  bind_elementwise(graph);
  bind_reductions(graph);
  bind_movement(graph);
  const auto parse = [](const std::string& line, const std::optional<Tuning>& tune) {
    detail::Case parsed = detail::parse_case(line);
    if (tune) parsed.policy.tune(*tune);
    return std::pair(std::make_unique<ListedGraph>(std::move(parsed.graph)), parsed.policy);
  };
  module.def("parse_case", parse, "line"_a, nb::kw_only(), "tune"_a = nb::none(),
             "The graph and the policy of one of the tool's case lines.");
}

}  // namespace cudnnkit::python
