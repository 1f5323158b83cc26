#include "tool/dot.hpp"

#include <set>

#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

// Graphviz reads backslash escapes and HTML entities even inside quotes.
std::string label(const std::string& text) {
  std::string out = "label=\"";
  for (const char c : text) {
    if (c == '\n') {
      out += "\\n";
    } else if (c == '&') {
      out += "&amp;";
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return out + "\"";
}

std::string node_attributes(const Node& node) {
  const Placement* placement = nullptr;
  if (const auto* input = std::get_if<InputNode>(&node.what)) placement = &input->placement;
  if (const auto* output = std::get_if<OutputNode>(&node.what)) placement = &output->placement;
  if (placement != nullptr) {
    return label(
        cat(node.name, "\n", placement->type, " ", node.dims, "\nstrides ", placement->strides));
  }
  return label(node.dims.empty() ? node.name : cat(node.name, "\n", node.dims)) + ", style=rounded";
}

std::string graph_cluster(const GraphData& graph) {
  std::string out = "  subgraph cluster_graph {\n    label=\"graph\";\n";
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    out += cat("    node", id, " [", node_attributes(graph.nodes[id]), "];\n");
    for (const NodeId operand : graph.nodes[id].operands) {
      out += cat("    node", operand, " -> node", id, ";\n");
    }
  }
  return out + "  }\n";
}

std::string step_attributes(const Step& step, std::size_t number) {
  const std::string means = step.plan ? cat("cuDNN engine ", name_of(step.task.kind()), ":",
                                            step.plan->config().engine().index())
                                      : "glue";
  return cat(label(cat(number, ". ", title_of(step.task), "\n", means)),
             ", style=\"rounded,filled\", fillcolor=", step.plan ? "palegreen" : "wheat");
}

std::string route_cluster(const Route& route) {
  std::string out =
      cat("  subgraph cluster_route {\n    ", label(cat("steps for ", route.report.device)), ";\n");
  std::set<BufferId> drawn;
  const auto buffer_node = [&](const Ref& ref) {
    if (drawn.insert(ref.buffer).second) {
      const bool internal = ref.role == Role::temporary || ref.role == Role::derived;
      out += cat("    buffer", ref.buffer, " [", label(route.buffers[ref.buffer].name),
                 internal ? ", style=dashed" : "", "];\n");
    }
    return cat("buffer", ref.buffer);
  };
  const auto edge = [&](const std::string& from, const std::string& to, const Ref& ref) {
    out += cat("    ", from, " -> ", to, " [", label(cat(" ", ref.type, " ", ref.dims)), "];\n");
  };
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const Step& step = route.steps[i];
    const std::string name = cat("step", i + 1);
    out += cat("    ", name, " [", step_attributes(step, i + 1), "];\n");
    for (const Ref& ref : reads_of(step.task)) edge(buffer_node(ref), name, ref);
    for (const Ref& ref : writes_of(step.task)) edge(name, buffer_node(ref), ref);
  }
  return out + "  }\n";
}

}  // namespace

std::string dot_of(const std::string& title, const GraphData& graph, const Route& route) {
  return cat("digraph cudnnkit {\n  graph [", label(title), ", labelloc=t, fontname=Helvetica];\n",
             "  node [shape=box, fontname=Helvetica, fontsize=11];\n",
             "  edge [fontname=Helvetica, fontsize=9];\n", graph_cluster(graph),
             route_cluster(route), "}\n");
}

}  // namespace cudnnkit::detail
