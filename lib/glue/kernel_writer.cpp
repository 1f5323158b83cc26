#include "glue/kernel_writer.hpp"

#include <algorithm>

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

std::string walk_text(std::size_t rank, const WalkDigits& digits) {
  std::string text = cat("Walk<", rank);
  for (const WalkDigit& digit : digits) {
    text += cat(", Digit<", digit.axis, ", ", digit.count, ", ", digit.step, ">");
  }
  return text + ">";
}

std::string strides_text(const LoopAxes& axes, std::size_t tensor) {
  std::vector<std::string> strides;
  for (const LoopAxis& axis : axes) strides.push_back(cat(axis.strides[tensor]));
  return cat("Strides<", join(strides), ">");
}

std::string KernelWriter::source(const TensorView& view) {
  reach(span(view.dims, view.strides));
  if (view.role == Role::position) return cat("Position{", view.offset, "}");
  return argument(in_memory(view.role) ? cat("const ", view.type, "*") : "f64", view);
}

std::string KernelWriter::target(const TensorView& view) {
  reach(span(view.dims, view.strides));
  return argument(cat(view.type, "*"), view);
}

void KernelWriter::reach(std::int64_t index) { largest_index_ = std::max(largest_index_, index); }

std::string KernelWriter::argument(const std::string& type, const TensorView& view) {
  std::string name = cat("a", arguments_.size());
  parameters_.push_back(cat(type, " ", name));
  arguments_.push_back(view);
  return name;
}

GlueKernel KernelWriter::finish(std::int64_t blocks, std::int64_t threads) const {
  if (blocks > max_int32) {
    invalid("glue: a result of ", arguments_.back().dims,
            " is too large for one launch. Split the tensor.");
  }
  // The spare bit of a 32-bit index takes the overshoot of the last block.
  const char* const index = largest_index_ > max_int32 ? "unsigned long long" : "unsigned";
  GlueKernel kernel;
  kernel.source = cat("using Index = ", index, ";\n#include \"", file_, "\"\n", declarations_,
                      "extern \"C\" __global__ void __launch_bounds__(", threads, ") ",
                      glue_entry_name, "(", join(parameters_), ") {\n", body_, "}\n");
  kernel.arguments = arguments_;
  kernel.blocks = static_cast<unsigned>(blocks);
  kernel.threads = static_cast<unsigned>(threads);
  return kernel;
}

}  // namespace cudnnkit::detail
