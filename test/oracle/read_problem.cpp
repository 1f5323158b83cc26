#include "oracle/read_problem.hpp"

#include "core/strides.hpp"
#include "core/text.hpp"
#include "oracle/read_layers.hpp"

namespace cudnnkit::test {
namespace {

using nlohmann::json;

Storage storage_of(const json& node) {
  return Storage(Layout::strided(dims_of(node.at("strides"))))
      .type(named<DataType>(node.at("type")))
      .alignment(node.at("alignment"));
}

Conv conv_of(const json& node) {
  return Conv{}
      .padding(dims_of(node.at("padding")))
      .post_padding(dims_of(node.at("post_padding")))
      .stride(dims_of(node.at("stride")))
      .dilation(dims_of(node.at("dilation")))
      .groups(node.at("groups"))
      .mode(node.at("flip") ? ConvMode::convolution : ConvMode::cross_correlation);
}

Pool pool_of(const json& node) {
  return Pool(named<PoolMode>(node.at("mode")), dims_of(node.at("window")))
      .padding(dims_of(node.at("padding")))
      .post_padding(dims_of(node.at("post_padding")))
      .stride(dims_of(node.at("stride")))
      .dilation(dims_of(node.value("dilation", json::array({1}))))
      .rounding(named<PoolRounding>(node.value("rounding", json("floor"))));
}

Resize resize_of(const json& node) {
  const auto coordinates = named<Coordinates>(node.at("coordinates"));
  return Resize(named<ResizeMode>(node.at("mode")))
      .coordinates(coordinates)
      .scale_factors(node.value("factors", std::vector<double>{}))
      .nearest(coordinates == Coordinates::half_pixel ? NearestMode::round_prefer_ceil
                                                      : NearestMode::floor);
}

Value add_pointwise(Graph& graph, const json& node, const std::vector<Value>& in) {
  Pointwise op = named<PointwiseMode>(node.at("mode"));
  op.lower_clip(node.value("lower_clip", op.lower_clip()))
      .upper_clip(node.value("upper_clip", op.upper_clip()))
      .slope(node.value("slope", op.slope()))
      .alpha(node.value("alpha", op.alpha()))
      .beta(node.value("beta", op.beta()))
      .axis(node.value("axis", op.axis()));
  if (in.size() == 1) return graph.pointwise(op, in[0]);
  if (in.size() == 2) return graph.pointwise(op, in[0], in[1]);
  return graph.pointwise(op, in.at(0), in.at(1), in.at(2));
}

Value add_node(Graph& graph, const json& node, const std::vector<Value>& in,
               const std::string& name) {
  const std::string op = node.at("op");
  const Dims dims = dims_of(node.at("dims"));
  if (op == "input") return graph.input(name, dims, storage_of(node));
  if (op == "constant") return graph.constant(name, dims, storage_of(node));
  if (op == "scalar") return graph.scalar(name);
  if (op == "literal" && node.at("number").is_number_integer())
    return graph.literal(node["number"].get<std::int64_t>());
  if (op == "literal") return graph.literal(node.at("number").get<double>());
  if (op == "output") return graph.output(name, in.at(0), storage_of(node));
  if (op == "update") return graph.update(in.at(0), in.at(1)), in[0];
  if (op == "accumulate") {
    return graph.accumulate(in.at(0), in.at(1), node.at("alpha"), node.at("beta")), in[0];
  }
  if (op == "matmul") return graph.matmul(in.at(0), in.at(1));
  if (op == "conv") return graph.conv(in.at(0), in.at(1), conv_of(node));
  if (op == "dgrad" && node.contains("output_padding"))
    return graph.conv_transpose(in.at(0), in.at(1), conv_of(node), dims_of(node["output_padding"]));
  if (op == "dgrad") return graph.dgrad(in.at(0), in.at(1), dims, conv_of(node));
  if (op == "wgrad") return graph.wgrad(in.at(0), in.at(1), dims, conv_of(node));
  if (op == "pointwise") return add_pointwise(graph, node, in);
  if (op == "reduce") {
    return graph.reduce(named<ReduceMode>(node.at("mode")), in.at(0), dims_of(node.at("axes")));
  }
  if (op == "pool") return graph.pool(in.at(0), pool_of(node));
  if (op == "pool_backward") return graph.pool_backward(in.at(0), in.at(1), pool_of(node));
  if (op == "max_pool_indices") return graph.max_pool_indices(in.at(0), pool_of(node));
  if (op == "cast") return graph.cast(in.at(0), named<DataType>(node.at("to")));
  if (op == "resize" && node.contains("factors")) return graph.resize(in.at(0), resize_of(node));
  if (op == "resize")
    return graph.resize(in.at(0), detail::sublist(dims, 2, dims.size()), resize_of(node));
  if (op == "norm") return add_norm(graph, node, in);
  if (op == "attention") return add_attention(graph, node, in);
  if (op == "updated") return in.at(0);
  if (op == "dropout") return graph.dropout(in.at(0), node.at("probability"), in.at(1));
  if (op == "pad")
    return graph.pad(in.at(0), dims_of(node.at("before")), dims_of(node.at("after")),
                     node.at("value"));
  if (op == "reshape") return graph.reshape(in.at(0), dims);
  if (op == "transpose") return graph.transpose(in.at(0), dims_of(node.at("order")));

  const std::int64_t axis = node.at("axis");
  if (op == "argmax") return graph.argmax(in.at(0), axis);
  if (op == "argmin") return graph.argmin(in.at(0), axis);
  if (op == "concat") return graph.concat(in, axis);
  const auto rule = named<OutOfRange>(node.value("out_of_range", json("error")));
  if (op == "gather") return graph.gather(in.at(0), in.at(1), axis, rule);
  if (op == "gather_backward") return graph.gather_backward(in.at(0), in.at(1), dims, axis, rule);
  if (op == "write_slice") return graph.write_slice(in.at(0), in.at(1), axis, in.at(2), rule);
  if (op == "bias") return graph.bias(in.at(0), in.at(1), axis);
  if (op == "scale") return graph.scale(in.at(0), in.at(1), axis);
  if (op == "softmax") return graph.softmax(in.at(0), axis);
  if (op == "log_softmax") return graph.log_softmax(in.at(0), axis);
  if (op == "softmax_backward") return graph.softmax_backward(in.at(0), in.at(1), axis);
  if (op == "log_softmax_backward") return graph.log_softmax_backward(in.at(0), in.at(1), axis);
  if (op == "slice") {
    return graph.slice(in.at(0), axis, node.at("begin"), node.at("end"), node.at("step"));
  }
  detail::invalid("the request has an unknown operation, ", op, ".");
}

Policy policy_of(const json& settings) {
  Policy policy;
  policy.precision(named<Precision>(settings.at("precision")));
  if (settings.at("deterministic")) policy.determinism(Determinism::required);
  if (settings.at("forbid_glue")) policy.forbid(Feature::glue);
  for (const json& note : settings.at("allow")) policy.allow(named<EngineNote>(note));
  if (const json& cap = settings.at("workspace"); !cap.is_null()) policy.max_workspace(cap);
  if (const json& card = settings.at("route_for"); !card.is_null()) {
    policy.route_for(DeviceProfile::named(card));
  }
  return policy;
}

}  // namespace

OracleProblem read_problem(const json& request) {
  OracleProblem problem{
      Graph(named<DataType>(request.at("type"))), policy_of(request.at("policy")), {}};
  for (const json& node : request.at("nodes")) {
    std::vector<Value> operands;
    for (const std::size_t operand : node.at("operands")) {
      operands.push_back(problem.values.at(operand));
    }
    const std::string name = detail::cat("t", problem.values.size());
    const Value& value = problem.values.emplace_back(add_node(problem.graph, node, operands, name));
    if (value.dims() != dims_of(node.at("dims"))) {
      detail::invalid(name, " has the sizes ", value.dims(), ", and the request expects ",
                      dims_of(node.at("dims")), ".");
    }
  }
  return problem;
}

}  // namespace cudnnkit::test
