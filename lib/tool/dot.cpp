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

std::string value_attributes(const std::string& name, const GraphValue& value) {
  const TensorView& view = value.view;
  if (value.has_pointer())
    return label(cat(name, "\n", view.type, " ", view.dims, "\nstrides ", view.strides));
  return label(view.dims.empty() ? name : cat(name, "\n", view.dims)) + ", style=rounded";
}

std::string graph_cluster(const GraphData& graph) {
  std::string out = "  subgraph cluster_graph {\n    label=\"graph\";\n";
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    out += cat("    node", id, " [", value_attributes(graph.name_of(id), graph.values[id]), "];\n");
    if (!graph.values[id].producer) continue;
    for (const TensorView& input : graph.producer_of(id).inputs) {
      out += cat("    node", input.buffer, " -> node", id, ";\n");
    }
  }
  return out + "  }\n";
}

std::string step_attributes(const Step& step, std::size_t number) {
  const std::string means = step.plan ? cat("cuDNN engine ", name_of(step.region.kind().value()),
                                            ":", step.plan->config().engine().index())
                                      : name_of(step.runner());
  return cat(label(cat(number, ". ", title_of(step.region), "\n", means)),
             ", style=\"rounded,filled\", fillcolor=", step.plan ? "palegreen" : "wheat");
}

std::string route_cluster(const Route& route) {
  std::string out =
      cat("  subgraph cluster_route {\n    ", label(cat("steps for ", route.report.device)), ";\n");
  std::set<BufferId> drawn;
  const auto buffer_node = [&](const TensorView& view) {
    if (drawn.insert(view.buffer).second) {
      const bool internal = view.role == Role::temporary || view.role == Role::cached;
      out += cat("    buffer", view.buffer, " [", label(route.buffers[view.buffer].name),
                 internal ? ", style=dashed" : "", "];\n");
    }
    return cat("buffer", view.buffer);
  };
  const auto edge = [&](const std::string& from, const std::string& to, const TensorView& view) {
    out += cat("    ", from, " -> ", to, " [", label(cat(" ", view.type, " ", view.dims)), "];\n");
  };
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const Step& step = route.steps[i];
    const std::string name = cat("step", i + 1);
    out += cat("    ", name, " [", step_attributes(step, i + 1), "];\n");
    for (const TensorView& view : reads_of(step.region)) edge(buffer_node(view), name, view);
    for (const TensorView& view : writes_of(step.region)) edge(name, buffer_node(view), view);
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
