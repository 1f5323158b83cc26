#pragma once

#include <cudnnkit/graph.hpp>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "graph/graph_data.hpp"
#include "tool/case_grammar.hpp"

namespace cudnnkit::detail {

// Declares the tensors of a case line in its graph, as the line's keys describe them.
class CaseTensors {
 public:
  explicit CaseTensors(Fields& fields)
      : fields_(fields),
        type_(fields.named<DataType>("dtype").value_or(f32)),
        layout_(named_layout("layout").value_or(packed)),
        graph_(type_) {}

  Fields& fields() { return fields_; }
  Graph& graph() { return graph_; }
  DataType type() const { return type_; }
  const Layout& layout() const { return layout_; }

  // A packed input with a type of its own, and numbers for checks to give it in place of random
  // ones.
  Value input(const Named& tensor, DataType type, std::vector<double> sample = {}) {
    return with_sample(graph_, input(tensor, packed, type), std::move(sample));
  }

  void output(const std::string& name, const Value& value, const Layout& otherwise,
              std::optional<DataType> type = {}) {
    graph_.output(
        name, value,
        storage_of(name, otherwise,
                   type.value_or(value.type() == DataType::int64 ? value.type() : type_)));
  }

  std::optional<Layout> named_layout(const std::string& key) {
    // In the order of LayoutName.
    const auto index = fields_.choice(key, {"nchw", "nhwc", "hwio", "iohw", "transposed"});
    if (!index) return std::nullopt;
    return Layout(static_cast<LayoutName>(*index));
  }

  Layout layout_of(const std::string& name, const Layout& otherwise) {
    const std::optional<Layout> layout = named_layout(name + ".layout");
    const std::optional<Dims> strides = fields_.dims(name + ".strides");
    if (layout && strides) {
      invalid(name, ".layout and ", name, ".strides both say how ", name, " lies. Keep one.");
    }
    return strides ? Layout::strided(*strides) : layout.value_or(otherwise);
  }

  Storage storage_of(const std::string& name, const Layout& otherwise, DataType usual) {
    const DataType type = fields_.named<DataType>(name + ".dtype").value_or(usual);
    const std::int64_t offset = fields_.integer(name + ".offset").value_or(0);
    if (offset < 0 || offset > max_elements) {
      invalid(name, ".offset: ", offset, " must be from 0 to 2^48 elements.");
    }
    const std::size_t address = static_cast<std::size_t>(offset) * size_of(type);
    return Storage(layout_of(name, otherwise)).type(type).alignment(alignment_of(address));
  }

  Value input(const Named& tensor, const Layout& otherwise, std::optional<DataType> type = {}) {
    const Storage storage = storage_of(tensor.name, otherwise, type.value_or(type_));
    return fields_.flag(tensor.name + ".constant")
               ? graph_.constant(tensor.name, tensor.dims, storage)
               : graph_.input(tensor.name, tensor.dims, storage);
  }
  Value input(const Named& tensor) { return input(tensor, layout_); }

  Named given(const std::string& name) { return {name, fields_.dims(name).value()}; }

  // Checks the sizes of an inferred tensor, if the line gives them.
  Named inferred(const std::string& name, const Dims& dims, const std::string& inputs) {
    if (fields_.has(name)) check_result(fields_.operation(), given(name), dims, inputs);
    return {name, dims};
  }

 private:
  Fields& fields_;
  DataType type_;
  Layout layout_;
  Graph graph_;
};

// Each returns the result that `then` applies to, and stores any others itself.
Value matmul_case(CaseTensors& tensors);
Value grouped_matmul_case(CaseTensors& tensors, OperationKind direction);
Value quantize_case(CaseTensors& tensors);
Value norm_case(CaseTensors& tensors, NormMode mode);
Value norm_backward_case(CaseTensors& tensors, NormMode mode);
Value attention_case(CaseTensors& tensors, OperationKind direction);
Value movement_case(CaseTensors& tensors, CaseKind kind);

}  // namespace cudnnkit::detail
