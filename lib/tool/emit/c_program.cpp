#include "tool/emit/c_program.hpp"

#include <algorithm>
#include <map>

#include "backend/enum_names.hpp"
#include "backend/to_cudnn.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "plan/route.hpp"
#include "reference/evaluation.hpp"
#include "reference/limits.hpp"
#include "tool/emit/c_loops.hpp"
#include "tool/emit/c_step.hpp"
#include "tool/emit/c_text.hpp"

namespace cudnnkit::detail {
namespace {

struct Embedded {
  const char* name;
  const char* text;
};
constexpr Embedded templates[] = {
#include "tool/program.inc"
};

// What the program's check may spend, so that it ends within seconds.
constexpr double checked_multiply_adds = 5e7;
constexpr double fewest_samples = 16;

using Parts = std::map<std::string, std::string, std::less<>>;

// Replaces each @name@ in one pass, so that nothing in a part is taken for a name.
std::string fill(std::string_view text, const Parts& parts) {
  std::string out;
  for (std::size_t open = text.find('@'); open != std::string_view::npos; open = text.find('@')) {
    const std::size_t close = text.find('@', open + 1);
    out += text.substr(0, open);
    out += parts.at(std::string(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  return out += text;
}

class ProgramWriter {
 public:
  ProgramWriter(const Case& problem, const RawRoute& route)
      : problem_(problem), graph_(data_of(problem.graph)), route_(route) {}

  std::string write() && {
    parts_["case"] = c_remark(problem_.text);
    for (const std::string& remark : route_.remarks) {
      parts_["route"] += (&remark == route_.remarks.data() ? "" : " *\n") + c_paragraph(remark);
    }
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) declare(id);
    for (std::size_t i = 0; i < route_.steps.size(); ++i) add_step(route_.steps[i], i + 1);
    parts_["loops"] = c_loops(graph_, node_slots_);
    const std::vector<NodeLimit> limits = limits_of(graph_, problem_.policy.precision());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (stores(graph_.nodes[id])) add_check(id, limits[id].result);
    }
    return fill(templates[0].text, parts_);
  }

 private:
  std::size_t add_buffer(const std::string& name, const char* use, DataType type, std::size_t bytes,
                         std::size_t alignment) {
    parts_["buffers"] +=
        cat("    [", buffer_count_, "] = {", c_string(name), ", ", use, ", ",
            enum_name("cudnnDataType_t", to_cudnn(type)), ", .bytes = ", bytes,
            alignment < useful_alignment ? cat(", .shift = ", alignment) : "", "},\n");
    return buffer_count_++;
  }

  void declare(NodeId id) {
    const Node& node = graph_.nodes[id];
    const Placement* const place = placement_of(graph_, id);
    if (place == nullptr || std::holds_alternative<UpdateNode>(node.what)) return;
    node_slots_[id] =
        add_buffer(node.name, stores(node) ? "OUTPUT" : "INPUT", place->type,
                   span(node.dims, place->strides) * size_of(place->type), place->alignment);
  }

  std::size_t slot_of(const Ref& ref) {
    const Buffer& buffer = route_.buffers[ref.buffer];
    if (ref.role == Role::user || ref.role == Role::constant) return node_slots_.at(buffer.node);
    if (own_slots_.count(ref.buffer) == 0) {
      own_slots_[ref.buffer] =
          add_buffer(buffer.name, "INTERMEDIATE", ref.type, buffer.bytes, useful_alignment);
    }
    return own_slots_[ref.buffer];
  }

  std::string pointer_to(const Ref& ref) {
    if (in_memory(ref.role)) {
      return cat("buffers[", slot_of(ref), "].device",
                 ref.offset != 0 ? cat(" + ", ref.offset * size_of(ref.type)) : "");
    }
    // A number is passed by value, through a pointer to the host.
    const double number =
        ref.role == Role::scalar ? emitted_scalar : route_.buffers[ref.buffer].value;
    return cat("&(", ref.type == f64 ? "double" : "float", "){", c_floating(exact_text(number)),
               "}");
  }

  void add_step(const RawRoute::Step& step, std::size_t number) {
    std::vector<std::string> pointers;
    for (const Ref& ref : tensors_of(step.task)) pointers.push_back(pointer_to(ref));
    Policy policy = problem_.policy;
    policy.precision(step.task.head().precision);
    const std::string name = cat("step_", number);
    parts_["steps"] +=
        cat("/* Step ", number, " of ", route_.steps.size(), ": ", c_remark(title_of(step.task)),
            ". */\n", c_step(name, step.graph, pointers, policy));
    parts_["calls"] += cat("  ", name, "(handle);\n");
  }

  void add_check(NodeId id, double limit) {
    const Node& node = graph_.nodes[id];
    const NodeId holder = std::holds_alternative<UpdateNode>(node.what) ? node.operands[0] : id;
    const auto elements = static_cast<double>(element_count(node.dims));
    const double terms = std::max(multiply_adds(graph_) / elements, 1.0);
    const double samples =
        std::min(elements, std::max(checked_multiply_adds / terms, fewest_samples));
    parts_["checks"] +=
        cat("  right &= matches(&buffers[", node_slots_.at(holder), "], ", node.dims.size(),
            ", AT(", c_list(node.dims), "), AT(", c_list(placement_of(graph_, id)->strides), "), ",
            loop_name(node.operands.back()), ", ", static_cast<std::int64_t>(samples), ", ",
            exact_text(limit), ");\n");
  }

  const Case& problem_;
  const GraphData& graph_;
  const RawRoute& route_;
  Parts parts_{{"route", ""}};
  std::size_t buffer_count_ = 0;
  BufferSlots node_slots_;
  std::map<BufferId, std::size_t> own_slots_;
};

}  // namespace

std::string c_program(const Case& problem, const RawRoute& route) {
  return ProgramWriter(problem, route).write();
}

}  // namespace cudnnkit::detail
