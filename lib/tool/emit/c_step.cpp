#include "tool/emit/c_step.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "core/text.hpp"
#include "engines/engine_rules.hpp"
#include "engines/engine_search.hpp"
#include "tool/emit/c_text.hpp"

namespace cudnnkit::detail {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t line_width = 100;

std::string statement(const std::string& function, const Texts& arguments) {
  std::string out = cat("  CUDNN(", function, "(");
  const std::size_t indent = out.size();
  std::size_t column = indent;
  for (const std::string& argument : arguments) {
    if (&argument != arguments.data()) {
      const bool fits = column + argument.size() + 5 <= line_width;
      out += fits ? ", " : ",\n" + std::string(indent, ' ');
      column = fits ? column + 2 : indent;
    }
    out += argument;
    column += argument.size();
  }
  return out + "));\n";
}

// Prints each descriptor once, after those that it refers to.
class DescriptorWriter {
 public:
  // Returns its variable.
  std::string write(const backend::Descriptor& descriptor) {
    const DescriptorState& state = state_of(descriptor);
    if (const auto known = variables_.find(&state); known != variables_.end()) return known->second;
    for (const Setting& setting : state.settings) {
      for (const backend::Descriptor& part : setting.descriptors) write(part);
    }
    std::string variable = variables_[&state] = fresh_variable(state.label);
    order_.push_back(variable);
    text_ += cat("  /* ", c_remark(state.label), " */\n  Descriptor ", variable, " = create(",
                 cudnn_name(state.type), ");\n");
    // A graph that was built for a profile has no handle, but the program needs one.
    if (state.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
      set(variable, {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, {}, {}}, "&handle");
    }
    for (const Setting& setting : state.settings) {
      if (setting.type != CUDNN_TYPE_HANDLE) set(variable, setting, values_of(setting));
    }
    text_ += statement("cudnnBackendFinalize", {variable}) + "\n";
    return variable;
  }

  const std::string& creation() const { return text_; }

  std::string destruction() const {
    std::string out;
    for (auto variable = order_.rbegin(); variable != order_.rend(); ++variable) {
      out += statement("cudnnBackendDestroyDescriptor", {*variable});
    }
    return out;
  }

 private:
  // The number makes it unique, and keeps it from being a keyword or a function's name.
  std::string fresh_variable(const std::string& label) const {
    constexpr std::size_t longest = 24;
    std::string name;
    for (const char c : lower_case(label.substr(0, longest))) {
      const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9' && !name.empty());
      if (plain) name += c;
      if (!plain && !name.empty() && name.back() != '_') name += '_';
    }
    return cat(name, name.empty() || name.back() != '_' ? "_" : "", order_.size() + 1);
  }

  std::string values_of(const Setting& setting) const {
    Texts values;
    for (const backend::Descriptor& part : setting.descriptors) {
      values.push_back(variables_.at(&state_of(part)));
    }
    if (values.size() == 1) return "&" + values[0];
    if (!values.empty()) return cat("(Descriptor[]){", join(values), "}");
    values = values_text(setting);
    if (setting.type == CUDNN_TYPE_FLOAT || setting.type == CUDNN_TYPE_DOUBLE) {
      std::transform(values.begin(), values.end(), values.begin(), c_floating);
    }
    return cat("(", c_type_of(setting.type), "[]){", join(values), "}");
  }

  void set(const std::string& variable, const Setting& setting, const std::string& values) {
    text_ += statement("cudnnBackendSetAttribute",
                       {variable, cudnn_name(setting.attribute), cudnn_name(setting.type),
                        cat(setting.count), values});
  }

  std::map<const DescriptorState*, std::string> variables_;
  Texts order_;
  std::string text_;
};

// The program's rules come from asking the library's own about each note and engine in turn.
class RuleWriter {
 public:
  RuleWriter(const backend::OperationGraph& graph, const Policy& policy)
      : facts_(facts_of(graph)), policy_(policy) {
    facts_.from_profile = false;  // The program asks the card itself.
    // Where only an engine with certain notes is trusted, each must be asked for its own.
    for (const Deviations deviations : {Deviations::refused, Deviations::last_resort}) {
      deviations_ = deviations;
      if (sort_by_number(graph) || sort_by_notes(graph)) return;
    }
  }

