#include "oracle/read_layers.hpp"

#include <map>

namespace cudnnkit::test {
namespace {

using nlohmann::json;
using ByName = std::map<std::string, Value>;

ByName by_role(const json& node, const std::vector<Value>& operands) {
  ByName given;
  for (std::size_t i = 0; i < operands.size(); ++i)
    given.emplace(node.at("roles").at(i), operands[i]);
  return given;
}

}  // namespace

Value add_norm(Graph& graph, const json& node, const std::vector<Value>& operands) {
  const ByName given = by_role(node, operands);
  const std::string result = node.at("result");
  // The node for y has updated the running statistics.
  if (given.count(result) > 0) return given.at(result);
  const Value& x = given.at("x");
  const Value& scale = given.at("scale");
  const Norm::Affine affine{scale, given.at("bias")};
  const double epsilon = node.at("epsilon");
  if (given.count("running_mean") > 0) {
    const Norm::Running running{given.at("running_mean"), given.at("running_variance")};
    return node.at("training") ? graph.batch_norm_training(x, running, affine, epsilon).y
                               : graph.batch_norm(x, running, affine, epsilon);
  }
  Norm norm = Norm(named<NormMode>(node.at("mode"))).epsilon(epsilon);
  if (norm.mode() == NormMode::group) norm.groups(node.at("groups"));
  if (norm.mode() == NormMode::layer || norm.mode() == NormMode::rms) {
    std::vector<std::int64_t> axes;
    for (auto axis = -static_cast<std::int64_t>(scale.dims().size()); axis < 0; ++axis)
      axes.push_back(axis);
    norm.axes(axes);
  }
  const Norm::Result forward = graph.norm(x, norm, affine);
  if (result == "y") return forward.y;
  const auto [dx, dscale, dbias] =
      graph.norm_backward(given.at("dy"), x, norm, forward.statistics, scale);
  return ByName{{"dx", dx}, {"dscale", dscale}, {"dbias", dbias}}.at(result);
}

Value add_attention(Graph& graph, const json& node, const std::vector<Value>& operands) {
  const ByName given = by_role(node, operands);
  Attention options = Attention{}.scale(node.at("scale"));
  if (const json& corner = node.at("causal"); !corner.is_null())
    options.causal(corner == "top_left" ? Corner::top_left : Corner::bottom_right);
  if (node.contains("lookahead")) {
    options.band(node.at("window").get<std::int64_t>() - 1, node.at("lookahead"),
                 options.corner().value());
  } else if (!node.at("window").is_null()) {
    options.window(node.at("window"));
  }
  if (node.contains("soft_cap")) options.soft_cap(node.at("soft_cap"));
  for (const auto& [role, value] : given) {
    if (role == "bias") options.bias(value);
    if (role == "mask") options.mask(value);
    if (role == "key_lengths") options.key_lengths(value);
    if (role == "query_lengths") options.query_lengths(value);
    if (role == "alibi") options.alibi(value);
    if (role == "sinks") options.sinks(value);
    if (role == "page_table") options.paged(value);
    if (role == "key_offsets") options.ragged(given.at("query_offsets"), value);
    if (role == "query_offsets" && given.count("key_offsets") == 0) options.ragged(value);
    if (role == "seed") options.dropout(node.at("dropout"), value);
  }
  const Value& q = given.at("q");
  const Value& k = given.at("k");
  const Value& v = given.at("v");
  const Attention::Result forward = graph.attention(q, k, v, options);
  const std::string result = node.at("result");
  if (result == "o") return forward.o;
  const Value& d_o = given.at("do");
  if (result == "dsinks") return graph.sinks_backward(d_o, forward, given.at("sinks"));
  const auto [dq, dk, dv, dbias] = graph.attention_backward(d_o, q, k, v, forward, options);
  return result == "dbias" ? dbias.value() : ByName{{"dq", dq}, {"dk", dk}, {"dv", dv}}.at(result);
}

}  // namespace cudnnkit::test
