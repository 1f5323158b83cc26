#include "glue/kernel_writer.hpp"

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {

WalkDigits digits_of(const LoopAxes& axes) {
  WalkDigits digits;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) digits.push_back({axis, axes[axis].size});
  return digits;
}

std::int64_t walk_length(const WalkDigits& digits) {
  std::int64_t length = 1;
  for (const WalkDigit& digit : digits) length *= digit.count;
  return length;
}

namespace {

std::string f64_text(double number) {
  if (std::isinf(number)) return number < 0 ? "-infinity<f64>()" : "infinity<f64>()";
  const std::string text = exact_text(number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string expression_of(const Node& node, std::vector<std::string> operands) {
  const TensorView& first = node.inputs.front();
  const ElementFunction function = node.op->element_function();
  const DataType type = node.result().type;
  const bool is_copy = function.name.empty();
  if (is_copy && in_memory(first.role) && first.type == type) return operands.front();
  for (const double parameter : function.parameters) operands.push_back(f64_text(parameter));
  const DataType arithmetic = arithmetic_of(node);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    // A condition must stay true however small it is.
    if (i >= node.op->data_operands(node.inputs.size()) && i < node.inputs.size())
      operands[i] = cat("convert<boolean>(", operands[i], ")");
    operands[i] = cat("convert<", arithmetic, ">(", operands[i], ")");
  }
  return cat("convert<", type, ">(mode::", is_copy ? "identity" : function.name, "(",
             join(operands), "))");
}

LoopAxes simplified(const LoopAxes& axes, std::size_t leader, std::size_t tensors, Sizes sizes,
                    std::size_t rank) {
  LoopAxes out = merged(axes, leader);
  pad_to_rank(out, sizes == Sizes::changing ? rank : 1, tensors);
  return out;
}

std::int64_t KernelWriter::size(std::int64_t value) {
  if (sizes_ == Sizes::fixed) return value;
  size_table_.push_back(value);
  return -static_cast<std::int64_t>(size_table_.size());
}

std::string KernelWriter::walk(std::size_t rank, const WalkDigits& digits) {
  std::string text = cat("Walk<", rank);
  for (const WalkDigit& digit : digits) {
    text += cat(", Digit<", digit.axis, ", ", size(digit.count));
    text += cat(", ", size(digit.step), ">");
  }
  return text + ">";
}

std::string KernelWriter::strides(const LoopAxes& axes, std::size_t tensor) {
  std::vector<std::string> strides;
  for (const LoopAxis& axis : axes) strides.push_back(cat(size(axis.strides[tensor])));
  return cat("Strides<", join(strides), ">");
}

std::string KernelWriter::source(const TensorView& view) {
  reach(span(view.dims, view.strides));
  if (view.role == Role::position) return cat("Position{", view.offset, "}");
  return argument(in_memory(view.role) ? cat("const ", view.type, "*") : cat(argument_type(view)),
                  view);
}

std::string KernelWriter::target(const TensorView& view) {
  reach(span(view.dims, view.strides));
  return argument(cat(view.type, "*"), view);
}

std::string KernelWriter::index_report() { return cat("report", index_reports_++); }

void KernelWriter::reach(std::int64_t index) { largest_index_ = std::max(largest_index_, index); }

std::string KernelWriter::argument(const std::string& type, const TensorView& view) {
  std::string name = cat("a", arguments_.size());
  parameters_.push_back(cat(type, " ", name));
  arguments_.push_back(view);
  return name;
}

GlueKernel KernelWriter::finish(std::int64_t blocks, std::int64_t threads,
                                RegisterUse registers) const {
  if (blocks > max_int32) {
    invalid("glue: a result of ", arguments_.back().dims,
            " is too large for one launch. Split the tensor.");
  }
  // The spare bit of a 32-bit index takes the overshoot of the last block.
  const char* const index = largest_index_ > max_int32 ? "unsigned long long" : "unsigned";
  const char* const fewest_blocks = registers == RegisterUse::freely ? ", 1" : "";
  std::vector<std::string> parameters = parameters_;
  for (std::size_t i = 0; i < index_reports_; ++i)
    parameters.push_back(cat("IndexReport report", i));
  GlueKernel kernel;
  kernel.source = cat("using Index = ", index, ";\n__constant__ long long size_table[",
                      std::max<std::size_t>(size_table_.size(), 1), "];\n#include \"", file_,
                      "\"\n", declarations_, "extern \"C\" __global__ void __launch_bounds__(",
                      threads, fewest_blocks, ") ", glue_entry_name, "(", join(parameters),
                      ") {\n  await_earlier_kernels();\n", body_, "}\n");
  kernel.arguments = arguments_;
  kernel.size_table = size_table_;
  kernel.index_reports = index_reports_;
  kernel.blocks = static_cast<unsigned>(blocks);
  kernel.threads = static_cast<unsigned>(threads);
  kernel.shared_bytes = static_cast<unsigned>(shared_bytes_);
  return kernel;
}

GlueKernel generate_glue(const Region& region, Sizes sizes) {
  if (is_pointwise(region)) return pointwise_kernel({&region}, sizes);
  const Operator& head = *region.head().op;
  return head.shares_kernels() ? row_kernel(region, sizes) : head.to_glue(region, sizes);
}

}  // namespace cudnnkit::detail
