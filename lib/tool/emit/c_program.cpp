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
    for (BufferId id = 0; id < graph_.values.size(); ++id) declare(id);
    for (std::size_t i = 0; i < route_.steps.size(); ++i) add_step(route_.steps[i], i + 1);
    parts_["loops"] = c_loops(graph_, value_slots_);
    const std::vector<ValueLimit> limits = limits_of(graph_, problem_.policy);
    for (BufferId id = 0; id < graph_.values.size(); ++id) {
      if (graph_.values[id].is_stored()) add_check(id, limits[id].result);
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

  void declare(BufferId id) {
    const GraphValue& value = graph_.values[id];
    if (!value.has_pointer()) return;
    value_slots_[id] =
        add_buffer(graph_.name_of(id), value.is_stored() ? "OUTPUT" : "INPUT", value.view.type,
                   graph_.ir.buffers[id].bytes, value.view.buffer_alignment);
  }

  std::size_t slot_of(const TensorView& view) {
    const Buffer& buffer = route_.buffers[view.buffer];
    if (view.role == Role::user || view.role == Role::constant)
      return value_slots_.at(buffer.binding);
    if (own_slots_.count(view.buffer) == 0) {
      own_slots_[view.buffer] =
          add_buffer(buffer.name, "INTERMEDIATE", view.type, buffer.bytes, useful_alignment);
    }
    return own_slots_[view.buffer];
  }

  std::string pointer_to(const TensorView& view) {
    if (in_memory(view.role)) {
      return cat("buffers[", slot_of(view), "].device",
                 view.offset != 0 ? cat(" + ", view.offset * size_of(view.type)) : "");
    }
    // A number is passed by value, through a pointer to the host.
    const double number =
        view.role == Role::scalar ? emitted_scalar : route_.buffers[view.buffer].value;
    return cat("&(", view.type == f64 ? "double" : "float", "){", c_floating(exact_text(number)),
               "}");
  }

  void add_step(const RawRoute::Step& step, std::size_t number) {
    std::vector<std::string> pointers;
    for (const TensorView& view : tensors_of(step.region)) pointers.push_back(pointer_to(view));
    Policy policy = problem_.policy;
    policy.precision(step.region.head().precision);
    const std::string name = cat("step_", number);
    parts_["steps"] +=
        cat("/* Step ", number, " of ", route_.steps.size(), ": ", c_remark(title_of(step.region)),
            ". */\n", c_step(name, step.graph, pointers, policy));
    parts_["calls"] += cat("  ", name, "(handle);\n");
  }

  void add_check(BufferId id, double limit) {
    const TensorView& view = graph_.values[id].view;
    const auto elements = static_cast<double>(element_count(view.dims));
    const double terms = std::max(multiply_adds(graph_) / elements, 1.0);
    const double samples =
        std::min(elements, std::max(checked_multiply_adds / terms, fewest_samples));
    parts_["checks"] +=
        cat("  right &= matches(&buffers[", value_slots_.at(graph_.holder_of(id)), "], ",
            view.dims.size(), ", AT(", c_list(view.dims), "), AT(", c_list(view.strides), "), ",
            loop_name(graph_.producer_of(id).inputs.back().buffer), ", ",
            static_cast<std::int64_t>(samples), ", ", exact_text(limit), ");\n");
  }

  const Case& problem_;
  const GraphData& graph_;
  const RawRoute& route_;
  Parts parts_{{"route", ""}};
  std::size_t buffer_count_ = 0;
  BufferSlots value_slots_;
  std::map<BufferId, std::size_t> own_slots_;
};

}  // namespace

std::string c_program(const Case& problem, const RawRoute& route) {
  return ProgramWriter(problem, route).write();
}

}  // namespace cudnnkit::detail