  // Empty if no engine is refused by its number.
  std::string engine_test(const std::string& name) const {
    if (refused_.empty()) return "";
    const bool few_allowed = !allowed_.empty() && allowed_.size() < refused_.size();
    Texts others;
    for (const EngineFacts& engine : allowed_) others.push_back(cat("index != ", engine.index));
    return cat(
        "/* Engines that are banned or known to fail. Other versions number them differently. */\n",
        "static bool ", name,
        "(int64_t index) {\n  return cudnnGetVersion() == ", cudnnGetVersion(), " &&\n         (",
        few_allowed ? join(others, " &&\n          ") : join(refused_, " ||\n          "),
        ");\n}\n\n");
  }

  std::string rules(const std::string& test_name) const {
    const bool capped = policy_.max_workspace() < std::numeric_limits<std::int64_t>::max();
    return cat("  const Rules rules = {\n      .refused_numerical_notes =\n",
               notes(&EngineFacts::numerical_notes, "cudnnBackendNumericalNote_t",
                     CUDNN_NUMERICAL_NOTE_TYPE_COUNT),
               "      .refused_behavior_notes =\n",
               notes(&EngineFacts::behavior_notes, "cudnnBackendBehaviorNote_t",
                     CUDNN_BEHAVIOR_NOTE_TYPE_COUNT),
               "      .refuses_engine = ", refused_.empty() ? "NULL" : test_name,
               ",\n      .max_workspace = ", capped ? cat(policy_.max_workspace()) : "INT64_MAX",
               ",\n  };\n");
  }

 private:
  std::optional<std::string> refusal(const EngineFacts& engine) const {
    const std::optional<std::string> reason = objection(facts_, engine, policy_);
    return reason || deviations_ == Deviations::last_resort ? reason
                                                            : known_deviation(facts_, engine);
  }

  // Both return whether any engine is allowed.
  bool sort_by_number(const backend::OperationGraph& graph) {
    refused_.clear();
    for (std::int64_t index = 0; index < graph.engine_count(); ++index) sort({index, {}, {}, {}});
    return !allowed_.empty();
  }

  bool sort_by_notes(const backend::OperationGraph& graph) {
    refused_.clear();
    for (std::int64_t index = 0; index < graph.engine_count(); ++index) {
      try {
        sort(facts_of(backend::EngineBuilder(graph, index).build()));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::library_call) throw;
        refused_.push_back(cat("index == ", index));
      }
    }
    return !allowed_.empty();
  }

  void sort(EngineFacts engine) {
    if (refusal(engine)) {
      refused_.push_back(cat("index == ", engine.index));
    } else {
      allowed_.push_back(std::move(engine));
    }
  }

  template <class Note>
  std::string notes(std::vector<Note> EngineFacts::*list, std::string_view type, Note count) const {
    std::string out;
    for (int note = 0; note < static_cast<int>(count); ++note) {
      EngineFacts engine = allowed_.empty() ? EngineFacts{} : allowed_.front();
      (engine.*list).push_back(static_cast<Note>(note));
      if (const auto reason = refusal(engine)) {
        out += cat("          /* ", c_remark(*reason), " */\n          NOTE(",
                   enum_name(type, note), ") |\n");
      }
    }
    return out.empty() ? "          0,\n" : out.replace(out.size() - 3, 2, ",");
  }

  GraphFacts facts_;
  const Policy& policy_;
  Deviations deviations_ = Deviations::refused;
  Texts refused_;
  std::vector<EngineFacts> allowed_;
};

}  // namespace

std::string c_step(const std::string& name, const backend::OperationGraph& graph,
                   const std::vector<std::string>& pointers, const Policy& policy) {
  DescriptorWriter descriptors;
  const std::string graph_variable = descriptors.write(graph.descriptor());
  const RuleWriter rules(graph, policy);
  Texts id_texts;
  std::string bound;
  for (const backend::Tensor& tensor : graph.bound_tensors()) {
    id_texts.push_back(cat(tensor.id()));
    bound += cat("      ", pointers.at(tensor.id() - 1), ", /* ", c_remark(tensor.name()), " */\n");
  }
  return cat(rules.engine_test(name + "_refuses"), "static void ", name,
             "(cudnnHandle_t handle) {\n", descriptors.creation(), rules.rules(name + "_refuses"),
             "  int64_t ids[] = {", join(id_texts), "};\n  void *pointers[] = {\n", bound,
             "  };\n  run(handle, ", graph_variable, ", &rules, &(Bindings){", id_texts.size(),
             ", ids, pointers});\n\n", descriptors.destruction(), "}\n\n");
}

}  // namespace cudnnkit::detail
